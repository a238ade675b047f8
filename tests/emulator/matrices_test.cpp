// The emulated matrix instructions, against the figures of the PTX manual. The same tests run on hardware.
#include "probes/matrices.hpp"

#include <bit>

#include "generator/compile/nvrtc.hpp"
#include "generator/emit/instructions.hpp"
#include "generator/model/types.hpp"
#include "tests/emulator/bench.hpp"

namespace gemmsmith::kernels {
namespace {

/// Small integers, so that every sum is exact.
class Matrix {
 public:
  Matrix(int rows, int columns, u32 seed) : rows(rows), columns(columns) {
    for (const u8 byte : random_bytes(static_cast<std::size_t>(rows) * columns, seed)) values_.push_back(byte % 15 - 7);
  }

  int operator()(int row, int column) const { return values_.at(row * columns + column); }

  int rows;
  int columns;

 private:
  std::vector<int> values_;
};

/// Both have K along their columns.
int dot(const Matrix& a, int m, const Matrix& b, int n) {
  int sum = 0;
  for (int k = 0; k < a.columns; ++k) sum += a(m, k) * b(n, k);
  return sum;
}

void check_move(const LoadedProbe& probe, const MoveSettings& move) {
  const auto shared = values_from<u16>(random_bytes(MoveProbe::bytes, 1));
  const auto registers = values_from<u16>(random_bytes(MoveProbe::bytes, 2));
  std::vector<u16> expected = move.store ? shared : registers;
  // Read across the lanes, register i holds matrix i row by row, or column by column if it is transposed.
  for (int matrix = 0; matrix < move.count; ++matrix) {
    for (int i = 0; i < 64; ++i) {
      const int row = move.transposed ? i % 8 : i / 8;
      const int column = move.transposed ? i / 8 : i % 8;
      const int in_shared = 5 * (8 * matrix + row) % 32 * 8 + column;
      const int in_registers = i / 2 * 8 + 2 * matrix + i % 2;
      if (move.store) expected[in_shared] = registers[in_registers];
      if (!move.store) expected[in_registers] = shared[in_shared];
    }
  }
  const ProbeRun run{.a = bytes_from(shared),
                     .b = bytes_from(registers),
                     .d = Bytes(MoveProbe::bytes),
                     .shared_bytes = MoveProbe::bytes};
  EXPECT_EQ(values_from<u16>(probe.run<MoveProbe>(run, move)), expected)
      << "store " << move.store << ", transposed " << move.transposed << ", count " << move.count;
}

TEST_P(Instructions, MatricesMoveBetweenRegistersAndSharedMemory) {
  const LoadedProbe probe(device(), "matrices.hpp", "MoveProbe");
  for (const bool store : {false, true}) {
    for (const bool transposed : {false, true}) {
      for (const int count : {2, 4}) check_move(probe, {store, transposed, count});
    }
  }
}

/// The registers of a 16 x 8 result, each across the lanes, if they started at the lane's number.
std::vector<double> sums_of_warp(const Matrix& a, const Matrix& b) {
  std::vector<double> sums(128);
  for (int m = 0; m < 16; ++m) {
    for (int n = 0; n < 8; ++n) {
      const int lane = m % 8 * 4 + n / 2;
      sums[32 * (m / 8 * 2 + n % 2) + lane] = lane + dot(a, m, b, n);
    }
  }
  return sums;
}

TEST_P(Instructions, MmaMultipliesDoubles) {
  const Matrix a(16, 8, 3);
  const Matrix b(8, 8, 4);
  // Each register holds a quarter of A, or half of B, as 8 rows of 4 across the lanes.
  const auto append = [](std::vector<double>& registers, const Matrix& matrix, int row, int k) {
    for (int lane = 0; lane < 32; ++lane) registers.push_back(matrix(row + lane / 4, k + lane % 4));
  };
  std::vector<double> a_registers;
  std::vector<double> b_registers;
  for (const int k : {0, 4}) {
    append(a_registers, a, 0, k);
    append(a_registers, a, 8, k);
    append(b_registers, b, 0, k);
  }
  const LoadedProbe probe(device(), "matrices.hpp", "MmaProbe");
  const Bytes d = probe.run<MmaProbe>({.a = bytes_from(a_registers), .b = bytes_from(b_registers), .d = Bytes(1024)});
  EXPECT_EQ(values_from<double>(d), sums_of_warp(a, b));
}

/// Appends a small integer as a factor. Tensor cores ignore the low bits of an f32, so those are all set.
void append_factor(Bytes& bytes, Type type, int value) {
  const auto wide = std::bit_cast<u32>(static_cast<float>(value));
  const auto narrowed = [&](int exponent_bits, int fraction_bits) -> u32 {
    if (value == 0) return 0;
    const u32 exponent = (wide >> 23 & 0xFF) - 128 + (1U << (exponent_bits - 1));
    return (wide >> 31 << exponent_bits | exponent) << fraction_bits | (wide & 0x7FFFFF) >> (23 - fraction_bits);
  };
  const u32 bits = type == Type::f32    ? wide | 0x1FFF
                   : type == Type::bf16 ? narrowed(8, 7)
                   : type == Type::f16  ? narrowed(5, 10)
                   : type == Type::e4m3 ? narrowed(4, 3)
                   : type == Type::e5m2 ? narrowed(5, 2)
                                        : static_cast<u32>(value);
  for (int i = 0; i < bytes_of(type); ++i) bytes.push_back(static_cast<u8>(bits >> 8 * i));
}

/// Appends one register of a warp: 8 rows from `row` on, by 16 bytes of K from `first_byte` on.
void append_register(Bytes& registers, const Matrix& matrix, Type type, int row, int first_byte) {
  for (int byte = 0; byte < 128; byte += bytes_of(type)) {
    append_factor(registers, type, matrix(row + byte / 16, (first_byte + byte % 16) / bytes_of(type)));
  }
}

/// What the products of factors of the given type added up to.
std::vector<double> sums_from(const Bytes& bytes, Type type) {
  std::vector<double> sums;
  for (const int bits : values_from<int>(bytes)) {
    sums.push_back(type == Type::i8 ? static_cast<double>(bits) : std::bit_cast<float>(bits));
  }
  return sums;
}

TEST_P(Instructions, MmaMultipliesPackedFactors) {
  const LoadedProbe probe(device(), "matrices.hpp", "PackedMmaProbe");
  for (const PackedMmaSettings types : {PackedMmaSettings{Type::f16, Type::f16},
                                        {Type::bf16, Type::bf16},
                                        {Type::f32, Type::f32},
                                        {Type::i8, Type::i8},
                                        {Type::e4m3, Type::e5m2},
                                        {Type::e5m2, Type::e4m3}}) {
    const Matrix a(16, 32 / bytes_of(types.a), 7);
    const Matrix b(8, 32 / bytes_of(types.b), 8);
    ProbeRun run{.d = Bytes(512)};
    for (const int first_byte : {0, 16}) {
      append_register(run.a, a, types.a, 0, first_byte);
      append_register(run.a, a, types.a, 8, first_byte);
      append_register(run.b, b, types.b, 0, first_byte);
    }
    EXPECT_EQ(sums_from(probe.run<PackedMmaProbe>(run, types), types.a), sums_of_warp(a, b))
        << name_of(types.a) << " by " << name_of(types.b);
  }
}

/// An operand in global memory, the boxes that bring it to shared memory, and the descriptors that read it there.
struct Staged {
  Bytes data;
  TensorMapShape shape;
  WgmmaSettings::Tile tile;
};

Staged stage(const Matrix& matrix, Type type, bool mn_major, int swizzle_bytes, int shared_offset) {
  const int inner = mn_major ? matrix.rows : matrix.columns;
  const int outer = mn_major ? matrix.columns : matrix.rows;
  const int element_bytes = bytes_of(type);
  Bytes elements;
  for (int j = 0; j < outer; ++j) {
    for (int i = 0; i < inner; ++i) append_factor(elements, type, mn_major ? matrix(i, j) : matrix(j, i));
  }
  const int row_bytes = swizzle_bytes == 0 ? 16 : swizzle_bytes;
  const int width = row_bytes / element_bytes;
  const int box_bytes = row_bytes * outer;
  Staged staged{elements,
                {.element_bytes = element_bytes,
                 .rank = 2,
                 .extents = {static_cast<u64>(inner), static_cast<u64>(outer)},
                 .stride_bytes = {0, static_cast<u64>(element_bytes) * inner},
                 .box = {static_cast<u32>(width), static_cast<u32>(outer)},
                 .swizzle_bytes = swizzle_bytes},
                {mn_major, shared_offset, ceil_div(inner, width), width, box_bytes}};

  // LBO leads to the next box and SBO to the next 8 rows of this one, but for MN-major without a swizzle.
  u64 leading_bytes = box_bytes;
  u64 stride_bytes = u64{8} * row_bytes;
  if (mn_major && swizzle_bytes == 0) std::swap(leading_bytes, stride_bytes);
  const u64 mode = swizzle_bytes == 128 ? 1 : swizzle_bytes == 64 ? 2 : swizzle_bytes == 32 ? 3 : 0;
  for (int step = 0; step < WgmmaSettings::steps; ++step) {
    const int k = 32 / element_bytes * step;
    const u64 start = shared_offset + (mn_major ? k * row_bytes : k / width * box_bytes + k % width * element_bytes);
    staged.tile.descriptors[step] = start / 16 | leading_bytes / 16 << 16 | stride_bytes / 16 << 32 | mode << 62;
  }
  return staged;
}

/// The registers of a warpgroup's result, each across the threads.
std::vector<double> sums_of_warpgroup(const Matrix& a, const Matrix& b, int sign) {
  std::vector<double> sums(64L * b.rows);
  for (int m = 0; m < 64; ++m) {
    for (int n = 0; n < b.rows; ++n) {
      const int thread = m / 16 * 32 + m % 8 * 4 + n % 8 / 2;
      sums[128 * (n / 8 * 4 + m % 16 / 8 * 2 + n % 2) + thread] = sign * dot(a, m, b, n);
    }
  }
  return sums;
}

/// Each warp has 16 rows, in the registers of an mma.
Bytes registers_of_warpgroup(const Matrix& a, Type type) {
  Bytes registers;
  for (int i = 0; i < 4 * WgmmaSettings::steps; ++i) {
    for (int warp = 0; warp < 4; ++warp) append_register(registers, a, type, 16 * warp + i % 2 * 8, i / 2 * 16);
  }
  return registers;
}

std::string wgmma_probe_name(Type a, Type b, int n) {
  return "WgmmaProbe<Type::" + std::string(name_of(a)) + ", Type::" + std::string(name_of(b)) + ", " +
         std::to_string(n) + ">";
}

void check_wgmma(Device& device, Type type_a, Type type_b, int n,
                 std::initializer_list<FormOfA> forms = {FormOfA::plain}) {
  using Kernel = WgmmaProbe<Type::f16, Type::f16, 8>;  // all are launched alike
  const Matrix a(64, 128 / bytes_of(type_a), 5);
  const Matrix b(n, 128 / bytes_of(type_b), 6);
  const LoadedProbe probe(device, "matrices.hpp", wgmma_probe_name(type_a, type_b, n),
                          wgmma_wrapper(type_a, type_b, n));
  for (const FormOfA form : forms) {
    const std::vector<double> expected = sums_of_warpgroup(a, b, form == FormOfA::negated ? -1 : 1);
    Bytes registers = form == FormOfA::in_registers ? registers_of_warpgroup(a, type_a) : Bytes();
    registers.resize(4 * expected.size());
    for (int majors = 0; majors < (bytes_of(type_a) == 2 ? 4 : 1); ++majors) {
      for (const auto& [a_swizzle, b_swizzle] : {std::pair{128, 128}, {64, 64}, {32, 32}, {0, 0}, {128, 32}}) {
        const Staged left = stage(a, type_a, majors / 2 == 1, a_swizzle, 0);
        const Staged right = stage(b, type_b, majors % 2 == 1, b_swizzle, 8192);
        const Bytes d = probe.run<Kernel>({.a = left.data,
                                           .b = right.data,
                                           .d = registers,
                                           .maps = {{Buffer::a, left.shape}, {Buffer::b, right.shape}},
                                           .shared_bytes = Kernel::bytes + 8},
                                          {{left.tile, right.tile}, form});
        EXPECT_EQ(sums_from(d, type_a), expected)
            << "A: form " << static_cast<int>(form) << ", MN-major " << left.tile.mn_major << ", swizzle " << a_swizzle
            << "; B: MN-major " << right.tile.mn_major << ", swizzle " << b_swizzle;
      }
    }
  }
}

TEST_P(Instructions, WgmmaReadsEveryLayoutOfWideBf16Tiles) { check_wgmma(device(), Type::bf16, Type::bf16, 256); }

TEST_P(Instructions, WgmmaReadsEveryLayoutOfOddF16Tiles) { check_wgmma(device(), Type::f16, Type::f16, 72); }

TEST_P(Instructions, WgmmaTakesTf32NegatedAndFromRegisters) {
  check_wgmma(device(), Type::f32, Type::f32, 40, {FormOfA::plain, FormOfA::negated, FormOfA::in_registers});
}

TEST_P(Instructions, WgmmaMultipliesMixedFp8) { check_wgmma(device(), Type::e4m3, Type::e5m2, 24); }

TEST_P(Instructions, WgmmaMultipliesIntegers) { check_wgmma(device(), Type::i8, Type::i8, 48); }

// Without a GPU, this is what keeps the hardware half of these tests from going stale.
TEST(Probes, CompileForHopper) {
  if (const std::string why = error_of(nvrtc_version); !why.empty()) GTEST_SKIP() << why;
  const auto check = [](const char* header, const std::string& type, const std::string& wrappers = "") {
    const std::string source = probe_source(header, type, wrappers);
    EXPECT_EQ(compile_cubin("probe", source, "sm_90a").resources.warnings, std::vector<std::string>()) << type;
  };
  for (const char* type : {"ExchangeProbe", "HandoverProbe", "ClusterProbe", "ArithmeticProbe"}) {
    check("threads.hpp", type);
  }
  for (const char* type : {"CopyProbe", "BoxProbe", "MulticastProbe"}) check("copies.hpp", type);
  for (const char* type : {"MoveProbe", "MmaProbe", "PackedMmaProbe"}) check("matrices.hpp", type);
  for (const Type type : {Type::f16, Type::f32, Type::i8}) {
    check("matrices.hpp", wgmma_probe_name(type, type, 48), wgmma_wrapper(type, type, 48));
  }
}

}  // namespace
}  // namespace gemmsmith::kernels
