find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(gemmsmith_text STATIC text.cpp)
target_include_directories(gemmsmith_text PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gemmsmith_text PUBLIC fmt::fmt-header-only)

add_subdirectory(spec)
