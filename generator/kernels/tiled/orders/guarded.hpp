// A scheduler that has no work unless an earlier launch has left the right verdict in workspace.
#pragma once

#include "bands.hpp"

namespace gemmsmith::kernels {

template <class Order>
struct GuardedOrder : Order {
  static constexpr bool reads_memory = true;

  static GS_DEVICE int item_count(const TiledArguments& args) {
    return load_global<int>(args.guard.verdict) == args.guard.wanted ? Order::item_count(args) : 0;
  }
};

}  // namespace gemmsmith::kernels
