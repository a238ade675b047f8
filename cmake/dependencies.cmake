# What every part needs. Vendor toolkits supply headers only: their libraries are opened at run time.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

find_path(GEMMSMITH_CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
add_library(gemmsmith_cuda_headers INTERFACE)
if(GEMMSMITH_CUDA_INCLUDE_DIR)
  target_include_directories(gemmsmith_cuda_headers SYSTEM INTERFACE ${GEMMSMITH_CUDA_INCLUDE_DIR})
  target_compile_definitions(gemmsmith_cuda_headers INTERFACE GEMMSMITH_WITH_CUDA=1)
else()
  message(STATUS "No CUDA toolkit found (set CUDA_HOME): building without the cuda device")
  target_compile_definitions(gemmsmith_cuda_headers INTERFACE GEMMSMITH_WITH_CUDA=0)
endif()
