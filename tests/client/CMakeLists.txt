gemmsmith_add_tests(spec_tests SOURCES reader_test.cpp refusal_test.cpp LIBRARIES gemmsmith_spec)
