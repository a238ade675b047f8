// The box that a block of a general kernel works on, and the walks over it. kernels/general/arguments.hpp has the idea.
#pragma once

#include <span>

#include "generator/families/arguments.hpp"
#include "generator/kernels/general/arguments.hpp"
#include "generator/support/small_vector.hpp"

namespace gemmsmith {

class Box {
 public:
  /// How many bits M, N, K and the batch each have. A kernel with no tile pools all its outputs in M's.
  struct Room {
    std::array<int, 4> bits{};
    bool pools_outputs = false;
  };

  struct Bit {
    Group pool;
    const Mode* mode;  // null if none is left for it
    int level;         // it steps 2^level along the mode
    int index = 0;     // within the pool
    u32 coordinates = kernels::nowhere;
    u32 staged = 0;  // its part of a sum's place in shared memory
    u64 key = 0;     // in the latest order
  };
  static constexpr int usual_bits = 32;
  using Order = SmallVector<Bit*, usual_bits>;

  /// A box of one element. The pass must outlive it.
  Box(const Contraction& pass, const Room& room);

  /// Doubles the side along a mode so many times, and says whether that was possible.
  bool grow(const Mode& mode, int bits);

  /// Spends the rest of the room: on long runs in the memory of up to three operands, and on sides that divide their
  /// extents.
  Refusal complete(std::span<const Operand> operands);

  /// The bits of some pools, in the order of the operand's memory.
  [[nodiscard]] Order order(Operand operand, std::initializer_list<Group> pools);

  /// Places sums in shared memory in the order in which they are read, swizzled so that the first bits of `written`
  /// fall in different banks too.
  static void stage(std::span<Bit* const> read, std::span<Bit* const> written, int element_bytes);

  [[nodiscard]] u32 excess_of(const Mode& mode) const;

  template <class Arguments>
  void write_walk(Operand operand, std::span<Bit* const> order, kernels::Walk& walk,
                  ArgumentWriter<Arguments>& arguments) const {
    const Storage& storage = pass_.storage(operand);
    arguments.bind(walk.data, storage.location);
    if (storage.table_stride != 0) arguments.bind(walk.table, {storage.location.buffer});
    walk.type = storage.type;
    walk.conjugate = storage.conjugate;
    const i64 element_bytes = bytes_of(storage.type);
    kernels::Place* place = walk.bits;
    for (const Bit* bit : order) {
      const i64 stride = bit->mode == nullptr ? 0 : bit->mode->stride[operand];
      *place++ = {stride * element_bytes << bit->level, bit->staged, bit->coordinates};
    }
  }

  /// Sums that go to workspace have no C.
  template <class Arguments>
  void write_output(std::span<Bit* const> order, kernels::Output& output, ArgumentWriter<Arguments>& arguments) const {
    output.fusion = pass_.fusion;
    output.guards = guards_;
    write_walk(operand_d, order, output.d, arguments);
    if (pass_.writes_result()) write_walk(operand_c, order, output.c, arguments);
    if (pass_.has(operand_bias)) write_walk(operand_bias, order, output.bias, arguments);
  }

  /// With the counts of work items and steps.
  Refusal write_loops(int slices, kernels::BoxArguments& arguments) const;

 private:
  struct Side {
    const Mode* mode;
    Group pool;
    bool is_open;  // it takes several boxes, and is no batch of pointers
    i64 boxes;
    int bits = 0;
    int field = -1;  // where its coordinate starts, if the last box passes the edge
  };

  /// The stretch of an operand's memory that the box covers without a gap.
  struct Run {
    Operand operand = operand_a;
    double weight = 0;
    double cost = 0;             // of starting runs, for each byte that is moved
    const Side* next = nullptr;  // that would lengthen it
    i64 stride = 0;              // of that side
    i64 before = 1;              // the elements that it has from the sides before that one
  };

  [[nodiscard]] Side& side(const Mode& mode) { return sides_[&mode - pass_.modes.data()]; }
  [[nodiscard]] const Side& side(const Mode& mode) const { return sides_[&mode - pass_.modes.data()]; }
  [[nodiscard]] bool may_grow(const Side& own) const {
    return own.is_open && room_.bits[static_cast<int>(own.pool)] > 0;
  }
  void double_side(Side& own);
  void follow(Run& run) const;
  Refusal lay_out_fields();

  const Contraction& pass_;
  Room room_;  // that is left
  SmallVector<Side, 8> sides_;
  SmallVector<Bit, usual_bits> bits_;
  u32 guards_ = ~(kernels::nowhere - 1);
};

}  // namespace gemmsmith
