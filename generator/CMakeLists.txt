add_subdirectory(support)
add_subdirectory(model)
add_subdirectory(compile)

add_library(gemmsmith_generator STATIC
  generator.cpp
  emit/constants.cpp
  emit/instructions.cpp
  emit/unit.cpp
  families/direct/cost.cpp
  families/direct/launch.cpp
  families/direct/passes.cpp
  families/direct/plan.cpp
  families/direct/search.cpp
  families/direct/sharing.cpp
  families/family.cpp
  families/gate.cpp
  families/general/box.cpp
  families/general/builtin.cpp
  families/general/forms.cpp
  families/general/launch.cpp
  families/general/route.cpp
  families/general/set.cpp
  families/general/workload.cpp
  families/guarded_passes.cpp
  families/halves.cpp
  families/list.cpp
  families/plain.cpp
  families/presum.cpp
  families/modular/modular.cpp
  families/modular/moduli.cpp
  families/sparse.cpp
  families/tiled/amd.cpp
  families/tiled/atoms.cpp
  families/tiled/axes.cpp
  families/tiled/cost.cpp
  families/tiled/launch.cpp
  families/tiled/movers.cpp
  families/tiled/rules.cpp
  families/tiled/search.cpp
  families/tiled/shapes.cpp
  families/tiled/structure.cpp
  families/tiled/tiling.cpp
  families/tiled/tma.cpp
  families/tiled/traffic.cpp
  families/tiled/variations.cpp
  families/triangular.cpp)
target_link_libraries(gemmsmith_generator PUBLIC gemmsmith_compile gemmsmith_model)

# The built-in sets are compiled in as text.
set(sets ${PROJECT_SOURCE_DIR}/configs/builtin)
file(READ ${sets}/hopper.tsv hopper)
file(READ ${sets}/portable.tsv portable)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sets}/hopper.tsv ${sets}/portable.tsv)
file(CONFIGURE OUTPUT builtin_sets.inc @ONLY CONTENT [[
constexpr std::string_view hopper_set = R"embedded(@hopper@)embedded";
constexpr std::string_view portable_set = R"embedded(@portable@)embedded";
]])
target_include_directories(gemmsmith_generator PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
