find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(gemmsmith_text STATIC text.cpp text_file.cpp)
target_include_directories(gemmsmith_text PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gemmsmith_text PUBLIC fmt::fmt-header-only PRIVATE gemmsmith_icuuc)

add_subdirectory(spec)
add_subdirectory(harness)
add_subdirectory(report)
add_subdirectory(tune)
add_subdirectory(fit)

add_library(gemmsmith_commands STATIC
  commands/devices.cpp commands/explain.cpp commands/list.cpp commands/planner.cpp commands/run.cpp commands/shared.cpp
  commands/fit.cpp commands/generate.cpp commands/report.cpp commands/tune.cpp
  output/case_json.cpp output/case_text.cpp output/destinations.cpp output/progress.cpp output/record_writer.cpp
  output/records.cpp output/result_table.cpp output/result.cpp output/table.cpp output/work.cpp)
target_link_libraries(gemmsmith_commands PUBLIC gemmsmith_harness gemmsmith_spec
                                         PRIVATE gemmsmith_fit gemmsmith_report gemmsmith_tune nlohmann_json::nlohmann_json)

add_executable(gemmsmith_command main.cpp)
target_link_libraries(gemmsmith_command PRIVATE gemmsmith_commands CLI11::CLI11)
set_target_properties(gemmsmith_command PROPERTIES OUTPUT_NAME gemmsmith)
