// Small tables that passes read, such as their axes. They reach the device together, when a pass is next run, so that a
// list of 100,000 members takes a few copies and launches.
#pragma once

#include <vector>

#include "client/harness/geometry.hpp"

namespace gemmsmith::harness {

class Tables {
 public:
  explicit Tables(Testbed& testbed) : testbed_(testbed) {}

  /// Where the items will lie, for as long as this lasts.
  template <class Item>
  const Item* put(const std::vector<Item>& items) {
    return static_cast<const Item*>(put_bytes(items.data(), std::ssize(items) * i64{sizeof(Item)}));
  }

  Space space_of(const Indices& indices);

  /// The testbed, with all that has been put so far.
  Testbed& ready();

  /// Runs the passes in any order: the large ones alone, and the rest in one launch.
  template <class Pass>
  void run_all(const std::vector<Pass>& passes) {
    constexpr i64 most_items_of_a_block = 1 << 15;
    std::vector<Pass> small;
    for (const Pass& pass : passes) {
      if (passes.size() == 1 || pass.items() > most_items_of_a_block) {
        ready().run(pass, pass.items());
      } else {
        small.push_back(pass);
      }
    }
    if (small.empty()) return;
    ready();
    Tables brief(testbed_);
    const ManyPasses<Pass> many{brief.put(small), std::ssize(small)};
    brief.ready().run(many);
    testbed_.synchronize();
  }

 private:
  const void* put_bytes(const void* source, i64 bytes);

  Testbed& testbed_;
  std::vector<Memory> chunks_;
  i64 chunk_bytes_ = 0;             // of the last
  i64 sent_bytes_ = 0;              // to it
  std::vector<std::byte> pending_;  // what follows those
};

}  // namespace gemmsmith::harness
