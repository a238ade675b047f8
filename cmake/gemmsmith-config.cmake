# Gives gemmsmith::gemmsmith, gemmsmith::blas and, if it was built, gemmsmith::cublas. They depend on no other package.
include(${CMAKE_CURRENT_LIST_DIR}/gemmsmith-targets.cmake)
