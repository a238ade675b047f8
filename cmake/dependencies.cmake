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

set(fetched_cuda ${PROJECT_SOURCE_DIR}/.cache/cuda) # by scripts/install.sh, where there is no toolkit
find_path(GEMMSMITH_CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda ${fetched_cuda}
          PATH_SUFFIXES include)
add_library(gemmsmith_cuda_headers INTERFACE)
if(GEMMSMITH_CUDA_INCLUDE_DIR)
  target_include_directories(gemmsmith_cuda_headers SYSTEM INTERFACE ${GEMMSMITH_CUDA_INCLUDE_DIR})
  target_compile_definitions(gemmsmith_cuda_headers INTERFACE GEMMSMITH_WITH_CUDA=1)
else()
  message(STATUS "No CUDA toolkit found (set CUDA_HOME): building without the cuda device")
  target_compile_definitions(gemmsmith_cuda_headers INTERFACE GEMMSMITH_WITH_CUDA=0)
endif()

# Nothing tells the loader of the fetched libraries, so they go on the run path. They do so through a link that is not
# installed, which lets install.cmake name them by a relative path.
set(gemmsmith_cuda_link ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gemmsmith/cuda)
file(REMOVE ${gemmsmith_cuda_link})
file(REAL_PATH "${GEMMSMITH_CUDA_INCLUDE_DIR}" found_headers)
file(REAL_PATH ${fetched_cuda}/include fetched_headers)
if(found_headers STREQUAL fetched_headers)
  file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gemmsmith)
  file(CREATE_LINK ${fetched_cuda}/lib64 ${gemmsmith_cuda_link} SYMBOLIC)
  list(APPEND CMAKE_BUILD_RPATH ${gemmsmith_cuda_link})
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
