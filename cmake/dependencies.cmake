# What every part needs. Vendor toolkits supply headers only: their libraries are opened at run time.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# gemmsmith_find_archive(NAME HEADER [FOLDER]) makes the target gemmsmith_NAME. It is linked statically where it can be,
# so that what is built runs on a machine with another version of it, or none.
function(gemmsmith_find_archive name header)
  string(MAKE_C_IDENTIFIER GEMMSMITH_${name} prefix)
  string(TOUPPER ${prefix} prefix)
  find_path(${prefix}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN} REQUIRED)
  find_library(${prefix}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
  add_library(gemmsmith_${name} INTERFACE)
  target_include_directories(gemmsmith_${name} SYSTEM INTERFACE ${${prefix}_INCLUDE_DIR})
  target_link_libraries(gemmsmith_${name} INTERFACE ${${prefix}_LIBRARY})
endfunction()

gemmsmith_find_archive(icuuc unicode/uchar.h)

find_path(GEMMSMITH_CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
add_library(gemmsmith_cuda_headers INTERFACE)
if(GEMMSMITH_CUDA_INCLUDE_DIR)
  target_include_directories(gemmsmith_cuda_headers SYSTEM INTERFACE ${GEMMSMITH_CUDA_INCLUDE_DIR})
  target_compile_definitions(gemmsmith_cuda_headers INTERFACE GEMMSMITH_WITH_CUDA=1)
else()
  message(STATUS "No CUDA toolkit found (set CUDA_HOME): building without the cuda device")
  target_compile_definitions(gemmsmith_cuda_headers INTERFACE GEMMSMITH_WITH_CUDA=0)
endif()

# HIP is for AMD GPUs. Its NVIDIA platform maps the same calls to CUDA, which lets an NVIDIA GPU check the hip device.
set(GEMMSMITH_HIP_PLATFORM amd CACHE STRING "amd, or nvidia to check the hip device on an NVIDIA GPU")
find_path(GEMMSMITH_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
if(GEMMSMITH_HIP_INCLUDE_DIR)
  string(TOUPPER ${GEMMSMITH_HIP_PLATFORM} platform)
  set(gemmsmith_hip_options -DGEMMSMITH_WITH_HIP=1 -D__HIP_PLATFORM_${platform}__)
  if(NOT GEMMSMITH_HIP_INCLUDE_DIR IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    list(APPEND gemmsmith_hip_options -isystem${GEMMSMITH_HIP_INCLUDE_DIR})
  endif()
else()
  message(STATUS "No HIP headers found (set ROCM_PATH): building without the hip device")
  set(gemmsmith_hip_options -DGEMMSMITH_WITH_HIP=0)
endif()

# A preloaded library's libstdc++ would serve the whole process, and a program that brings a newer one, as conda's Python
# does, would not start. So the shared libraries each hide a copy. Sanitizers have to see the shared one.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a OUTPUT_VARIABLE archive)
add_library(gemmsmith_private_libstdcxx INTERFACE)
if(archive MATCHES "^/" AND NOT "${CMAKE_CXX_FLAGS}" MATCHES "-fsanitize|-stdlib=")
  target_link_options(gemmsmith_private_libstdcxx INTERFACE -static-libstdc++)
  target_sources(gemmsmith_private_libstdcxx INTERFACE ${PROJECT_SOURCE_DIR}/generator/support/private_libstdcxx.cpp)
endif()
