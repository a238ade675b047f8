find_package(Boost CONFIG REQUIRED)
gemmsmith_find_archive(yaml-cpp yaml-cpp/parser.h)
gemmsmith_find_archive(cholmod cholmod.h suitesparse)
gemmsmith_find_archive(suitesparseconfig SuiteSparse_config.h suitesparse)

add_library(gemmsmith_spec STATIC
  collector.cpp draft.cpp entry.cpp extras.cpp gemm_case.cpp gemm_record.cpp importer.cpp letters.cpp matrix_market.cpp
  members.cpp notation.cpp parse_json.cpp parse_yaml.cpp problem_words.cpp reader.cpp size_table.cpp structure.cpp
  sweep.cpp table.cpp tree_builder.cpp values.cpp
  logs/bench_command.cpp logs/bench_output.cpp logs/calls.cpp logs/cublas.cpp logs/cutlass.cpp logs/log.cpp logs/lt.cpp
  logs/rocm.cpp logs/tunable_op.cpp
  tensile/convolution.cpp tensile/data_types.cpp tensile/epilogue.cpp tensile/padding.cpp tensile/problem_type.cpp
  tensile/reader.cpp tensile/sizes.cpp)
target_link_libraries(gemmsmith_spec PUBLIC gemmsmith_text gemmsmith_model
                                     PRIVATE Boost::headers nlohmann_json::nlohmann_json gemmsmith_yaml-cpp
                                             gemmsmith_cholmod gemmsmith_suitesparseconfig)
