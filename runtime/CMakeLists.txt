add_subdirectory(devices)

# Remembered choices hold only for the very sources that made them.
file(GLOB_RECURSE deciding CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/generator/*.?pp select/*.?pp)
add_custom_command(
  OUTPUT generator_stamp.cpp
  COMMAND ${CMAKE_COMMAND} "-DSOURCES=${deciding}" -DOUTPUT=generator_stamp.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/select/stamp.cmake
  DEPENDS select/stamp.cmake ${deciding}
  COMMENT "Stamping the generator's sources"
  VERBATIM)
add_library(gemmsmith_stamp STATIC generator_stamp.cpp)

# All below the C API, for tests that look inside.
add_library(gemmsmith_runtime STATIC
  plan/background.cpp plan/call_check.cpp plan/handle.cpp plan/helper.cpp plan/installation.cpp plan/kernel_cache.cpp
  plan/plan.cpp plan/recorder.cpp plan/selection.cpp plan/settings.cpp
  select/catalogue.cpp select/choice_cache.cpp select/query.cpp select/selector.cpp
  select/size_tree.cpp)
add_subdirectory(library)
target_link_libraries(gemmsmith_runtime PUBLIC gemmsmith_generator gemmsmith_cuda gemmsmith_hip gemmsmith_host
                                        PRIVATE gemmsmith_stamp)

# The C API. A program that also looks inside links this, and not the shared library, so as to hold one runtime.
add_library(gemmsmith_c_api STATIC
  c_api/assemble.cpp c_api/handle.cpp c_api/plan.cpp c_api/problem.cpp c_api/status.cpp c_api/structure.cpp)
target_include_directories(gemmsmith_c_api PUBLIC include)
target_compile_definitions(gemmsmith_c_api PRIVATE GEMMSMITH_VERSION="${PROJECT_VERSION}")
target_link_libraries(gemmsmith_c_api PUBLIC gemmsmith_runtime)

add_library(gemmsmith SHARED $<TARGET_OBJECTS:gemmsmith_c_api>)
add_library(gemmsmith::gemmsmith ALIAS gemmsmith)
target_include_directories(gemmsmith PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(gemmsmith PRIVATE gemmsmith_runtime gemmsmith_private_libstdcxx)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/c_api/exports.map)
target_link_options(gemmsmith PRIVATE LINKER:--version-script=${exports})
set_target_properties(gemmsmith PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})

add_subdirectory(helper)
add_subdirectory(frontends)
