// One thread's part of an operand in the direct kernel, and its way to and from memory.
#pragma once

#include "direct_stage.hpp"
#include "shifted.hpp"

namespace gemmsmith::kernels {

/// One thread's elements of an operand.
template <class Config, int O>
struct Fragment {
  static constexpr DirectOperand spec = operand_spec<Config, O>;
  static constexpr int size = spec.fragment.size();
  static constexpr int vector = spec.vector;
  using Element = Stored<spec.type>;
  using Run = Vector<Element, vector>;

  Run runs[size / vector];

  GS_DEVICE Element& operator[](const Point& point) {
    const int number = number_in<spec.fragment>(point);
    return runs[number / vector].at[number % vector];
  }

  GS_DEVICE auto value(const Point& point) { return conjugate_if(spec_conjugate, widen<spec.type>((*this)[point])); }

  /// A staged operand is fetched by the whole block before `load`, and flushed after `store`.
  static constexpr bool staged = spec.stage.used();

  /// What lies past an edge reads as zero.
  GS_DEVICE void load(const View& view, const Corner& corner) {
    if constexpr (staged) {
      GS_UNROLL
      for (int i = 0; i < size; ++i) runs[i] = load_shared<Run>(staged_address(corner, i));
    } else if constexpr (spec.shifted) {
      ShiftedLoad loads[size / vector];
      const auto bytes = [](int remaining) { return max_of(min_of(remaining, int{vector}), 0) * int{sizeof(Element)}; };
      for_runs(view, corner,
               [&](int i, char* address, int remaining) { loads[i].start(view, address, bytes(remaining)); });
      for_runs(view, corner, [&](int i, char* address, int remaining) {
        runs[i] = bit_cast<Run>(loads[i].at_an_end() ? ShiftedLoad::load_slowly(address, bytes(remaining))
                                                     : loads[i].finish());
      });
    } else {
      for_runs(view, corner, [&](int i, char* address, int remaining) {
        runs[i] = bit_cast<Run>(remaining > 0 ? load_global<Bits>(address) : Bits{});
      });
    }
  }

  /// Stores whole runs: the extent is a multiple of them, or the operand is workspace with room for the last.
  GS_DEVICE void store(const View& view, const Corner& corner) {
    if constexpr (staged) {
      GS_UNROLL
      for (int i = 0; i < size; ++i) store_shared(staged_address(corner, i), runs[i]);
    } else {
      for_runs(view, corner, [&](int i, char* address, int remaining) {
        if (remaining > 0) store_global(address, bit_cast<Bits>(runs[i]));
      });
    }
  }

 private:
  static constexpr bool spec_conjugate = spec.conjugate;
  using Bits = RawBytes<sizeof(Run)>;

  /// How far an element of the fragment lies from the thread's first, along every axis.
  static GS_DEVICE Point step_to(int element) {
    Point step = point_in<spec.fragment>(element);
    for_axes<spec.axes>([&](auto axis) {
      constexpr Sharing sharing = Config::spec.sharing[axis];
      step.at[axis] =
          step.at[axis] / sharing.vector * sharing.vector * sharing.threads + step.at[axis] % sharing.vector;
    });
    return step;
  }

  static GS_DEVICE SharedAddress staged_address(const Corner& corner, int element) {
    using Staged = Stager<Config, O>;
    return Staged::address_of(corner.thread) + (Staged::address_of(step_to(element)) - Staged::address_of({}));
  }

  /// Calls `body(run, address, elements up to the edge)` for each run.
  template <class Body>
  static GS_DEVICE void for_runs(const View& view, const Corner& corner, const Body& body) {
    char* const first = address_in_box<Config, O>(view, corner, corner.thread);
    GS_UNROLL
    for (int i = 0; i < size / vector; ++i) {
      const Point step = step_to(i * vector);
      char* address = first;
      int remaining = 1;
      bool inside = true;
      for_axes<spec.axes>([&](auto axis) {
        constexpr int side = Config::spec.sharing[axis].side();
        const int to_edge = corner.inside[axis] - corner.thread.at[axis];
        address += step.at[axis] * view.stride[axis];
        if constexpr (spec.shifted && axis == spec.fragment.spans[0].axis) {
          remaining = to_edge - step.at[axis];
        } else if constexpr (side > 1) {
          inside = inside && step.at[axis] < to_edge;
        }
      });
      for_constant<Config::spec.windows.count_over(O)>([&](auto w) {
        constexpr WindowSpec window = Config::spec.windows.each[w];
        const int place = step.at[window.position] * window.stride + step.at[window.tap] * window.dilation;
        inside =
            inside && static_cast<u32>(place - corner.windows[w].padding) < static_cast<u32>(corner.windows[w].extent);
      });
      body(i, address, inside ? remaining : 0);
    }
  }
};

}  // namespace gemmsmith::kernels
