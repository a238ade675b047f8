#include "generator/emit/unit.hpp"

#include <fmt/format.h>

#include "generator/emit/constants.hpp"
#include "generator/emit/instructions.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {
namespace {

using Headers = std::vector<std::string>;

/// `body` defines `Kernel`.
Kernel unit_of(const std::string& name, const Headers& headers, const std::string& body,
               const std::string& instructions = "") {
  std::string includes;
  for (const std::string& header : headers) includes += fmt::format("#include \"{}.hpp\"\n", header);
  return {name, fmt::format(R"({}
{}namespace gemmsmith::kernels {{

{}
}}  // namespace gemmsmith::kernels

GS_ENTRY_POINT({}, gemmsmith::kernels::Kernel)
)",
                            includes, instructions, body, name)};
}

std::string configured(const std::string& config, std::string_view parts) {
  return fmt::format("struct Config {{\n{}}};\n\n{}", config, parts);
}

/// `parts` may use `Atom`.
Kernel tiled_unit(std::string_view role, const TiledUnit& unit, Headers headers, const std::string& parts) {
  const kernels::TiledSpec& spec = unit.spec;
  const Type a = spec.operands[operand_a].type;
  const Type b = spec.operands[operand_b].type;
  const int n = spec.space.size(kernels::Group::n);
  headers.push_back(fmt::format("tiled/{}", unit.atom.header));
  Kernel kernel =
      unit_of(fmt::format("gemmsmith_{}_{}_{}x{}x{}", role, name_of(a), spec.rows.size(), n, spec.tile_k()), headers,
              configured(config_of(spec, unit.extras, unit.epilogue),
                         fmt::format("using Atom = {}<Config>;\n{}", unit.atom.name, parts)),
              role == "wgmma" ? wgmma_wrapper(is_packed(a) ? b : a, b, n) + "\n" : "");
  if (spec.warp_threads != 32) kernel.source.insert(0, fmt::format("#define GS_WARP_THREADS {}\n", spec.warp_threads));
  return kernel;
}

/// Adds the headers that it needs.
std::string order_of(const kernels::TiledSpec& spec, Headers& headers) {
  std::string order = "BandOrder<Config>";
  if (spec.structure.ragged >= 0 || spec.structure.row >= 0) {
    headers.emplace_back(spec.structure.row >= 0 ? "tiled/orders/triangle" : "tiled/orders/groups");
    order = spec.structure.row >= 0 ? "TriangleOrder<Config>" : "GroupOrder<Config>";
  }
  if (spec.guarded) {
    headers.emplace_back("tiled/orders/guarded");
    order = fmt::format("GuardedOrder<{}>", order);
  }
  if (spec.streams || spec.cluster_k > 1) headers.emplace_back("tiled/split_sums");
  return fmt::format(fmt::runtime(spec.streams ? "using Order = StreamOrder<{}>;\n" : "using Order = {};\n"), order);
}

/// Likewise. It uses `Order` and `Epilogue`.
std::string pipeline_of(const kernels::TiledSpec& spec, std::string_view loader, Headers& headers) {
  headers.emplace_back(spec.producers > 0 ? "tiled/specialised_warps" : "tiled/uniform_warps");
  return fmt::format("{0}<Config, Order, {1}<Config, operand_a>, {1}<Config, operand_b>, Atom, Epilogue>",
                     spec.producers > 0 ? "SpecialisedWarps" : "UniformWarps", loader);
}

constexpr std::string_view staged_epilogue = "StagedEpilogue<Config, Atom>";

}  // namespace

Kernel tiled_kernel(Family family, const TiledUnit& unit) {
  Headers headers{"tiled/epilogue"};
  std::string epilogue(staged_epilogue);
  if (unit.spec.streams || unit.spec.cluster_k > 1)
    epilogue = fmt::format("{}<Config, Atom, {}>", unit.spec.streams ? "StreamEpilogue" : "ClusterEpilogue", epilogue);
  const std::string order = order_of(unit.spec, headers);
  const std::string pipeline = pipeline_of(unit.spec, "Mover", headers);
  return tiled_unit(name_of(family), unit, headers,
                    fmt::format("{}using Epilogue = {};\nusing Kernel = {};\n", order, epilogue, pipeline));
}

Kernel tail_kernel(const TiledUnit& unit) {
  Headers headers{"tiled/epilogue"};
  const std::string order = order_of(unit.spec, headers);
  return tiled_unit("tail", unit, headers,
                    fmt::format("{}using Kernel = TailKernel<Config, Order, Atom, {}>;\n", order, staged_epilogue));
}

Kernel list_kernel(Family family, const TiledUnit& unit) {
  Headers headers{"tiled/epilogue", "tiled/orders/list"};
  const std::string order = order_of(unit.spec, headers);
  const std::string pipeline = pipeline_of(unit.spec, "Mover", headers);
  return tiled_unit(fmt::format("{}_list", name_of(family)), unit, headers,
                    fmt::format("{}using Epilogue = {};\nusing Kernel = ListKernel<Config, {}>;\n", order,
                                staged_epilogue, pipeline));
}

Kernel general_kernel(Family family, const TiledUnit& unit, std::string_view outputs) {
  const bool by_tma = unit.spec.producers > 0;
  Headers headers{"general/box_epilogue", by_tma ? "tiled/tma_mover" : "general/box_loader"};
  const std::string pipeline = pipeline_of(unit.spec, by_tma ? "TmaMover" : "BoxLoader", headers);
  return tiled_unit(
      name_of(family), unit, headers,
      fmt::format("using Order = {};\nusing Epilogue = BoxEpilogue<Config, Order, Atom, {}>;\nusing Kernel = {};\n",
                  by_tma ? "BandOrder<Config, GeneralTiledArguments>" : "BoxOrder", outputs, pipeline));
}

Kernel fixed_kernel(std::string_view header, std::string_view variant, std::string_view kernel_class) {
  const std::string_view stem = header.substr(header.rfind('/') + 1);
  return unit_of(fmt::format("gemmsmith_{}{}{}", stem, variant.empty() ? "" : "_", variant), {std::string(header)},
                 fmt::format("using Kernel = {};\n", kernel_class));
}

Kernel direct_kernel(const kernels::DirectSpec& spec, std::span<const kernels::DirectOperand> extras,
                     const Expression& epilogue) {
  return unit_of(
      fmt::format("gemmsmith_{}_{}", role_names[static_cast<int>(spec.role)], name_of(spec.operands[operand_a].type)),
      {"direct"}, configured(config_of(spec, extras, epilogue), "using Kernel = DirectKernel<Config>;\n"));
}

Kernel sparse_kernel(const kernels::SparseSpec& spec, std::span<const kernels::SparseOperand> extras,
                     const Expression& epilogue) {
  return unit_of(fmt::format("gemmsmith_sparse_{}", name_of(spec.operands[operand_a].type)), {"sparse"},
                 configured(config_of(spec, extras, epilogue), "using Kernel = SparseKernel<Config>;\n"));
}

}  // namespace gemmsmith
