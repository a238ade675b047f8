# The model stands alone, so that readers of specs can use it without the rest of the generator.
add_library(gemmsmith_model STATIC
  canonical.cpp check.cpp check_structure.cpp costs.cpp epilogue.cpp keys.cpp lowering.cpp overlap.cpp problem.cpp
  solution.cpp target.cpp types.cpp view.cpp)
target_link_libraries(gemmsmith_model PUBLIC gemmsmith_support PRIVATE gemmsmith_icuuc)

# The cost constants are compiled in as text.
set(hopper ${PROJECT_SOURCE_DIR}/configs/costs/sm_90a.txt)
file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/configs/costs/sm_*.txt ${PROJECT_SOURCE_DIR}/configs/costs/gfx*.txt)
list(REMOVE_ITEM files ${hopper})
set(rows "")
foreach(file ${hopper} ${files})
  cmake_path(GET file STEM arch)
  file(READ ${file} text)
  string(APPEND rows "CostsFile{\"${arch}\", R\"embedded(${text})embedded\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
file(CONFIGURE OUTPUT costs_files.inc CONTENT "@rows@" @ONLY)
target_include_directories(gemmsmith_model PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
