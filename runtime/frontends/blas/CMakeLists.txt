gemmsmith_add_front_end(gemmsmith_blas cpu_rate.cpp device.cpp gemm_symbols.cpp gemmt_symbols.cpp host_memory.cpp
                        multiply.cpp next.cpp operand.cpp route.cpp syrk_symbols.cpp triangular.cpp
                        triangular_symbols.cpp)
target_link_libraries(gemmsmith_blas PRIVATE gemmsmith_support)
add_library(gemmsmith::blas ALIAS gemmsmith_blas)
