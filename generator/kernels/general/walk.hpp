// From an element's number in a box to its place, and from a work item to its box. arguments.hpp has the idea.
#pragma once

#include "../addressing.hpp"
#include "../numbers.hpp"
#include "arguments.hpp"

namespace gemmsmith::kernels {

GS_DEVICE Place operator+(const Place& x, const Place& y) {
  return {x.offset + y.offset, x.shared ^ y.shared, x.coordinates + y.coordinates};
}

/// Of the element with a number below `Count`, a power of two.
template <int Count>
GS_DEVICE Place place_of(const Place* bits, u32 number) {
  Place place{};
  for_constant<lowest_bit(Count)>([&](auto bit) {
    if (contains(number, bit)) place = place + bits[bit];
  });
  return place;
}

/// `Count` elements of one thread, which it has in flight together.
template <int Count>
class Slots {
 public:
  /// `bits` number them from `first` on, whose coordinates include the box's excess.
  GS_DEVICE Slots(const Place& first, const Place* bits, u32 guards) : guards_(guards) {
    places_[0] = first;
    for_constant<Count - 1>([&](auto before) {
      constexpr int slot = before + 1;
      constexpr int bit = lowest_bit(slot);
      places_[slot] = places_[slot & before] + bits[bit];
    });
  }

  [[nodiscard]] GS_DEVICE const Place& operator[](int slot) const { return places_[slot]; }
  [[nodiscard]] GS_DEVICE bool inside(int slot) const { return (places_[slot].coordinates & guards_) == 0; }

  /// As a number, since an element outside may lie anywhere.
  [[nodiscard]] GS_DEVICE char* address(int slot) const { return bit_cast<char*>(places_[slot].offset); }

  /// What lies outside reads as zero.
  template <class T>
  GS_DEVICE void load(T (&elements)[Count]) const {
    GS_UNROLL
    for (int slot = 0; slot < Count; ++slot) elements[slot] = inside(slot) ? load_global<T>(address(slot)) : T{};
  }

  template <class T>
  GS_DEVICE void store(const T (&elements)[Count]) const {
    GS_UNROLL
    for (int slot = 0; slot < Count; ++slot) {
      if (inside(slot)) store_global(address(slot), elements[slot]);
    }
  }

 private:
  Place places_[Count];
  u32 guards_;
};

/// Where a box starts in each operand.
struct BoxCorner {
  i64 offset[usual_count];
  u32 excess;

  /// As the place from which `Slots` count, with the operand's address in it.
  [[nodiscard]] GS_DEVICE Place in(Operand operand, const Walk& walk) const {
    return {bit_cast<i64>(walk.data) + offset[operand], 0, excess};
  }
};

/// The scheduler of general kernels: work items count the slices of the sum, and then the boxes along each mode.
struct BoxOrder {
  using Arguments = BoxArguments;
  static constexpr bool reads_memory = true;  // for a batch of pointers

  struct Work {
    BoxCorner tile;
    BoxCorner origin;  // of a step
    StepRange steps;
  };

  static GS_DEVICE int first_item() { return static_cast<int>(block_index()); }
  static GS_DEVICE int item_stride() { return static_cast<int>(block_count()); }
  static GS_DEVICE int item_count(const Arguments& args) { return args.work_items; }

  static GS_DEVICE Work work(int item, const Arguments& args) {
    const int slice = take_remainder(item, args.slices);
    int steps = args.steps - slice + static_cast<int>(args.slices.value) - 1;
    take_remainder(steps, args.slices);

    BoxCorner corner{{}, args.excess};
    corner.offset[operand_d] = slice * args.slice_bytes;
    const int entry = advance(corner, item, 0, args.output_loops, args);
    if (args.has_pointers) {
      const auto follow = [&](Operand operand, const Walk& walk) {
        if (walk.table != nullptr) corner.offset[operand] += offset_from_table(walk.table, entry);
      };
      follow(operand_a, args.inputs[operand_a]);
      follow(operand_b, args.inputs[operand_b]);
      follow(operand_c, args.output.c);
      follow(operand_d, args.output.d);
    }
    return {corner, corner, {slice, steps}};
  }

  static GS_DEVICE void move_to_step(Work& work, int step, const Arguments& args) {
    work.origin = work.tile;
    const int number = work.steps.first + step * static_cast<int>(args.slices.value);
    advance(work.origin, number, args.output_loops, args.loop_count, args);
  }

 private:
  /// Moves to the box with that number in some of the loops, and returns its index in the last.
  static GS_DEVICE int advance(BoxCorner& corner, int number, int first, int end, const Arguments& args) {
    int index = 0;
    GS_ROLLED
    for (int i = first; i < end; ++i) {
      const Loop& loop = args.loops[i];
      index = take_remainder(number, loop.boxes);
      GS_UNROLL
      for (int operand = 0; operand < usual_count; ++operand)
        corner.offset[operand] += index * loop.stride_bytes[operand];
      if (index + 1 == static_cast<int>(loop.boxes.value)) corner.excess += loop.excess;
    }
    return index;
  }
};

/// A set of element types, one of which a launch names.
template <Type... Members>
struct Types {
  /// Calls `use` with the set of that type alone.
  template <class Use>
  static GS_DEVICE void narrow_to(Type type, const Use& use) {
    ((sizeof...(Members) == 1 || type == Members ? use(Types<Members>{}) : void()), ...);
  }

  template <int Count, class Sum>
  static GS_DEVICE void load(Sum (&values)[Count], const Slots<Count>& slots, Type type) {
    (load_if<Members>(values, slots, type), ...);
  }

  template <int Count, class Sum>
  static GS_DEVICE void store(const Sum (&values)[Count], const Slots<Count>& slots, Type type) {
    (store_if<Members>(values, slots, type), ...);
  }

 private:
  template <Type T, int Count, class Sum>
  static GS_DEVICE void load_if(Sum (&values)[Count], const Slots<Count>& slots, Type type) {
    if (sizeof...(Members) > 1 && type != T) return;
    Stored<T> elements[Count];
    slots.load(elements);
    GS_UNROLL
    for (int slot = 0; slot < Count; ++slot) values[slot] = widen<T>(elements[slot]);
  }

  template <Type T, int Count, class Sum>
  static GS_DEVICE void store_if(const Sum (&values)[Count], const Slots<Count>& slots, Type type) {
    if (sizeof...(Members) > 1 && type != T) return;
    Stored<T> elements[Count];
    GS_UNROLL
    for (int slot = 0; slot < Count; ++slot) elements[slot] = narrow<T>(values[slot]);
    slots.store(elements);
  }
};

/// Of a complex number that is moved as it is stored: the imaginary part's sign is its last bit.
template <int Words>
GS_DEVICE void conjugate_bits(Vector<u32, Words>& bits, bool conjugate) {
  bits.at[Words - 1] ^= conjugate ? 1U << 31 : 0;
}

}  // namespace gemmsmith::kernels
