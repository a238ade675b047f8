// The emulated matrix instructions, against the figures of the PTX manual. The same tests run on hardware.
#include "probes/matrices.hpp"

#include <bit>

#include "generator/compile/nvrtc.hpp"
#include "generator/emit/instructions.hpp"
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
  std::vector<double> expected(128);
  for (int m = 0; m < 16; ++m) {
    for (int n = 0; n < 8; ++n) {
      const int lane = m % 8 * 4 + n / 2;
      expected[32 * (m / 8 * 2 + n % 2) + lane] = lane + dot(a, m, b, n);
    }
  }
  const LoadedProbe probe(device(), "matrices.hpp", "MmaProbe");
  const Bytes d = probe.run<MmaProbe>({.a = bytes_from(a_registers), .b = bytes_from(b_registers), .d = Bytes(1024)});
  EXPECT_EQ(values_from<double>(d), expected);
}

/// Of a small integer.
u16 bits_of(Type type, int value) {
  const auto bits = std::bit_cast<u32>(static_cast<float>(value));
  if (type == Type::bf16 || value == 0) return bits >> 16;
  return (bits >> 31 << 15) | ((bits >> 23 & 0xFF) - 127 + 15) << 10 | (bits >> 13 & 0x3FF);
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
  std::vector<u16> elements;
  for (int j = 0; j < outer; ++j) {
    for (int i = 0; i < inner; ++i) elements.push_back(bits_of(type, mn_major ? matrix(i, j) : matrix(j, i)));
  }
  const int row_bytes = swizzle_bytes == 0 ? 16 : swizzle_bytes;
  const int width = row_bytes / 2;
  const int box_bytes = row_bytes * outer;
  Staged staged{bytes_from(elements),
                {2,
                 2,
                 {static_cast<u64>(inner), static_cast<u64>(outer)},
                 {0, u64{2} * inner},
                 {static_cast<u32>(width), static_cast<u32>(outer)},
                 swizzle_bytes},
                {mn_major, shared_offset, ceil_div(inner, width), width, box_bytes}};

  // LBO leads to the next box and SBO to the next 8 rows of this one, but for MN-major without a swizzle.
  u64 leading_bytes = box_bytes;
  u64 stride_bytes = u64{8} * row_bytes;
  if (mn_major && swizzle_bytes == 0) std::swap(leading_bytes, stride_bytes);
  const u64 mode = swizzle_bytes == 128 ? 1 : swizzle_bytes == 64 ? 2 : swizzle_bytes == 32 ? 3 : 0;
  for (int step = 0; step < WgmmaSettings::steps; ++step) {
    const int k = 16 * step;
    const u64 start = shared_offset + (mn_major ? k * row_bytes : k / width * box_bytes + k % width * 2);
    staged.tile.descriptors[step] = start / 16 | leading_bytes / 16 << 16 | stride_bytes / 16 << 32 | mode << 62;
  }
  return staged;
}

template <Type Input, int N>
void check_wgmma(Device& device, const std::string& type) {
  using Kernel = WgmmaProbe<Input, N>;
  const Matrix a(64, 64, 5);
  const Matrix b(N, 64, 6);
  std::vector<float> expected(64L * N);
  for (int m = 0; m < 64; ++m) {
    for (int n = 0; n < N; ++n) {
      const int thread = m / 16 * 32 + m % 8 * 4 + n % 8 / 2;
      expected[128 * (n / 8 * 4 + m % 16 / 8 * 2 + n % 2) + thread] = static_cast<float>(dot(a, m, b, n));
    }
  }
  const LoadedProbe probe(device, "matrices.hpp", type, wgmma_wrapper(Input, Input, N));
  for (const int majors : {0, 1, 2, 3}) {
    for (const auto& [a_swizzle, b_swizzle] : {std::pair{128, 128}, {64, 64}, {32, 32}, {0, 0}, {128, 32}}) {
      const Staged left = stage(a, Input, majors / 2 == 1, a_swizzle, 0);
      const Staged right = stage(b, Input, majors % 2 == 1, b_swizzle, 8192);
      const Bytes d = probe.run<Kernel>({.a = left.data,
                                         .b = right.data,
                                         .d = Bytes(4 * expected.size()),
                                         .maps = {{Buffer::a, left.shape}, {Buffer::b, right.shape}},
                                         .shared_bytes = Kernel::bytes + 8},
                                        {{left.tile, right.tile}});
      EXPECT_TRUE(values_from<float>(d) == expected)
          << "A: MN-major " << left.tile.mn_major << ", swizzle " << a_swizzle << "; B: MN-major "
          << right.tile.mn_major << ", swizzle " << b_swizzle;
    }
  }
}

TEST_P(Instructions, WgmmaReadsEveryLayoutOfWideBf16Tiles) {
  check_wgmma<Type::bf16, 256>(device(), "WgmmaProbe<Type::bf16, 256>");
}

TEST_P(Instructions, WgmmaReadsEveryLayoutOfOddF16Tiles) {
  check_wgmma<Type::f16, 72>(device(), "WgmmaProbe<Type::f16, 72>");
}

// Without a GPU, this is what keeps the hardware half of these tests from going stale.
TEST(Probes, CompileForHopper) {
  if (const std::string why = error_of(nvrtc_version); !why.empty()) GTEST_SKIP() << why;
  const std::pair<const char*, const char*> probes[] = {
      {"threads.hpp", "ExchangeProbe"}, {"threads.hpp", "HandoverProbe"}, {"threads.hpp", "ArithmeticProbe"},
      {"copies.hpp", "CopyProbe"},      {"copies.hpp", "BoxProbe"},       {"copies.hpp", "MulticastProbe"},
      {"matrices.hpp", "MoveProbe"},    {"matrices.hpp", "MmaProbe"},     {"matrices.hpp", "WgmmaProbe<Type::f16, 72>"},
  };
  for (const auto& [header, type] : probes) {
    const bool multiplies = std::string_view(type).starts_with("Wgmma");
    const std::string source = probe_source(header, type, multiplies ? wgmma_wrapper(Type::f16, 72) : "");
    EXPECT_EQ(compile_cubin("probe", source, "sm_90a").resources.warnings, std::vector<std::string>()) << type;
  }
}

}  // namespace
}  // namespace gemmsmith::kernels
