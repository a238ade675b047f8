set(table_file ${PROJECT_SOURCE_DIR}/configs/tables/hopper.tsv)
file(READ ${table_file} table)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table_file})
configure_file(shipped_table.cpp.in shipped_table.cpp @ONLY)

target_sources(gemmsmith_runtime PRIVATE
  build.cpp builtin.cpp code_store.cpp disk_cache.cpp index.cpp library.cpp problem_text.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/shipped_table.cpp)

set(path ${PROJECT_SOURCE_DIR}/configs/builtin/operations.tsv)
file(READ ${path} operations)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
file(CONFIGURE OUTPUT builtin_operations.inc @ONLY CONTENT [[
constexpr std::string_view operations = R"embedded(@operations@)embedded";
]])
target_include_directories(gemmsmith_runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
