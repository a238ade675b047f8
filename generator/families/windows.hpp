// A problem's windows, as the kernels that check their edges in 32 bits take them.
#pragma once

#include <algorithm>

#include "generator/model/canonical.hpp"

namespace gemmsmith {

inline bool has_windows(const Contraction& contraction, Operand operand) {
  const std::vector<Window>& windows = contraction.structure().windows;
  return operand <= operand_b && !windows.empty() && windows[0].operand == contraction.role_of(operand);
}

/// Whether the mode is the position or the tap of one of the operand's windows.
inline bool slides(const Contraction& contraction, Operand operand, const Mode& mode) {
  const auto is_own = [&](const Window& window) { return mode.label == window.position || mode.label == window.tap; };
  return has_windows(contraction, operand) && std::ranges::any_of(contraction.structure().windows, is_own);
}

/// `axis_of(label)` numbers the kernel's axes.
template <class AxisOf>
Refusal describe_windows(const Contraction& pass, const AxisOf& axis_of, kernels::Windows& spec) {
  constexpr double limit = 0x1p30 - 4096;
  constexpr i64 longest_side = 65536;  // by which a block may reach past an extent
  for (const Window& w : pass.structure().windows) {
    const auto reach = [&](Label label, i64 step) {
      return static_cast<double>(pass.modes[pass.mode_of(label)].extent + longest_side) * static_cast<double>(step);
    };
    if (reach(w.position, w.stride) + reach(w.tap, w.dilation) + static_cast<double>(w.padding) > limit ||
        static_cast<double>(pass.own_extent(w.operand, w.position)) > limit)
      return "a window reaches too far";
    spec.operand = pass.role_of(w.operand);
    spec.each[spec.count++] = {axis_of(w.position), axis_of(w.tap), static_cast<int>(w.stride),
                               static_cast<int>(w.dilation)};
  }
  return {};
}

inline void write_window_edges(const Contraction& pass, kernels::ArrayEdge* edges) {
  for (const Window& w : pass.structure().windows)
    *edges++ = {static_cast<int>(pass.own_extent(w.operand, w.position)), static_cast<int>(w.padding)};
}

}  // namespace gemmsmith
