// All that a tiled kernel knows when it is compiled. The generator works it out once, for kernel and launcher alike.
#pragma once

#include "../planes.hpp"
#include "../space.hpp"

namespace gemmsmith::kernels {

/// A tile in shared memory. Elements are adjacent `along` one direction, in lines of 16 to 128 bytes:
///
///                  along ->
///     across | line 0 | line 8  | line 16 |      All the lines of one column come first, then those of the next.
///        |   | line 1 | line 9  | line 17 |      Within each 128 bytes, 16-byte words are swizzled by the next
///        v   |  ...   |  ...    |  ...    |      address bits, so that eight lines across touch all banks.
///
/// This is what TMA writes and wgmma reads. Threads that gather or store use the same layout.
/// C and D may also have lines of other lengths, such as 48 or 144 bytes, which spread over the banks unswizzled.
struct TileLayout {
  Box along;
  Box across;
  int element_bytes;
  int line_bytes;

  [[nodiscard]] GS_CONSTEXPR bool swizzled() const { return line_bytes == 32 || line_bytes == 64 || line_bytes == 128; }
  [[nodiscard]] GS_CONSTEXPR int column_bytes() const { return across.size() * line_bytes; }
  [[nodiscard]] GS_CONSTEXPR int bytes() const { return along.size() * across.size() * element_bytes; }

  /// Of an element in a swizzled tile, for the generator. Kernels have layout.hpp.
  [[nodiscard]] GS_CONSTEXPR int offset(int place_along, int place_across) const {
    const int bytes = place_along * element_bytes;
    const int unswizzled = bytes / line_bytes * column_bytes() + place_across * line_bytes + bytes % line_bytes;
    return unswizzled ^ (unswizzled >> 3 & (line_bytes - 16));
  }
};

/// How a tile moves between global and shared memory.
enum class Path : int {
  tma,      // TMA
  vectors,  // threads, in aligned runs of `vector` elements
  shifted,  // threads, in runs of 16 bytes at any alignment

  // For operands after D that have no tile.
  rows,     // a value for each row of the accumulators, for the epilogue
  columns,  // or for each column
  blocks,   // scales or zeros, which come with each stage
  none,     // indices, and what another pass uses
};

/// A tile as one or more boxes of a tensor map, which follow each other in shared memory.
struct TmaBoxes {
  /// Steps from box to box along one dimension.
  struct Loop {
    int dimension;
    int count;
    int step;
  };
  /// Stands for all axes of side 1, however many: its coordinate is their summed offset.
  static constexpr int rest = -1;
  /// TMA clips only at a dimension's fixed end, so a ragged one has the extent `horizon`, and a group is addressed as
  /// its last rows. `rest` then adds the group's end, and the dimension `rewind` takes `horizon` rows off again, by an
  /// address that wraps round. Moving the map's base instead would fault: it has to be mapped.
  static constexpr int rewind = -2;
  static constexpr int horizon = 1 << 30;
  /// Of a block's own boxes: the compiler would keep the coordinates of more in as many registers.
  static constexpr int most_unrolled = 8;

  int rank;
  int axes[5];
  int loop_count;
  Loop loops[8];
  int sharers;  // blocks of the cluster that need this tile: each loads its part of the boxes for all

