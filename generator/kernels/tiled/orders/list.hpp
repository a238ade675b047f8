// The scheduler of a list of problems. A block finds its item's member in a table, and makes of that record the
// arguments that a dense kernel would have had. They are indexed only by constants, so just those that are used take
// registers.
#pragma once

#include "../../finish.hpp"
#include "../../list_arguments.hpp"
#include "bands.hpp"

namespace gemmsmith::kernels {

/// `Pipeline` is `UniformWarps` over a `BandOrder`.
template <class Config, class Pipeline>
class ListKernel {
  static constexpr Space space = Config::spec.space;
  static constexpr int modes = space.axes[space.rank - 1].first_mode + space.axes[space.rank - 1].modes;

 public:
  using Arguments = ListArguments;
  static constexpr int threads = Pipeline::threads;
  static constexpr int blocks_per_sm = Pipeline::blocks_per_sm;

  static GS_DEVICE void run(const Arguments& args) {
    release_next_grid();
    wait_for_prior_grid();
    const auto first_item = [&](int member) { return load_global<int>(args.first_items + member * i64{sizeof(int)}); };
    GS_ROLLED
    for (int item = static_cast<int>(block_index()); item < args.work_items; item += static_cast<int>(block_count())) {
      const int member = first_where(0, args.members - 1, [&](int m) { return first_item(m + 1) > item; });
      typename Pipeline::Arguments own;
      read_record(own, args.records + member * list_record_bytes(modes), args);
      Pipeline::run_work(own, work_of(item - first_item(member), own, args.multiplies));
    }
  }

 private:
  static GS_DEVICE void read_record(TiledArguments& own, const char* record, const Arguments& args) {
    static_cast<FinishArguments&>(own) = args;
    for_constant<operand_count>([&](auto operand) {
      const i64 word = load_global<i64>(record + operand * sizeof(i64));
      const char* const table = args.pointers[operand];
      own.views[operand].data = bit_cast<char*>(table == nullptr ? word : load_global<i64>(table + word * sizeof(i64)));
    });
    for_constant<space.rank>([&](auto axis) {
      constexpr Axis run = space.axes[axis];
      own.axes[axis].extent = 1;
      for_constant<run.modes>([&](auto i) {
        constexpr int mode = run.first_mode + i;
        const char* const words = record + list_record_bytes(mode);
        const Word extent = load_global<Word>(words);
        own.axes[mode].mode_extent = {extent.at[0], extent.at[1], extent.at[2]};
        own.axes[axis].extent *= extent.at[0];
        for_constant<operand_count>([&](auto operand) {
          own.views[operand].stride[mode] = load_global<i64>(words + sizeof(Word) + operand * sizeof(i64));
        });
      });
    });
  }

  static GS_DEVICE Work work_of(u32 number, const TiledArguments& own, bool multiplies) {
    Work work{{}, {}, true};
    for_constant<space.rank>([&](auto axis) {
      constexpr Axis run = space.axes[axis];
      const u32 tiles = ceil_div<u32>(own.axes[axis].extent, run.side);
      if constexpr (run.group == Group::k) {
        work.steps.count = multiplies ? static_cast<int>(tiles) : 0;
      } else {
        work.origin.at[axis] = static_cast<int>(number % tiles) * run.side;
        number /= tiles;
      }
    });
    return work;
  }
};

}  // namespace gemmsmith::kernels
