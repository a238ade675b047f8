# What the runtime finds beside itself, in lib/gemmsmith: the helper and the built-in library.
set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gemmsmith)

add_executable(gemmsmith_helper main.cpp)
target_link_libraries(gemmsmith_helper PRIVATE gemmsmith_runtime)
set_target_properties(gemmsmith_helper PROPERTIES OUTPUT_NAME helper RUNTIME_OUTPUT_DIRECTORY ${folder})

# Whoever builds the shared library gets these too. Under Ninja only its link waits, and not its users' compiles.
function(gemmsmith_comes_with target file)
  if(CMAKE_GENERATOR MATCHES Ninja)
    set_property(TARGET gemmsmith APPEND PROPERTY LINK_DEPENDS ${file})
  else()
    add_dependencies(gemmsmith ${target})
  endif()
endfunction()
gemmsmith_comes_with(gemmsmith_helper $<TARGET_FILE:gemmsmith_helper>)

set(GEMMSMITH_BUILTIN_ARCHS native CACHE STRING
    "The built-in library's architectures, such as sm_90a;gfx942. native is the GPUs present, or else sm_90a")
string(REPLACE "," ";" archs "${GEMMSMITH_BUILTIN_ARCHS}")
if(GEMMSMITH_SANITIZE)
  set(archs "")
elseif(CMAKE_CROSSCOMPILING)
  message(STATUS "Cross-compiling: make the built-in library with 'gemmsmith generate --builtin'")
  return()
endif()

# It runs whenever the helper is linked, but compiles only the kernels that have changed. It leaves no stamp if it
# had to leave an architecture out, and so every build tries again.
set(stamp ${CMAKE_CURRENT_BINARY_DIR}/builtin.stamp)
add_custom_command(
  OUTPUT ${stamp} ${folder}/builtin/index.tsv
  COMMAND ${CMAKE_COMMAND} -E env GEMMSMITH_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache
          $<TARGET_FILE:gemmsmith_helper> builtin ${folder}/builtin ${stamp} ${archs}
  DEPENDS gemmsmith_helper
  COMMENT "Making the built-in library"
  VERBATIM)
add_custom_target(gemmsmith_builtin ALL DEPENDS ${stamp})

# A project that fetches this one may leave it out of `all`, and build only what its own targets link to.
if(NOT PROJECT_IS_TOP_LEVEL)
  gemmsmith_comes_with(gemmsmith_builtin ${folder}/builtin/index.tsv)
endif()
