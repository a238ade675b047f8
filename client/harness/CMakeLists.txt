# The harness carries the text of its own kernels, for the GPU's compiler.
set(embedded_files "")
foreach(path generator/kernels/base.hpp generator/kernels/type.hpp generator/kernels/operand.hpp
             generator/kernels/expression.hpp client/harness/numbers.hpp client/harness/values.hpp
             client/harness/passes.hpp client/harness/reference_passes.hpp client/harness/operation_passes.hpp
             client/harness/ranges.hpp client/harness/epilogue_pass.hpp client/harness/passes.cu)
  file(READ ${PROJECT_SOURCE_DIR}/${path} text)
  string(APPEND embedded_files "    {\"${path}\", R\"embedded(${text})embedded\"sv},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
endforeach()
configure_file(passes_source.cpp.in passes_source.cpp @ONLY)

add_library(gemmsmith_harness STATIC
  buffer_sets.cpp contents.cpp cublas.cpp cuda_gpu.cpp cusparse.cpp device_arguments.cpp evaluation.cpp
  expectation.cpp fill.cpp gemm_call.cpp gemm_list.cpp geometry.cpp gpu_testbed.cpp harness.cpp hip_gpu.cpp
  layout.cpp operands.cpp peers.cpp pieces.cpp plans.cpp race.cpp reference.cpp rocblas.cpp spot_check.cpp
  statement.cpp tables.cpp testbed.cpp validator.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/passes_source.cpp)

# From the runtime's insides it takes only helpers, such as the driver's loader: plans come from the C API.
target_link_libraries(gemmsmith_harness PUBLIC gemmsmith_c_api)

set_source_files_properties(hip_gpu.cpp PROPERTIES COMPILE_OPTIONS "${gemmsmith_hip_options}")

if(GEMMSMITH_CUDA_INCLUDE_DIR AND EXISTS ${GEMMSMITH_CUDA_INCLUDE_DIR}/cublasLt.h)
  set_source_files_properties(cublas.cpp PROPERTIES COMPILE_DEFINITIONS GEMMSMITH_WITH_CUBLAS=1)
  target_sources(gemmsmith_harness PRIVATE cublas_grouped.cpp cublas_library.cpp cublas_lt.cpp cublas_triangles.cpp)
else()
  message(STATUS "No cuBLAS headers found: building without a baseline")
  set_source_files_properties(cublas.cpp PROPERTIES COMPILE_DEFINITIONS GEMMSMITH_WITH_CUBLAS=0)
endif()

if(GEMMSMITH_CUDA_INCLUDE_DIR AND EXISTS ${GEMMSMITH_CUDA_INCLUDE_DIR}/cusparse.h)
  set_source_files_properties(cusparse.cpp PROPERTIES COMPILE_DEFINITIONS GEMMSMITH_WITH_CUSPARSE=1)
else()
  set_source_files_properties(cusparse.cpp PROPERTIES COMPILE_DEFINITIONS GEMMSMITH_WITH_CUSPARSE=0)
endif()
