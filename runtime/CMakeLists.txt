# The loader of the CUDA driver, which the client's harness uses too.
if(GEMMSMITH_CUDA_INCLUDE_DIR)
  add_library(gemmsmith_cuda_driver STATIC cuda/driver.cpp)
  target_link_libraries(gemmsmith_cuda_driver PUBLIC gemmsmith_compile)
else()
  add_library(gemmsmith_cuda_driver INTERFACE)
  target_link_libraries(gemmsmith_cuda_driver INTERFACE gemmsmith_compile)
endif()
