add_library(gemmsmith_generator STATIC
  canonical.cpp
  generator.cpp
  target.cpp
  emit/instructions.cpp
  families/plain.cpp)
target_include_directories(gemmsmith_generator PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gemmsmith_generator PUBLIC fmt::fmt-header-only gemmsmith_cuda_headers ${CMAKE_DL_LIBS})

add_subdirectory(model)
add_subdirectory(compile)
