// Fills in a launch's arguments, and notes the holes that the runtime fills at each call.
#pragma once

#include <bit>

#include "generator/kernels/arguments.hpp"
#include "generator/model/canonical.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith {

template <class Arguments>
class ArgumentWriter {
 public:
  explicit ArgumentWriter(Launch& launch) : launch_(launch), base_(launch.arguments.size()) {}

  Arguments& operator*() { return arguments_; }
  Arguments* operator->() { return &arguments_; }

  // Each of these takes a member of the arguments.
  void bind(const char* const& pointer, Location location) {
    launch_.pointers.push_back({offset_of(&pointer), location});
  }
  void bind(const kernels::Scalar& scalar, ScalarSlot::Which which) {
    launch_.scalars.push_back({offset_of(&scalar), which});
  }
  void bind(const kernels::TensorMap& map, Location location, const TensorMapShape& shape) {
    if (launch_.tensor_maps.empty()) launch_.tensor_maps.reserve(operand_count);
    launch_.tensor_maps.push_back({offset_of(&map), location, shape});
  }

  /// The pass that writes the caller's D applies the caller's scalars; those before it take alpha as 1 and beta as 0.
  void bind_scalars(const Contraction& pass) {
    for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
      if (pass.fusion.scaled) bind(arguments_.scales[operand], {scale_of(operand)});
    }
    if (pass.fusion.device_scalars) {
      bind(arguments_.device_alpha, {Buffer::alpha});
      bind(arguments_.device_beta, {Buffer::beta});
    } else if (pass.writes_result()) {
      bind(arguments_.alpha, ScalarSlot::Which::alpha);
      bind(arguments_.beta, ScalarSlot::Which::beta);
    } else {
      arguments_.alpha = std::bit_cast<kernels::Scalar>(make_scalar(pass.sum_type(), 1));
    }
  }

  /// Points a view at an operand of a pass, whose modes are in the kernel's order.
  void bind_view(kernels::View& view, const Contraction& pass, int operand) {
    const Storage& storage = pass.storage(operand);
    const std::vector<Mode>& modes = pass.modes;
    Location begin = storage.location;
    Location end{begin.buffer, begin.offset_bytes + bytes_of(storage.type)};
    for (std::size_t i = 0; i < modes.size(); ++i) {
      view.stride[i] = modes[i].stride[operand] * bytes_of(storage.type);
      (view.stride[i] < 0 ? begin : end).offset_bytes += view.stride[i] * (modes[i].extent - 1);
    }
    bind(view.data, storage.location);
    if (storage.table_stride != 0) return bind(view.table, {storage.location.buffer});
    bind(view.begin, begin);
    bind(view.end, end);
  }

  void finish() { launch_.arguments.append(arguments_); }

 private:
  std::size_t offset_of(const void* member) const {
    return base_ + (static_cast<const char*>(member) - static_cast<const char*>(static_cast<const void*>(&arguments_)));
  }

  Arguments arguments_ = Arguments();  // braces would leave the padding unset, and equal plans would differ
  Launch& launch_;
  std::size_t base_;  // these arguments follow any that the launch has
};

/// Completes a launch's arguments as `WithExtras` has them. `adjust(view, operand)` may change a view.
template <class Adjust>
void append_extra_views(const Contraction& pass, Launch& launch, const Adjust& adjust) {
  for (int operand = operand_count; operand < pass.operand_end(); ++operand) {
    ArgumentWriter<kernels::View> view(launch);
    view.bind_view(*view, pass, operand);
    adjust(*view, static_cast<Operand>(operand));
    view.finish();
  }
  if (!pass.extras.empty()) launch.arguments.grow_to(round_up(launch.arguments.size(), alignof(kernels::TensorMap)));
}

inline void append_extra_views(const Contraction& pass, Launch& launch) {
  append_extra_views(pass, launch, [](kernels::View& /*view*/, Operand /*operand*/) {});
}

}  // namespace gemmsmith
