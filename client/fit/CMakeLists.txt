# The cost models are compiled again with their constants as variables. These objects come first on the link line, so
# the generator's own are never taken from its archive.
file(GLOB models CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/generator/families/*/cost.cpp ${PROJECT_SOURCE_DIR}/generator/families/plain.cpp)
foreach(model IN LISTS models)
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/${model})
  add_custom_command(OUTPUT ${copy}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DMODEL=${model} -DCOPY=${copy}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/loosen.cmake
    DEPENDS ${PROJECT_SOURCE_DIR}/${model} loosen.cmake)
  list(APPEND copies ${copy})
endforeach()

add_library(gemmsmith_fitting OBJECT constants.cpp descent.cpp loss.cpp measurements.cpp ${copies})
target_link_libraries(gemmsmith_fitting PUBLIC gemmsmith_spec gemmsmith_tune PRIVATE nlohmann_json::nlohmann_json)

add_executable(gemmsmith_fit main.cpp)
target_compile_definitions(gemmsmith_fit PRIVATE GEMMSMITH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(gemmsmith_fit PRIVATE gemmsmith_fitting)
