# A project that uses gemmsmith: by FetchContent if GEMMSMITH_SOURCE is set, and else as installed.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

if(GEMMSMITH_SOURCE)
  include(FetchContent)
  FetchContent_Declare(gemmsmith SOURCE_DIR ${GEMMSMITH_SOURCE})
  FetchContent_MakeAvailable(gemmsmith)
else()
  find_package(gemmsmith 1.0 REQUIRED)
endif()

add_executable(convolution ../../../examples/convolution.c)
target_link_libraries(convolution PRIVATE gemmsmith::gemmsmith gemmsmith::blas)
