#include "generator/model/canonical.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "generator/kernels/addressing.hpp"
#include "tests/generator/problems.hpp"

namespace gemmsmith {
namespace {

/// One product, as the byte offsets of its elements in the caller's A, B, C and D.
using Term = std::array<i64, operand_count>;

struct Index {
  i64 extent = 0;
  Term step_bytes{};
};

/// Two statements of a problem are the same maths if they have the same terms.
std::vector<Term> terms_of(const Term& origin, const std::vector<Index>& indices) {
  std::vector<Term> terms{origin};
  for (const Index& index : indices) {
    std::vector<Term> more;
    for (Term term : terms) {
      for (i64 i = 0; i < index.extent; ++i) {
        more.push_back(term);
        std::ranges::transform(term, index.step_bytes, term.begin(), std::plus{});
      }
    }
    terms = std::move(more);
  }
  std::ranges::sort(terms);
  return terms;
}

std::vector<Term> terms_of(const Problem& problem) {
  std::vector<Index> indices;
  for (const auto& [label, extent] : problem.extents) {
    Index& index = indices.emplace_back(Index{extent});
    for (int operand = 0; operand < operand_count; ++operand) {
      const Tensor& tensor = problem.tensors[operand];
      for (std::size_t i = 0; i < tensor.labels.size(); ++i) {
        if (tensor.labels[i] == label) index.step_bytes[operand] += tensor.strides[i] * bytes_of(tensor.type);
      }
    }
  }
  return terms_of({}, indices);
}

std::vector<Term> terms_of(const Contraction& contraction) {
  Term origin{};
  std::vector<Index> indices(contraction.modes.size());
  for (int operand = 0; operand < operand_count; ++operand) {
    const Storage& storage = contraction.operands[operand];
    const int buffer = static_cast<int>(storage.location.buffer);
    origin[buffer] = storage.location.offset_bytes;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      indices[i].extent = contraction.modes[i].extent;
      indices[i].step_bytes[buffer] = contraction.modes[i].stride[operand] * bytes_of(storage.type);
    }
  }
  return terms_of(origin, indices);
}

Problem renamed_and_reordered(const Problem& problem, Dice& dice) {
  std::vector<Label> names(128);
  std::iota(names.begin(), names.end(), 1000);
  dice.shuffle(names);
  Problem other = problem;
  other.extents.clear();
  for (const auto& [label, extent] : problem.extents) other.extents[names[label]] = extent;
  std::vector<std::size_t> order;
  for (int operand = 0; operand < operand_count; ++operand) {
    const Tensor& tensor = problem.tensors[operand];
    if (operand != operand_d) {  // which keeps C's order
      order.resize(tensor.labels.size());
      std::iota(order.begin(), order.end(), 0);
      dice.shuffle(order);
    }
    for (std::size_t i = 0; i < order.size(); ++i) {
      other.tensors[operand].labels[i] = names[tensor.labels[order[i]]];
      other.tensors[operand].strides[i] = tensor.strides[order[i]];
    }
  }
  return other;
}

/// Such as "M6 N5 K4".
std::string outline_of(const std::string& keys) {
  constexpr std::array names{"M", "N", "K", "batch", "broadcast"};
  std::string text;
  for (const Mode& mode : canonical_form(case_of(keys).problem, {}).modes) {
    text += (text.empty() ? "" : " ") + (names[static_cast<int>(mode.group)] + std::to_string(mode.extent));
  }
  return text;
}

TEST(CanonicalForm, HasTheSameTermsAsTheProblem) {
  for (const u64 seed : seeds(500)) {
    Dice dice(seed);
    const std::string keys = random_problem(dice, Empty::allowed, 500);
    const Problem problem = case_of(keys).problem;
    const Contraction contraction = canonical_form(problem, {});
    const std::vector<Term> terms = terms_of(problem);
    ASSERT_TRUE(terms_of(contraction) == terms) << keys;
    ASSERT_TRUE(terms_of(swap_operands(contraction)) == terms) << keys;
  }
}

TEST(CanonicalForm, IsFullySimplified) {
  for (const u64 seed : seeds(500)) {
    Dice dice(seed);
    const std::string keys = random_problem(dice, Empty::allowed, 1e6);
    SCOPED_TRACE(keys);
    const client::Case item = case_of(keys);
    const Contraction contraction = canonical_form(item.problem, conditions_of(item));
    if (contraction.outputs() == 0) continue;
    EXPECT_TRUE(std::ranges::is_sorted(contraction.modes, {}, &Mode::group));
    for (const Mode& mode : contraction.modes) {
      EXPECT_NE(mode.extent, 1);
      EXPECT_EQ(mode.group,
                mode.stride[operand_d] == 0 ? Group::k : output_group(mode.stride[operand_a], mode.stride[operand_b]));
    }
    const Mode* fastest = contraction.fastest_mode(operand_d);
    EXPECT_TRUE(fastest == nullptr || fastest->group != Group::m);

    Contraction again = contraction;
    fold_modes(again);
    EXPECT_EQ(again.modes.size(), contraction.modes.size());

    for (const Storage& storage : contraction.operands) {
      const int buffer = static_cast<int>(storage.location.buffer);
      const i64 address = item.offsets[buffer] * bytes_of(storage.type) + storage.location.offset_bytes;
      EXPECT_EQ(address % storage.alignment_bytes, 0);
      EXPECT_EQ(storage.type, item.problem.tensors[buffer].type);
      EXPECT_EQ(storage.conjugate, item.problem.tensors[buffer].conjugate);
    }
  }
}

TEST(CanonicalForm, IgnoresTheNamesAndOrderOfIndices) {
  for (const u64 seed : seeds(500)) {
    Dice dice(seed);
    const std::string keys = random_problem(dice, Empty::allowed, 1e7);
    const Problem problem = case_of(keys).problem;
    const Problem other = renamed_and_reordered(problem, dice);
    ASSERT_EQ(describe(canonical_form(other, {})), describe(canonical_form(problem, {}))) << keys;
    if (seed % 20 != 0) continue;
    // The same kernels with the same arguments give the same bits.
    const auto work_for = [](const Problem& p) {
      const Target target = target_for("sm_90a");
      std::vector<std::tuple<std::string, u32, ArgumentBytes>> work;
      for (const Launch& launch : generate(p, {}, target, rank_candidates(p, {}, target)[0].solution).launches) {
        work.emplace_back(launch.kernel.source, launch.blocks, launch.arguments);
      }
      return work;
    };
    ASSERT_TRUE(work_for(other) == work_for(problem)) << keys;
  }
}

TEST(CanonicalForm, FoldsWhatIsAdjacentInEveryOperand) {
  const std::string keys = R"(contraction: "xyk,kn->xyn", sizes: {x: 2, y: 3, k: 4, n: 5})";
  EXPECT_EQ(outline_of(keys), "M6 N5 K4");
  EXPECT_EQ(outline_of(keys + ", a: {strides: [16, 4, 1]}"), "M3 M2 N5 K4");
  EXPECT_EQ(outline_of(keys + ", c: {strides: [0, 5, 1]}"), "M3 M2 N5 K4");
}

TEST(CanonicalForm, GroupsByStridesAndNotByLetters) {
  const std::string keys = R"(contraction: "bmk,bkn->bmn", sizes: {b: 2, m: 3, k: 4, n: 5})";
  EXPECT_EQ(outline_of(keys), "M3 N5 K4 batch2");
  EXPECT_EQ(outline_of(keys + ", b: {strides: [0, 5, 1]}"), "M6 N5 K4");
  EXPECT_EQ(outline_of(keys + ", a: {strides: [0, 4, 1]}, b: {strides: [0, 5, 1]}"), "M3 N5 K4 broadcast2");
  EXPECT_EQ(outline_of(R"(contraction: "ii,ju->", sizes: {i: 3, j: 7, u: 1})"), "K7 K3");
}

TEST(CanonicalForm, KeepsOfAnEmptyProblemOnlyWhatMatters) {
  EXPECT_EQ(outline_of("gemm: {m: 3, n: 0, k: 4}"), "M0");
  EXPECT_EQ(outline_of("gemm: {m: 3, n: 5, k: 0}"), "K0 broadcast15");
  EXPECT_EQ(outline_of("gemm: {m: 1, n: 1, k: 1}"), "");
}

TEST(CanonicalForm, TurnsAReversedIndexRound) {
  const client::Case item =
      case_of(R"(contraction: "k,k->", sizes: {k: 12}, a: {strides: [-1]}, b: {strides: [-2]}, type: f32)");
  const Contraction contraction = canonical_form(item.problem, {});
  EXPECT_EQ(contraction.modes.at(0).stride, (std::array<i64, max_operands>{1, 2, 0, 0}));
  EXPECT_EQ(contraction.operands[operand_b].location.offset_bytes, -88);
  EXPECT_EQ(contraction.operands[operand_b].alignment_bytes, 8);
}

TEST(Divisor, DividesEveryNumberBelow2To31) {
  constexpr i64 largest = (i64{1} << 31) - 1;
  Dice dice(1);
  std::vector<i64> divisors(2000);
  std::iota(divisors.begin(), divisors.end(), 1);
  for (int bits = 11; bits <= 31; ++bits) {
    const i64 power = i64{1} << bits;
    divisors.insert(divisors.end(), {power - 1, power / 2, power / 2 + 1, power / 2 + dice.below(power / 2)});
  }
  for (const i64 divisor : divisors) {
    // The multiplier's error grows with the dividend, and shows first just below a multiple.
    const i64 multiple = largest / divisor * divisor;
    for (const i64 dividend :
         {i64{0}, divisor - 1, divisor, multiple - 1, multiple, largest, i64{dice.below(largest)}}) {
      int quotient = static_cast<int>(dividend);
      const int remainder = kernels::take_remainder(quotient, kernels::make_divisor(divisor));
      ASSERT_TRUE(quotient == dividend / divisor && remainder == dividend % divisor) << dividend << " / " << divisor;
    }
  }
}

}  // namespace
}  // namespace gemmsmith
