#include "tests/stress/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <utility>

#include "generator/families/tiled/atoms.hpp"
#include "generator/model/types.hpp"
#include "generator/model/view.hpp"
#include "tests/stress/form.hpp"

namespace gemmsmith::stress {
namespace {

enum class Need {
  anywhere,
  on_hopper,
  with_builtin,  // which only the host device may lack
  beyond_plain,  // on Hopper; elsewhere the plain kernel will do
  in_each_family,
};

struct Row {
  std::string section, name;
  std::function<bool(const Evidence&)> holds;
  Need need = Need::anywhere;
  bool is_path = false;
  Mix mix{};  // for `in_each_family`, which means those that have an atom for it
};

bool is_tiled_family(Family family) { return family >= Family::wgmma && family <= Family::fma; }

/// Whether one of the operands, given by their letters, has a trait that starts with `word`.
auto trait(std::string_view operands, std::string_view word) {
  return [=](const Evidence& e) {
    return std::ranges::any_of(operands, [&](char operand) {
      const std::string wanted = std::string{operand, ':'}.append(word);
      const auto found = e.traits.lower_bound(wanted);
      return found != e.traits.end() && found->starts_with(wanted);
    });
  };
}

auto trait(const char* word) {
  return [=](const Evidence& e) { return e.traits.contains(word); };
}

auto loader(Loader wanted) {
  return [=](const Evidence& e) { return e.multiplies && std::ranges::count(e.solution.loaders, wanted) > 0; };
}

/// Whether the test holds for a stride of some operand, given the elements that its smaller strides span.
auto stride(bool (*test)(i64 stride, i64 span)) {
  return [=](const Evidence& e) {
    return std::ranges::any_of(std::array{operand_a, operand_b, operand_c, operand_d}, [&](Operand operand) {
      std::vector<View::Axis> axes = view_of(e.item.problem, operand).axes;
      std::ranges::sort(axes, {}, [](const View::Axis& axis) { return std::abs(axis.stride); });
      i64 span = 1;
      for (const View::Axis& axis : axes) {
        if (test(axis.stride, span)) return true;
        span += (axis.extent - 1) * std::abs(axis.stride);
      }
      return false;
    });
  };
}

auto extent(i64 wanted) {
  return [=](const Evidence& e) {
    return std::ranges::any_of(e.item.problem.extents, [&](const auto& each) { return each.second == wanted; });
  };
}

double elements_of_d(const Problem& problem) {
  double outputs = 1;
  for (const Label label : problem.tensors[operand_d].labels) outputs *= static_cast<double>(problem.extents.at(label));
  return outputs;
}

bool has_many_tiles(const Evidence& e) {
  if (!e.multiplies) return false;
  const auto side = [&](Group group) { return product_of(e.solution.sides_of(group)); };
  const double tiles = is_tiled_family(e.solution.family)
                           ? elements_of_d(e.item.problem) / (side(Group::m) * side(Group::n) * side(Group::batch))
                           : e.program.launches[0].blocks;
  return tiles >= 4 * e.target.sm_count;
}

bool has_long_sum(const Evidence& e) {
  return e.multiplies && canonical_form(e.item.problem, {}).extent(Group::k) >= 4096;
}

bool is_unaligned(const Evidence& e) {
  return std::ranges::any_of(std::array{operand_a, operand_b, operand_c, operand_d}, [&](Operand operand) {
    return e.item.offsets[operand] * bytes_of(e.item.problem.tensors[operand].type) % 16 != 0;
  });
}

bool has_high_rank(const Evidence& e) {
  return std::ranges::any_of(e.item.problem.tensors, [](const Tensor& tensor) { return tensor.labels.size() >= 6; });
}

void add_types(std::vector<Row>& rows) {
  for (const Mix& mix : basic_mixes()) {
    const auto holds = [mix](const Evidence& e) {
      const Problem& problem = e.item.problem;
      return e.multiplies && problem.tensors[operand_a].type == mix.types[operand_a] && problem.compute == mix.compute;
    };
    std::string name(name_of(mix.types[operand_a]));
    if (mix.compute != Compute::standard) name += fmt::format(" {}", name_of(mix.compute));
    rows.push_back({"type of A", name, holds, Need::in_each_family, false, mix});
  }
}

void add_paths(std::vector<Row>& rows) {
  const auto add = [&](const char* section, const char* name, std::function<bool(const Evidence&)> holds,
                       Need need = Need::anywhere) {
    rows.push_back({section, name, std::move(holds), need, true});
  };
  add("loader", "tma", trait("ab", "tma"), Need::on_hopper);
  add("loader", "multicast", trait("ab", "multicast"), Need::on_hopper);
  add("loader", "resident", trait("ab", "resident"), Need::on_hopper);
  add("loader", "vectors", trait("ab", "vectors"));
  add("loader", "shifted", trait("ab", "shifted"));
  add("loader", "staged", trait("ab", "staged"));
  add("loader", "pack-k", loader(Loader::pack_k));
  add("loader", "pack-outer", loader(Loader::pack_outer));
  add("store", "tma", trait("d", "tma"), Need::on_hopper);
  add("store", "vectors", trait("d", "vectors"));
  add("store", "shifted", trait("d", "shifted"));
  add("store", "staged", trait("d", "staged"));
  add("store", "workspace", trait("d", "workspace"));
  add("split", "second kernel", trait("split"));
  add("split", "cluster", trait("cluster-sum"), Need::on_hopper);
  add("split", "stream-K", trait("tail"));
  add("split", "within a block", trait("shared-sum"));
  add("split", "presum", trait("presum"));
  add("split", "gate apart", trait("apart"));
  add("warps", "uniform", trait("uniform"));
  add("warps", "specialised", trait("specialised"), Need::on_hopper);
  add("warps", "ping-pong", trait("ping-pong"), Need::on_hopper);

  using E = const Evidence&;
  const auto general = [](bool (*test)(const Solution&)) {
    return [=](E e) { return e.traits.contains("general") && test(e.solution); };
  };
  using S = const Solution&;
  add("general", "by TMA", general([](S s) { return s.producers > 0; }), Need::on_hopper);
  add("general", "by threads", general([](S s) { return s.family != Family::direct && s.producers == 0; }));
  add("general", "thin", general([](S s) { return s.family == Family::direct; }));
  add("general", "copy", general([](S s) { return std::ranges::any_of(s.loaders, packs); }));
  const auto builtin = [](bool is_dense) {
    return [=](E e) { return e.origin == Origin::builtin && e.multiplies && e.item.problem.is_usual() == is_dense; };
  };
  add("built in", "dense", builtin(true), Need::with_builtin);
  add("built in", "operations", builtin(false), Need::with_builtin);
}

void add_problems(std::vector<Row>& rows) {
  const auto add = [&](const char* section, const char* name, std::function<bool(const Evidence&)> holds) {
    rows.push_back({section, name, std::move(holds)});
  };
  using E = const Evidence&;
  add("solution", "library's choice", [](E e) { return e.origin == Origin::choice; });
  add("solution", "candidate", [](E e) { return e.origin == Origin::candidate; });
  add("solution", "variation", [](E e) { return e.origin == Origin::variation; });
  add("solution", "any other", [](E e) { return e.origin == Origin::forced; });
  add("stride", "zero", stride([](i64 step, i64) { return step == 0; }));
  add("stride", "negative", stride([](i64 step, i64) { return step < 0; }));
  add("stride", "padded", stride([](i64 step, i64 span) { return std::abs(step) > span; }));
  add("stride", "overlapping", stride([](i64 step, i64 span) { return step != 0 && std::abs(step) < span; }));
  add("stride", "unaligned base", is_unaligned);
  add("size", "an extent of 0", extent(0));
  add("size", "an extent of 1", extent(1));
  add("size", "rank 6 or more", has_high_rank);
  add("size", "4 tiles an SM", has_many_tiles);
  add("size", "K of 4096", has_long_sum);
  add("call", "alpha 0", [](E e) { return e.item.alpha == 0.0; });
  add("call", "alpha not 0 or 1", [](E e) { return e.item.alpha != 0.0 && e.item.alpha != 1.0; });
  add("call", "beta 0", [](E e) { return e.item.beta == 0.0; });
  add("call", "beta 1", [](E e) { return e.item.beta == 1.0; });
  add("call", "other beta", [](E e) { return e.item.beta != 0.0 && e.item.beta != 1.0; });
  add("call", "in place", [](E e) { return e.item.in_place; });
  add("call", "conjugate", [](E e) { return std::ranges::any_of(e.item.problem.tensors, &Tensor::conjugate); });
  add("call", "bias", [](E e) { return e.item.problem.has(operand_bias); });
  add("call", "activation", [](E e) { return e.item.problem.activation != Activation::none; });
  add("call", "scales", [](E e) { return e.item.problem.scaled; });
  add("call", "device scalars", [](E e) { return e.item.problem.device_scalars; });
  add("call", "pointer batch", [](E e) { return e.item.problem.pointer_batch.has_value(); });
}

void add_operations(std::vector<Row>& rows) {
  const auto add = [&](const char* name, bool (*has)(const Problem&)) {
    rows.push_back({"operation", name, [has](const Evidence& e) { return e.multiplies && has(e.item.problem); },
                    Need::beyond_plain, true});
  };
  using P = const Problem&;
  add("ragged", [](P p) { return p.structure.ragged.has_value(); });
  add("ragged sum", [](P p) { return p.structure.ragged && p.is_summed(*p.structure.ragged); });
  add("gather", [](P p) { return p.has(operand_indices_a); });
  add("list", [](P p) { return p.structure.members.has_value(); });
  add("scales", [](P p) { return p.has(operand_scales_a); });
  add("packed", [](P p) { return is_packed(p.tensors[operand_b].type); });
  add("packed, zeros", [](P p) { return p.has(operand_zeros_b); });
  add("triangle", [](P p) { return p.structure.triangle.has_value(); });
  add("triangular", [](P p) { return p.structure.triangular && !p.structure.triangular->solves; });
  add("triangular solve", [](P p) { return p.structure.triangular && p.structure.triangular->solves; });
  add("sparse", [](P p) { return p.structure.nonzeros.has_value(); });
  add("windows", [](P p) { return !p.structure.windows.empty(); });
  add("gate", [](P p) { return p.structure.gate.has_value(); });
  add("epilogue", [](P p) { return p.epilogue.has_value(); });
  add("compute split", [](P p) { return p.compute == Compute::split; });
}

const std::vector<Row>& all_rows() {
  static const std::vector<Row> rows = [] {
    std::vector<Row> all;
    add_types(all);
    add_paths(all);
    add_operations(all);
    add_problems(all);
    return all;
  }();
  return rows;
}

using Counts = std::array<i64, all_families.size()>;

Counts count_by_family(const Samples& samples, const std::function<bool(const Sample&)>& counts) {
  Counts all{};
  for (const Sample* sample : samples) all.at(static_cast<int>(sample->family)) += counts(*sample) ? 1 : 0;
  return all;
}

}  // namespace

bool supports(const Target& target, Family family, const Mix& mix) {
  const Type type = mix.types[operand_a];
  const bool splits = mix.compute == Compute::split;
  if (family == Family::modular) return splits && (type == Type::f64 || type == Type::c128);
  if (family == Family::halves) return splits && (type == Type::f32 || type == Type::c64) && target.has_wgmma;
  Contraction contraction{.compute = mix.compute};
  for (int i = 0; i < operand_count; ++i) contraction.operands[i].type = mix.types[i];
  return is_tiled_family(family) ? atom_for(family, contraction, target).has_value() : family < Family::wgmma;
}

Marks marks_of(const Evidence& evidence) {
  Marks marks;
  for (std::size_t i = 0; i < all_rows().size(); ++i) marks.set(i, all_rows()[i].holds(evidence));
  return marks;
}

Marks path_marks() {
  Marks marks;
  for (std::size_t i = 0; i < all_rows().size(); ++i) marks.set(i, all_rows()[i].is_path);
  return marks;
}

bool report_coverage(const Draw& draw, const Samples& samples, Rows shown) {
  const Target& target = draw.device.target;
  std::vector<std::string> gaps;
  const auto print = [](std::string_view section, std::string_view name, const auto& cells) {
    fmt::print("  {:<10}{:<17}{:>11}\n", section, name, fmt::join(cells, ""));
  };
  std::array<std::string_view, all_families.size()> names;
  std::ranges::transform(all_families, names.begin(), [](Family family) { return name_of(family); });
  print("", "", names);

  const Counts totals = count_by_family(samples, [](const Sample&) { return true; });
  print("problems", "", totals);
  for (const Family family : all_families) {
    const bool exists = family == Family::triangular || family == Family::sparse ||
                        std::ranges::any_of(all_mixes(), [&](const Mix& mix) { return supports(target, family, mix); });
    if (exists && totals[static_cast<int>(family)] == 0) gaps.emplace_back(name_of(family));
  }

  std::string section;
  for (std::size_t i = 0; i < all_rows().size(); ++i) {
    const Row& row = all_rows()[i];
    if ((shown == Rows::paths && !row.is_path) || (row.need == Need::on_hopper && !target.has_wgmma)) continue;
    if (row.need == Need::with_builtin && !draw.has_builtin && !draw.device.is_gpu) continue;
    Counts counts = count_by_family(samples, [&](const Sample& sample) { return sample.marks[i]; });
    print(std::exchange(section, row.section) == row.section ? "" : row.section, row.name, counts);
    if (row.need == Need::beyond_plain && target.has_wgmma) counts[static_cast<int>(Family::plain)] = 0;
    if (counts == Counts{}) gaps.push_back(row.section + " " + row.name);
    for (const Family family : all_families) {
      if (row.need != Need::in_each_family || counts[static_cast<int>(family)] > 0) continue;
      if (supports(target, family, row.mix)) gaps.push_back(fmt::format("{} in {}", row.name, name_of(family)));
    }
  }

  if (shown == Rows::all) {
    std::set<Mix> mixes;
    for (const Sample* sample : samples) mixes.insert(sample->mix);
    std::erase_if(mixes, [](const Mix& mix) { return std::ranges::count(all_mixes(), mix) == 0; });
    fmt::print("  {} of the {} mixes of types and compute\n", mixes.size(), all_mixes().size());
    if (mixes.size() < all_mixes().size()) gaps.emplace_back("some mixes of types");
  }
  if (gaps.empty() || draw.options.allows_gaps) return true;
  fmt::print("FAILED: no problem has: {}\n", fmt::join(gaps, "; "));
  return false;
}

}  // namespace gemmsmith::stress
