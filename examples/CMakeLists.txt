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

# add_factorisations(PLATFORM [INCLUDE FOLDER] [DEFINE MACRO] [LINK LIBRARY...])
function(add_factorisations platform)
  cmake_parse_arguments(ARG "" "INCLUDE;DEFINE" "LINK" ${ARGN})
  string(TOUPPER ${platform} macro)
  foreach(name cholesky lu)
    add_executable(${name}_${platform} ${name}/${name}.cpp)
    target_compile_definitions(${name}_${platform} PRIVATE EXAMPLE_ON_${macro} ${ARG_DEFINE})
    target_compile_features(${name}_${platform} PRIVATE cxx_std_17)
    target_include_directories(${name}_${platform} SYSTEM PRIVATE ${ARG_INCLUDE})
    target_link_libraries(${name}_${platform} PRIVATE gemmsmith::gemmsmith ${ARG_LINK} ${CMAKE_DL_LIBS})
  endforeach()
endfunction()

add_factorisations(host)

# The sources have no device code, so the host's compiler and the vendor's runtime are enough.
set(cuda_hints ${GEMMSMITH_CUDA_INCLUDE_DIR}/.. ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
find_path(CUDART_INCLUDE_DIR cuda_runtime_api.h HINTS ${cuda_hints} PATH_SUFFIXES include)
find_library(CUDART_LIBRARY NAMES cudart_static cudart libcudart.so.13 libcudart.so.12 HINTS ${cuda_hints}
             PATH_SUFFIXES lib64 lib)
if(CUDART_INCLUDE_DIR AND CUDART_LIBRARY)
  find_package(Threads REQUIRED)
  add_factorisations(cuda INCLUDE ${CUDART_INCLUDE_DIR} LINK ${CUDART_LIBRARY} Threads::Threads rt)
  cmake_path(GET CUDART_LIBRARY PARENT_PATH cuda_libraries) # where it looks for cuBLAS and cuSOLVER when it runs
  set_property(TARGET cholesky_cuda APPEND PROPERTY BUILD_RPATH ${cuda_libraries})
endif()

find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
find_library(HIP_LIBRARY amdhip64 HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES lib)
if(HIP_INCLUDE_DIR AND HIP_LIBRARY)
  add_factorisations(hip INCLUDE ${HIP_INCLUDE_DIR} DEFINE __HIP_PLATFORM_AMD__ LINK ${HIP_LIBRARY})
endif()