  [[nodiscard]] GS_CONSTEXPR int boxes_below(int loop) const {
    int product = 1;
    for (int i = 0; i < loop; ++i) product *= loops[i].count;
    return product;
  }
  [[nodiscard]] GS_CONSTEXPR int count() const { return boxes_below(loop_count); }
};

/// What a problem's structure says of the axes. Those that it lacks are -1.
struct StructureSpec {
  int gate = -1;  // the last axis of N
  int ragged = -1, groups = -1;
  int row = -1, column = -1;  // of a lower triangle
  bool hermitian = false;
  Windows windows = {};
};

/// What an input has besides its strides: the numbers of operands after D, or 0.
struct InputSpec {
  int scales = 0, zeros = 0, indices = 0;
  int gathered = -1;  // the axis
};

/// Of scales or zeros on `Path::blocks`. A stage has `depth` runs of `length` values.
struct BlockSpec {
  u8 bits[max_modes];  // a block has 2^bits coordinates on each axis
  int length;          // the rows of their input's tile, or 1 if those all lie in one block
  int depth;           // the blocks that a step of the sum crosses
};

struct OperandSpec {
  Type type;
  TileLayout layout;
  u32 axes;         // along which it varies
  u32 linear_axes;  // whose modes continue each other in this operand
  u32 table_axes;   // the one, if any, along which it is a batch of pointers; its side is 1
  Path path;
  int vector;  // threads: elements in a run
  Box walk;    // threads: the tile in the order of global memory
  TmaBoxes boxes;
  bool resident;  // every lap of the ring needs the same tiles, so only the first loads them
  bool conjugate;
  bool rounds_to_tf32;  // on its way to shared memory
  int offset_bytes;     // from C on: within a stage, a buffer or else a consumer's memory
  int map;              // after D: its number among those that TMA moves
  BlockSpec blocks;

  /// Whether threads load it by asynchronous copies, which pass through no register.
  [[nodiscard]] GS_CONSTEXPR bool is_copied() const {
    return path == Path::vectors && vector * layout.element_bytes >= 4 && !rounds_to_tf32;
  }
};

/// Byte offsets in shared memory.
struct SharedPlan {
  int stage_bytes;  // stages come first, each with A's tile, B's and any scales
  int b_offset;     // within a stage
  int staging;      // the epilogue's buffers, storer after storer
  int buffer_bytes;
  int storer_bytes;
  int barriers;
  int total_bytes;
};

/// A matrix instruction of an AMD GPU, whose result is 16 x 16.
struct MatrixInstruction {
  int k = 0;
  int factors = 0;                // that a lane brings of each operand
  bool interleaves_sums = false;  // groups of 16 lanes take the result's rows in turn, not in runs

  /// Elements of K that a lane loads together.
  [[nodiscard]] GS_CONSTEXPR int run(Type type) const { return max_of(factors, 16 / bytes_of(type)); }
};

/// A kernel's parts inherit it from their `Config`: NVRTC would keep each copy of it in the code object.
struct TiledSpec {
  Space space;
  Box rows;                             // of the accumulators: the sides of M, then of the batch
  Box columns;                          // of one subtile of them: the sides of N, the last divided by `subtiles`
  OperandSpec operands[operand_count];  // for C and D, one subtile
  Planes planes;                        // of A and B: if there are several, they are the last axis of K
  int stages;
  int producers;         // warpgroups that only load
  int consumers;         // groups of warps that each multiply and store a tile of their own
  int warps_m, warps_n;  // of a consumer
  int cluster_m, cluster_n, cluster_k;
  bool streams;          // stream-K
  int subtiles;          // in which a tile leaves
  int buffers;           // for subtiles, for each storer
  int blocks_per_sm;     // with producers, 2 only leaves room for the next kernel to start beside this one
  bool moves_registers;  // producers hand their spare registers to the consumers
  bool adds_c;           // false if the sums go to workspace
  bool stages_matrices;  // the sums reach their buffer by stmatrix
  SharedPlan shared;
  Fusion fusion;
  Type value_type;  // of the epilogue

  int extras = 0, extra_maps = 0;  // operands after D, and those of them that TMA moves
  bool rolls_subtiles = false;     // the epilogue is too long to compile for each
  int promoted_k = 0;              // terms that are summed apart, if fewer than 128 bytes of them
  int lead = 0;                    // steps: see specialised_warps.hpp
  bool guarded = false;
  StructureSpec structure;
  InputSpec inputs[2];

  int warp_threads = 32;
  bool prefetches = false;  // through registers, for want of asynchronous copies
  MatrixInstruction instruction;

  [[nodiscard]] GS_CONSTEXPR int consumer_threads() const { return warp_threads * warps_m * warps_n; }
  [[nodiscard]] GS_CONSTEXPR int threads() const { return 128 * producers + consumers * consumer_threads(); }
  [[nodiscard]] GS_CONSTEXPR int cluster() const { return cluster_m * cluster_n * cluster_k; }
  [[nodiscard]] GS_CONSTEXPR int tile_k() const { return space.size(Group::k) / planes.count(); }

