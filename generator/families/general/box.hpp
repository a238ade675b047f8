// The box that a block of a general kernel works on, and the walks over it. kernels/general/arguments.hpp has the idea.
#pragma once

#include <span>

#include "generator/families/arguments.hpp"
#include "generator/kernels/general/arguments.hpp"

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
  };
  using Order = std::vector<Bit*>;

  /// A box of one element. The pass must outlive it.
  Box(const Contraction& pass, const Room& room);

  /// Doubles the side along a mode so many times, and says whether that was possible.
  bool grow(const Mode& mode, int bits);

  /// Spends the rest of the room: on long runs in the operands' memory, and on sides that divide their extents.
  Refusal complete(std::span<const Operand> operands);

  /// The bits of some pools, in the order of the operand's memory.
  [[nodiscard]] Order order(Operand operand, std::initializer_list<Group> pools);

  /// Places sums in shared memory in the order in which they are read, swizzled so that the first bits of `written`
  /// fall in different banks too.
  static void stage(std::span<Bit* const> read, std::span<Bit* const> written, int element_bytes);

  [[nodiscard]] u32 excess_of(const Mode& mode) const;

  template <class Arguments>
  void write_walk(Operand operand, const Order& order, kernels::Walk& walk,
                  ArgumentWriter<Arguments>& arguments) const {
    const Storage& storage = pass_.storage(operand);
    arguments.bind(walk.data, storage.location);
    if (storage.table_stride != 0) arguments.bind(walk.table, {storage.location.buffer});
    walk.type = storage.type;
    walk.conjugate = storage.conjugate;
    for (std::size_t i = 0; i < order.size(); ++i)
      walk.bits[i] = {offset_of(*order[i], operand), order[i]->staged, order[i]->coordinates};
  }

  /// Sums that go to workspace have no C.
  template <class Arguments>
  void write_output(const Order& order, kernels::Output& output, ArgumentWriter<Arguments>& arguments) const {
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
    int bits = 0;
    bool is_open = false;  // it takes several boxes, and is no batch of pointers
    int field = -1;        // where its coordinate starts, if the last box passes the edge
  };

  /// The stretch of an operand's memory that the box covers without a gap, and the mode that would lengthen it.
  struct Run {
    double bytes;
    const Mode* next;
  };

  [[nodiscard]] Side& side(const Mode& mode) { return sides_[&mode - pass_.modes.data()]; }
  [[nodiscard]] const Side& side(const Mode& mode) const { return sides_[&mode - pass_.modes.data()]; }
  [[nodiscard]] i64 boxes(const Mode& mode) const { return ((mode.extent - 1) >> side(mode).bits) + 1; }
  [[nodiscard]] Group pool_of(const Mode& mode) const;
  [[nodiscard]] bool may_grow(const Mode& mode) const;
  [[nodiscard]] Run run_of(Operand operand) const;
  [[nodiscard]] i64 offset_of(const Bit& bit, Operand operand) const;
  Refusal lay_out_fields();

  const Contraction& pass_;
  Room room_;  // that is left
  std::vector<Side> sides_;
  std::vector<Bit> bits_;
  u32 guards_ = ~(kernels::nowhere - 1);
};

}  // namespace gemmsmith
