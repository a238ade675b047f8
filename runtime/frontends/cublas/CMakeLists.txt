if(NOT GEMMSMITH_CUDA_INCLUDE_DIR OR NOT EXISTS ${GEMMSMITH_CUDA_INCLUDE_DIR}/cublasLt.h)
  message(STATUS "No cuBLAS headers found: building without the cuBLAS preload")
  return()
endif()

gemmsmith_add_front_end(gemmsmith_cublas classic.cpp context.cpp device.cpp dispatch.cpp estimate.cpp grouped.cpp
                        lt.cpp lt_fusion.cpp next.cpp request.cpp task.cpp triangles.cpp workspace.cpp)
target_link_libraries(gemmsmith_cublas PRIVATE gemmsmith_cuda_headers ${CMAKE_DL_LIBS})
add_library(gemmsmith::cublas ALIAS gemmsmith_cublas)
