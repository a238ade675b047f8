# Builds for scripts/sanitize.sh, with clang. `address` is ASan, UBSan and libFuzzer's counters in one build.
set(GEMMSMITH_SANITIZE "" CACHE STRING "address or thread, for a build that is only for testing")

if(GEMMSMITH_SANITIZE STREQUAL address)
  set(sanitizers "-fsanitize=address,undefined -fno-sanitize-recover=all")
elseif(GEMMSMITH_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
elseif(GEMMSMITH_SANITIZE)
  message(FATAL_ERROR "GEMMSMITH_SANITIZE is '${GEMMSMITH_SANITIZE}', not address or thread")
else()
  return()
endif()

foreach(language C CXX)
  string(APPEND CMAKE_${language}_FLAGS " ${sanitizers} -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  set(CMAKE_${language}_FLAGS_RELEASE "")
endforeach()
if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 20)
  add_compile_options(--warning-suppression-mappings=${PROJECT_SOURCE_DIR}/scripts/clang_warnings.txt)
endif()

# Instrumented code is slow to optimise, so only the parts that do the heavy work are optimised.
function(gemmsmith_instrument target)
  set(level -O0)
  if(GEMMSMITH_SANITIZE STREQUAL address)
    if(target MATCHES "^gemmsmith_(model|generator|host|harness)$")
      set(level -O1)
    endif()
    if(target MATCHES "^gemmsmith_(model|compile|runtime|text|spec)$")
      target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
    elseif(target STREQUAL gemmsmith_generator) # tracing its comparisons would slow every test
      target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
    endif()
  endif()
  get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX "^-O")
  set_property(TARGET ${target} PROPERTY COMPILE_OPTIONS ${options} ${level})

  # A sanitizer's own functions are in the program, so a shared library has to leave them undefined.
  get_property(options TARGET ${target} PROPERTY LINK_OPTIONS)
  list(REMOVE_ITEM options LINKER:--no-undefined)
  set_property(TARGET ${target} PROPERTY LINK_OPTIONS ${options})
endfunction()

# These builds never leave the machine, so they need not compile fmt into every unit.
find_package(fmt REQUIRED)
set_target_properties(fmt::fmt-header-only PROPERTIES INTERFACE_COMPILE_DEFINITIONS "" INTERFACE_LINK_LIBRARIES fmt::fmt)