  /// Groups of warps that have an epilogue of their own: the consumers, or with a lead the two halves of the one.
  [[nodiscard]] GS_CONSTEXPR int storers() const { return lead > 0 ? 2 : consumers; }
  [[nodiscard]] GS_CONSTEXPR int storer_threads() const { return consumer_threads() * consumers / storers(); }
  [[nodiscard]] GS_CONSTEXPR Box stored_rows() const {
    Box box = rows;
    if (lead > 0) box.spans[box.rank - 1].side /= 2;
    return box;
  }

  [[nodiscard]] GS_CONSTEXPR int gates() const { return structure.gate < 0 ? 1 : 2; }
  [[nodiscard]] GS_CONSTEXPR u32 gate_mask() const { return structure.gate < 0 ? 0 : 1U << structure.gate; }
  /// Of the squares of whole tiles that a triangle is cut into.
  [[nodiscard]] GS_CONSTEXPR int square_side() const {
    return max_of(space.axes[structure.row].side, space.axes[structure.column].side);
  }

  /// Of an operand on `Path::rows` or `Path::columns`.
  [[nodiscard]] GS_CONSTEXPR int length_of(Path path) const {
    return path == Path::rows ? stored_rows().size() : columns.size() * subtiles;
  }

  [[nodiscard]] GS_CONSTEXPR bool has_blocks() const {
    return inputs[0].scales + inputs[0].zeros + inputs[1].scales > 0;
  }
  [[nodiscard]] GS_CONSTEXPR bool is_indexed() const { return inputs[0].indices + inputs[1].indices > 0; }
  [[nodiscard]] GS_CONSTEXPR bool decodes() const { return is_packed(operands[operand_a].type); }

  /// Whether the tensor cores' sums join the totals every so often: they would lose too many bits if they were carried
  /// through all of K, or they have scales.
  [[nodiscard]] GS_CONSTEXPR bool promotes() const {
    return is_fp8(operands[operand_a].type) || planes.levels > 1 || (has_blocks() && !decodes());
  }

  /// Whether K is the direction in which the operand's elements are adjacent.
  [[nodiscard]] GS_CONSTEXPR bool k_major(Operand operand) const {
    return space.axes[operands[operand].layout.along.spans[0].axis].group == Group::k;
  }

  /// Whether wgmma must take A from registers.
  [[nodiscard]] GS_CONSTEXPR bool transposes_in_registers() const {
    return operands[operand_a].rounds_to_tf32 && !k_major(operand_a);
  }

  [[nodiscard]] GS_CONSTEXPR bool gathers() const {
    return operands[operand_a].path != Path::tma || operands[operand_b].path != Path::tma;
  }

  /// Whether a producer's gathers are all asynchronous copies, which it need not wait for: those of wide elements, and
  /// of whole rows through indices.
  [[nodiscard]] GS_CONSTEXPR bool only_copies() const {
    const OperandSpec& a = operands[operand_a];
    const OperandSpec& b = operands[operand_b];
    if (!is_indexed()) return a.layout.element_bytes >= 4 && !a.rounds_to_tf32;
    return (a.path == Path::tma || a.is_copied()) && (b.path == Path::tma || b.is_copied());
  }

  // Registers of a thread: at launch, and after producers have handed their spare ones to the consumers.
  [[nodiscard]] GS_CONSTEXPR int launch_registers() const {
    return min_of(65536 / blocks_per_sm / threads() / 8 * 8, 248);
  }
  [[nodiscard]] GS_CONSTEXPR int producer_registers() const {
    if (gathers()) return only_copies() ? min_of(launch_registers(), 72) : launch_registers();
    return consumers * consumer_threads() > 256 || (streams && space.rank > 4) || structure.ragged >= 0 || has_blocks()
               ? 56
               : 40;
  }
  [[nodiscard]] GS_CONSTEXPR int consumer_registers() const {
    const int spare = (launch_registers() - producer_registers()) * 128 * producers / (consumers * consumer_threads());
    return min_of(launch_registers() + spare / 8 * 8, 248);
  }
};

}  // namespace gemmsmith::kernels
