# yaml-cpp is linked statically where it can be, so that the command runs on a machine with another version of it.
find_path(GEMMSMITH_YAML_CPP_INCLUDE_DIR yaml-cpp/parser.h REQUIRED)
find_library(GEMMSMITH_YAML_CPP_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)

add_library(gemmsmith_spec STATIC
  collector.cpp entry.cpp extras.cpp gemm_record.cpp importer.cpp notation.cpp parse_json.cpp parse_yaml.cpp problem_words.cpp
  reader.cpp size_table.cpp sweep.cpp tree_builder.cpp values.cpp
  logs/cublas.cpp logs/log.cpp logs/rocm.cpp logs/tunable_op.cpp
  tensile/convolution.cpp tensile/problem_type.cpp tensile/reader.cpp tensile/sizes.cpp)
target_include_directories(gemmsmith_spec SYSTEM PRIVATE ${GEMMSMITH_YAML_CPP_INCLUDE_DIR})
target_link_libraries(gemmsmith_spec PUBLIC gemmsmith_text gemmsmith_model
                                     PRIVATE nlohmann_json::nlohmann_json ${GEMMSMITH_YAML_CPP_LIBRARY})
