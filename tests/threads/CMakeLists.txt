gemmsmith_add_tests(thread_tests SOURCES threads_test.cpp LIBRARIES gemmsmith gemmsmith_blas Threads::Threads)
