// The short cuts that make planning quick must change no result.
#include <gmock/gmock.h>

#include <numeric>

#include "generator/families/general/workload.hpp"
#include "generator/support/small_vector.hpp"
#include "tests/generator/problems.hpp"

namespace gemmsmith {
namespace {

TEST(SmallVector, KeepsItsValuesOnEitherSideOfItsRoom) {
  using Four = SmallVector<int, 4>;
  for (const int first_size : {0, 3, 4, 5, 40}) {
    for (const int second_size : {0, 4, 9}) {
      std::vector<int> values(first_size);
      std::iota(values.begin(), values.end(), 0);
      Four first;
      first.append(values);
      Four second;
      second.append(std::vector<int>(second_size, -1));
      second = first;
      EXPECT_THAT(first, testing::ElementsAreArray(values));

      first = Four(std::move(second));
      first.push_back(first_size);
      values.push_back(first_size);
      const auto is_odd = [](int value) { return value % 2 != 0; };
      first.erase_if(is_odd);
      std::erase_if(values, is_odd);
      EXPECT_THAT(first, testing::ElementsAreArray(values));
    }
  }
}

TEST(ArgumentBytes, KeepAnyByteThatIsNotZero) {
  using Bytes = std::array<std::byte, 300>;  // no whole number of pieces
  for (std::size_t place = 0; place < sizeof(Bytes); ++place) {
    std::array<Bytes, 2> given{};
    given[1][place] = std::byte{1};
    ArgumentBytes kept(sizeof(Bytes));
    kept.append(given[1]);
    std::array<Bytes, 2> copy{};
    kept.copy_to(reinterpret_cast<std::byte*>(copy.data()));
    ASSERT_EQ(copy, given) << place;
  }
}

TEST(LeastTimes, AreNeverAboveThePrice) {
  for (const char* arch : {"sm_90a", "gfx942"}) {
    const Target target = target_for(arch);
    const std::shared_ptr<const BuiltinSet> set = BuiltinSet::of(target);
    for (const u64 seed : seeds(100)) {
      Dice dice(seed);
      const std::string keys = random_problem(dice, Empty::never, dice.pick({1e4, 1e7, 1e10}));
      SCOPED_TRACE(keys);
      const Contraction canonical = canonical_form(case_of(keys).problem, {});
      const Workloads workloads(canonical, {.expect_beta = dice.one_in(2)}, target);
      const int split = dice.pick({1, 2, 7, 64});
      const Prices& thin = set->row_named("thin").prices;
      const Prices& unpack = set->row_named("unpack").prices;
      EXPECT_LE(workloads.least_thin_us(thin), thin.time_us(workloads.thin(split), target));
      EXPECT_LE(unpack.start_us + workloads.least_unpack_us(unpack), unpack.time_us(workloads.unpack(split), target));

      for (const Member& member : set->members(Factors::of(canonical), target)) {
        const bool keeps = member.shape.storer != Storer::tma && dice.one_in(2);
        const Route route{.packs = {dice.one_in(2), dice.one_in(2)},
                          .k_major = {dice.one_in(2), dice.one_in(2)},
                          .via_workspace = keeps};
        const Workload load = workloads.split(workloads.tiled(member, workloads.supply(route)), keeps ? split : 1);
        EXPECT_LE(workloads.least_us(member)[keeps ? 1 : 0], member.row->prices.time_us(load, target))
            << member.row->shape;
      }
    }
  }
}

TEST(KernelForm, IsSharedByAllRoutesToItAndByNoOtherShape) {
  const auto form = [](const std::string& solution) {
    return form_of(parse_solution(solution), {Type::f16, Type::f16, Type::f16}, target_for("sm_90a"));
  };
  const std::string gathering = "mma,m=64,n=64,k=32,d=threads,warps=2x2,general=kk";
  EXPECT_EQ(form(gathering + ",a=gather,b=gather"), form(gathering + ",a=pack-k,b=pack-k"));

  const std::string by_tma = "wgmma,m=128,n=64,k=64,warps=8,general=kk";
  EXPECT_EQ(form(by_tma)->refusal, "");
  EXPECT_THAT(form(by_tma + ",lead=1")->refusal, testing::HasSubstr("no lead"));
  EXPECT_THAT(form(by_tma + ",a=gather")->refusal, testing::HasSubstr("loads by TMA"));
}

}  // namespace
}  // namespace gemmsmith
