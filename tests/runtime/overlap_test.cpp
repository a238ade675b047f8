#include "generator/model/overlap.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "generator/model/check.hpp"
#include "tests/runtime/support.hpp"

namespace gemmsmith {
namespace {

Problem problem_with_output(const std::vector<i64>& extents, const std::vector<i64>& strides, Type type = Type::f32) {
  Problem problem;
  Tensor& d = problem.tensors[operand_d];
  d = {.type = type, .strides = strides};
  for (const i64 extent : extents) {
    d.labels.push_back(static_cast<Label>(d.labels.size()));
    problem.extents[d.labels.back()] = extent;
  }
  problem.tensors[operand_c] = d;
  return problem;
}

View make_view(const std::vector<i64>& extents, const std::vector<i64>& strides, Type type = Type::f32) {
  return view_of(problem_with_output(extents, strides, type), operand_d);
}

View random_view(std::mt19937& random, int max_stride) {
  std::vector<i64> extents(random() % 5);
  std::vector<i64> strides;
  for (i64& extent : extents) {
    extent = 1 + random() % 5;
    strides.push_back(static_cast<i64>(random() % (2 * max_stride + 1)) - max_stride);
  }
  return make_view(extents, strides, std::array{Type::i8, Type::f16, Type::f32}[random() % 3]);
}

/// The address of every byte of every element.
std::vector<i64> list_bytes(const View& view, i64 base) {
  std::vector<i64> bytes(view.element_bytes);
  std::iota(bytes.begin(), bytes.end(), base);
  for (const View::Axis& axis : view.axes) {
    for (const i64 byte : std::vector(bytes)) {
      for (i64 x = 1; x < axis.extent; ++x) bytes.push_back(byte + x * axis.stride * view.element_bytes);
    }
  }
  return bytes;
}

const void* address(i64 byte) { return reinterpret_cast<const void*>((i64{1} << 40) + byte); }

TEST(Overlap, WithinAViewAgreesWithListing) {
  std::mt19937 random(1);
  int collisions = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const View view = random_view(random, 40);
    const std::vector<i64> bytes = list_bytes(view, 0);
    const bool collides = std::set(bytes.begin(), bytes.end()).size() < bytes.size();
    ASSERT_EQ(self_overlap(view), collides ? Overlap::yes : Overlap::no) << "trial " << trial;
    collisions += collides ? 1 : 0;
  }
  EXPECT_TRUE(500 < collisions && collisions < 4500) << collisions;
}

TEST(Overlap, BetweenViewsAgreesWithListing) {
  std::mt19937 random(2);
  int collisions = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const View first = random_view(random, 25);
    const View second = random_view(random, 25);
    const i64 distance = static_cast<i64>(random() % 201) - 100;
    const std::vector<i64> listed = list_bytes(first, 0);
    const std::set bytes(listed.begin(), listed.end());
    const bool collides = std::ranges::any_of(list_bytes(second, distance), [&](i64 at) { return bytes.contains(at); });
    ASSERT_EQ(OverlapTest(first, second).at(address(0), address(distance)), collides ? Overlap::yes : Overlap::no)
        << "trial " << trial;
    collisions += collides ? 1 : 0;
  }
  EXPECT_TRUE(500 < collisions && collisions < 4500) << collisions;
}

TEST(Overlap, DecidesHugeRegularViews) {
  constexpr i64 side = 1'000'000;
  EXPECT_EQ(self_overlap(make_view({side, side + 1}, {side + 1, side + 2})), Overlap::no);
  EXPECT_EQ(self_overlap(make_view({side + 3, side + 2}, {side + 1, side + 2})), Overlap::yes);

  // The panel and the trailing block of a batch of matrices.
  const View panel = make_view({side - 64, 64, 8}, {1, side, side * side});
  const View trailing = make_view({side - 64, side - 64, 8}, {1, side, side * side});
  const View row_panel = make_view({64, side - 64, 8}, {1, side, side * side});
  EXPECT_EQ(OverlapTest(panel, trailing).at(address(0), address(4 * 64 * side)), Overlap::no);
  EXPECT_EQ(OverlapTest(row_panel, trailing).at(address(0), address(4 * 64)), Overlap::no);
  EXPECT_EQ(OverlapTest(row_panel, trailing).at(address(0), address(4 * 63)), Overlap::yes);

  const View every_second = make_view({side, side}, {2, 2 * side});
  EXPECT_EQ(OverlapTest(every_second, every_second).at(address(0), address(4)), Overlap::no);
}

/// Indices of extent 2 with large random strides: no two subsets have one sum, but a search must try most of them.
Problem subset_sum_problem(int rank) {
  std::mt19937_64 random(3);
  std::vector<i64> strides(rank);
  for (i64& stride : strides) stride = static_cast<i64>((i64{1} << 52) + random() % (i64{1} << 52));
  return problem_with_output(std::vector<i64>(rank, 2), strides);
}

TEST(Overlap, AHardOutputIsListedIfSmallAndRefusedIfLarge) {
  EXPECT_NO_THROW(check(subset_sum_problem(18)));
  EXPECT_TRUE(fails_with("too finely interleaved", [] { check(subset_sum_problem(26)); }));
}

}  // namespace
}  // namespace gemmsmith
