# The model stands alone, so that readers of specs can use it without the rest of the generator.
add_library(gemmsmith_model STATIC check.cpp overlap.cpp types.cpp view.cpp)
target_include_directories(gemmsmith_model PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gemmsmith_model PUBLIC fmt::fmt-header-only)
target_link_libraries(gemmsmith_generator PUBLIC gemmsmith_model)
