# The examples build with the project, or by themselves against an installation:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(gemmsmith_examples LANGUAGES C CXX)

if(NOT TARGET gemmsmith::gemmsmith)
  find_package(gemmsmith REQUIRED)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(convolution convolution.c)
set_target_properties(convolution PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(convolution PRIVATE gemmsmith::gemmsmith)

function(add_lu platform)
  add_executable(lu_${platform} lu/lu.cpp)
  string(TOUPPER ${platform} macro)
  target_compile_definitions(lu_${platform} PRIVATE LU_ON_${macro})
  target_compile_features(lu_${platform} PRIVATE cxx_std_17)
  target_link_libraries(lu_${platform} PRIVATE gemmsmith::gemmsmith ${ARGN})
endfunction()

add_lu(host)

# The source has no device code, so the host's compiler and the vendor's runtime are enough.
set(cuda_hints ${GEMMSMITH_CUDA_INCLUDE_DIR}/.. ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
find_path(CUDART_INCLUDE_DIR cuda_runtime_api.h HINTS ${cuda_hints} PATH_SUFFIXES include)
find_library(CUDART_LIBRARY NAMES cudart_static cudart libcudart.so.13 libcudart.so.12 HINTS ${cuda_hints}
             PATH_SUFFIXES lib64 lib)
if(CUDART_INCLUDE_DIR AND CUDART_LIBRARY)
  find_package(Threads REQUIRED)
  add_lu(cuda ${CUDART_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} rt)
  target_include_directories(lu_cuda SYSTEM PRIVATE ${CUDART_INCLUDE_DIR})
endif()

find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
find_library(HIP_LIBRARY amdhip64 HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES lib)
if(HIP_INCLUDE_DIR AND HIP_LIBRARY)
  add_lu(hip ${HIP_LIBRARY})
  target_include_directories(lu_hip SYSTEM PRIVATE ${HIP_INCLUDE_DIR})
  target_compile_definitions(lu_hip PRIVATE __HIP_PLATFORM_AMD__)
endif()
