// Every emulated instruction but the matrix ones, against values worked out here. The same tests run on hardware.
#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "probes/copies.hpp"
#include "probes/threads.hpp"
#include "tests/emulator/bench.hpp"

namespace gemmsmith::kernels {
namespace {

TEST_P(Instructions, ShufflesAndBarriersExchangeValues) {
  std::vector<u32> expected;
  for (u32 block = 0; block < 2; ++block) {
    for (u32 thread = 0; thread < 96; ++thread) {
      const u32 warp = thread / 32 * 32;
      for (const u32 source : {warp + (3 * thread + 1) % 32, thread ^ 5, warp + 31 - thread % 32, (thread + 40) % 96}) {
        expected.push_back(20000 + 1000 * block + source);
      }
    }
  }
  const LoadedProbe probe(device(), "threads.hpp", "ExchangeProbe");
  const Bytes d = probe.run<ExchangeProbe>({.d = Bytes(4 * expected.size()), .blocks = 2, .shared_bytes = 384});
  EXPECT_EQ(values_from<u32>(d), expected);
}

TEST_P(Instructions, NamedBarriersOrderSpecialisedWarpgroups) {
  std::vector<int> expected;
  for (int round = 0; round < HandoverProbe::rounds; ++round) {
    for (int thread = 0; thread < 256; ++thread) expected.push_back(1000 * round + thread % 128);
  }
  const LoadedProbe probe(device(), "threads.hpp", "HandoverProbe");
  EXPECT_EQ(values_from<int>(probe.run<HandoverProbe>({.d = Bytes(4 * expected.size()), .shared_bytes = 512})),
            expected);
}

TEST_P(Instructions, BlocksReadTheSharedMemoryOfTheirCluster) {
  constexpr i64 cluster = ClusterProbe::cluster;
  constexpr i64 cluster_bytes = cluster * ClusterProbe::bytes;
  const Bytes a = random_bytes(2 * cluster_bytes, 6);
  Bytes expected;
  for (int block = 0; block < 2 * cluster; ++block) {
    const auto first = a.begin() + block / cluster * cluster_bytes;
    expected.insert(expected.end(), first, first + cluster_bytes);
  }
  const LoadedProbe probe(device(), "threads.hpp", "ClusterProbe");
  EXPECT_EQ(probe.run<ClusterProbe>({.a = a,
                                     .d = Bytes(expected.size()),
                                     .blocks = 2 * cluster,
                                     .cluster = cluster,
                                     .shared_bytes = ClusterProbe::bytes}),
            expected);
}

/// A 16-bit floating-point format, by its definition.
struct Format {
  int fraction_bits;

  [[nodiscard]] u32 infinity() const { return 0x7FFFU >> fraction_bits << fraction_bits; }

  /// Treats infinity as the next power of two.
  [[nodiscard]] double magnitude(u32 bits) const {
    const int exponent = static_cast<int>(bits >> fraction_bits);
    const int bias = (1 << (14 - fraction_bits)) - 1;
    const u32 significand = bits % (1U << fraction_bits) + (exponent > 0 ? 1U << fraction_bits : 0);
    return std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
  }

  /// By a search for the two neighbours.
  [[nodiscard]] u32 nearest(u32 f32_bits) const {
    const double wanted = std::fabs(std::bit_cast<float>(f32_bits));
    if (std::isnan(wanted)) return 0x7FFF;
    u32 below = 0;
    for (u32 step = 0x4000; step > 0; step /= 2) {
      if (below + step < infinity() && magnitude(below + step) <= wanted) below += step;
    }
    const double middle = (magnitude(below) + magnitude(below + 1)) / 2;
    const bool up = wanted > middle || (wanted == middle && below % 2 == 1);
    return (f32_bits >> 31 << 15) + below + (up ? 1 : 0);
  }
};

TEST_P(Instructions, ArithmeticIsExact) {
  constexpr Format f16{10};
  constexpr Format bf16{7};
  constexpr int count = 1 << 16;
  // Each tie of f16, or the float just below or above it; and each tie of bf16, or a random float.
  std::mt19937 random(1);
  std::vector<u32> x(count);
  std::vector<u32> y(count);
  for (u32 i = 0; i < count; ++i) {
    const auto tie = static_cast<float>((f16.magnitude(i & 0x7FFF) + f16.magnitude((i & 0x7FFF) + 1)) / 2);
    x[i] = (i >> 15 << 31 | std::bit_cast<u32>(tie)) + static_cast<u32>(random() % 3) - 1;
    y[i] = random() % 2 == 0 ? i << 16 | 0x8000 : static_cast<u32>(random());
  }
  y[0] = std::bit_cast<u32>(-INFINITY);

  const LoadedProbe probe(device(), "threads.hpp", "ArithmeticProbe");
  const auto d = values_from<std::array<u32, 8>>(
      probe.run<ArithmeticProbe>({.a = bytes_from(x), .b = bytes_from(y), .d = Bytes(32L * count)}, {count}));
  for (u32 i = 0; i < count; ++i) {
    ASSERT_EQ(d[i][0], f16.nearest(x[i]) | f16.nearest(y[i]) << 16) << std::hex << x[i] << ' ' << y[i];
    ASSERT_EQ(d[i][1], bf16.nearest(x[i]) | bf16.nearest(y[i]) << 16) << std::hex << x[i] << ' ' << y[i];
    ASSERT_EQ(d[i][2], u64{x[i]} * y[i] / (u64{1} << 32));
    ASSERT_EQ(d[i][3], i % 32 == 0 ? x[i] : x[i] >> i % 32 | y[i] << (32 - i % 32));
    // Ties go away from zero, and every x is finite or a NaN.
    const bool up = x[i] % 0x2000 >= 0x1000;
    ASSERT_TRUE(std::isnan(std::bit_cast<float>(x[i])) || d[i][5] == (x[i] / 0x2000 + (up ? 1 : 0)) * 0x2000)
        << std::hex << x[i] << " became " << d[i][5];
    // Widening is exact if rounding undoes it and the value is one that the format has.
    const u32 magnitude = i & 0x7FFF;
    ASSERT_EQ(f16.nearest(d[i][4]), magnitude > f16.infinity() ? 0x7FFF : i);
    ASSERT_TRUE(magnitude >= f16.infinity() || std::fabs(std::bit_cast<float>(d[i][4])) == f16.magnitude(magnitude))
        << i;
  }
}

TEST_P(Instructions, AsynchronousCopiesFillWithZeros) {
  const Bytes a = random_bytes(CopyProbe::bytes, 2);
  Bytes expected;
  for (const int size : {16, 8, 4}) {
    for (int thread = 0; thread < 32; ++thread) {
      for (int byte = 0; byte < size; ++byte) expected.push_back(byte < thread % (size + 1) ? a[expected.size()] : 0);
    }
  }
  const LoadedProbe probe(device(), "copies.hpp", "CopyProbe");
  EXPECT_EQ(probe.run<CopyProbe>({.a = a, .d = Bytes(a.size()), .shared_bytes = CopyProbe::bytes}), expected);
}

constexpr auto dense = TensorMapShape{}.steps;

struct BoxCase {
  const char* name;
  TensorMapShape shape;
  std::array<int, 5> at{};
  int shared_offset = 0;
};

/// Shared memory as lines of 128 bytes: line n has its 16-byte words permuted by n modulo 2, 4 or 8.
int place_in_shared(int offset, int swizzle_bytes) {
  const int flip = swizzle_bytes == 0 ? 0 : offset / 128 % (swizzle_bytes / 16);
  return offset / 128 * 128 + (offset % 128 / 16 ^ flip) * 16 + offset % 16;
}

/// Runs one box through the probe, and through a model that moves a byte at a time.
void check_box(const LoadedProbe& probe, const BoxCase& box, bool store) {
  const TensorMapShape& shape = box.shape;
  const int row_bytes = static_cast<int>(shape.box[0]) * shape.element_bytes;
  int rows = 1;
  const auto side_of = [&](int i) { return static_cast<int>(ceil_div(shape.box[i], shape.steps[i])); };
  for (int i = 1; i < shape.rank; ++i) rows *= side_of(i);
  const i64 extent_bytes = static_cast<i64>(shape.extents[0]) * shape.element_bytes;
  const i64 limit_bytes = store ? (extent_bytes + 15) / 16 * 16 : extent_bytes;

  const Bytes tensor = random_bytes(1 << 15, 3);
  const Bytes shared = random_bytes(BoxProbe::bytes, 4);
  Bytes expected = store ? tensor : shared;
  for (int i = 0; i < rows * row_bytes; ++i) {
    i64 address = i64{box.at[0]} * shape.element_bytes + i % row_bytes;
    bool inside = address >= 0 && address < limit_bytes;
    for (int dimension = 1, rest = i / row_bytes; dimension < shape.rank; ++dimension) {
      const int side = side_of(dimension);
      const i64 coordinate = box.at[dimension] + i64{rest % side} * shape.steps[dimension];
      inside = inside && coordinate >= 0 && coordinate < static_cast<i64>(shape.extents[dimension]);
      address += coordinate * static_cast<i64>(shape.stride_bytes[dimension]);
      rest /= side;
    }
    const int pitch = shape.swizzle_bytes == 0 ? row_bytes : shape.swizzle_bytes;
    const int place = place_in_shared(box.shared_offset + i / row_bytes * pitch + i % row_bytes, shape.swizzle_bytes);
    if (!store) expected.at(place) = inside ? tensor.at(address) : 0;
    if (store && inside) expected.at(address) = shared.at(place);
  }

  BoxSettings settings{store, shape.rank, {}, box.shared_offset, rows * row_bytes};
  std::ranges::copy(box.at, settings.at);
  const Bytes d = probe.run<BoxProbe>({.a = tensor,
                                       .b = shared,
                                       .d = store ? tensor : Bytes(shared.size()),
                                       .maps = {{store ? Buffer::d : Buffer::a, shape}},
                                       .shared_bytes = BoxProbe::bytes + 8},
                                      settings);
  EXPECT_EQ(std::ranges::mismatch(d, expected).in1 - d.begin(), std::ssize(d))
      << "the first wrong byte of the " << (store ? "store" : "load") << ": " << box.name;
}

TEST_P(Instructions, TmaMovesBoxes) {
  const BoxCase both_ways[] = {
      {"rank 1, past the end", {4, 1, {52}, {}, {64}}, {8}},
      {"no swizzle, long rows", {2, 2, {200, 40}, {0, 416}, {136, 9}}, {16, 3}, 128},
      {"32-byte swizzle", {2, 2, {64, 40}, {0, 144}, {16, 32}, dense, 32}, {8, 2}},
      {"64-byte swizzle", {1, 2, {128, 40}, {0, 144}, {64, 32}, dense, 64, 64}, {16, 2}},
      {"128-byte swizzle", {8, 2, {32, 40}, {0, 272}, {16, 32}, dense, 128, 256}, {2, 2}, 1024},
      {"starts within a swizzle pattern", {2, 2, {64, 40}, {0, 128}, {64, 11}, dense, 128}, {0, 1}, 384},
      {"rank 3, clipped within a word", {2, 3, {21, 5, 3}, {0, 64, 512}, {32, 4, 2}, dense, 64}, {0, 2, 2}},
      {"rank 4, strides out of order", {4, 4, {8, 3, 4, 5}, {0, 2048, 32, 256}, {8, 2, 3, 4}, dense, 32}, {0, 2, 1, 0}},
      {"rank 5", {2, 5, {8, 3, 3, 3, 3}, {0, 16, 48, 160, 512}, {8, 2, 2, 3, 2}}, {0, 1, 2, 0, 1}},
      {"wholly past the end of a row", {2, 2, {24, 4}, {0, 128}, {16, 4}}, {32, 0}},
      {"wholly past the last row", {2, 2, {24, 4}, {0, 128}, {16, 4}}, {0, 1000}},
  };
  const BoxCase loads_only[] = {
      {"negative coordinates", {2, 2, {20, 6}, {0, 48}, {32, 8}, dense, 64}, {-8, -1}},
      {"element strides, from before the start",
       {2, 3, {64, 9, 7}, {0, 128, 1152}, {64, 12, 7}, {1, 2, 3, 1, 1}, 128},
       {0, -1, 1}},
      {"zero and overlapping strides", {2, 3, {64, 5, 3}, {0, 16, 0}, {64, 4, 3}, dense, 128}, {0, 2, 0}},
  };
  const LoadedProbe probe(device(), "copies.hpp", "BoxProbe");
  for (const BoxCase& box : both_ways) check_box(probe, box, false);
  for (const BoxCase& box : both_ways) check_box(probe, box, true);
  for (const BoxCase& box : loads_only) check_box(probe, box, false);
}

TEST_P(Instructions, TmaGivesAShortSwizzledRowAWholeSpan) {
  const LoadedProbe probe(device(), "copies.hpp", "BoxProbe");
  for (const bool store : {false, true}) {
    check_box(probe, {"32 bytes of 128", {2, 2, {64, 40}, {0, 128}, {16, 24}, dense, 128}}, store);
    check_box(probe, {"48 bytes of 64", {2, 2, {64, 40}, {0, 128}, {24, 24}, dense, 64}}, store);
  }
}

TEST_P(Instructions, TmaRoundsToTf32) {
  struct Case {
    const char* name;
    u32 bits;
    u32 rounded;
  };
  constexpr u32 any_nan = 0x7FFFFFFF;
  const Case cases[] = {
      {"below a tie", 0x3F802FFF, 0x3F802000},
      {"above a tie", 0x3F801001, 0x3F802000},
      {"a tie above an even number", 0x3F801000, 0x3F800000},
      {"a tie above an odd number", 0x3F803000, 0x3F804000},
      {"a negative tie beyond an even number", 0xBF801000, 0xBF800000},
      {"a negative tie beyond an odd number", 0xBF803000, 0xBF804000},
      {"a carry into the exponent", 0x3FFFFFFF, 0x40000000},
      {"a subnormal", 0x00005001, 0x00006000},
      {"the largest f32", 0x7F7FFFFF, 0x7F800000},
      {"an infinity", 0xFF800000, 0xFF800000},
      {"a NaN with only its lowest bit", 0x7F800001, any_nan},
      {"a NaN with all bits", 0xFFFFFFFF, any_nan},
  };
  constexpr u32 count = std::size(cases);
  std::vector<u32> a;
  for (const Case& each : cases) a.push_back(each.bits);
  const TensorMapShape shape{.element_bytes = 4, .rank = 1, .extents = {count}, .box = {count}, .rounds_to_tf32 = true};
  const LoadedProbe probe(device(), "copies.hpp", "BoxProbe");
  const auto d = values_from<u32>(probe.run<BoxProbe>({.a = bytes_from(a),
                                                       .b = Bytes(BoxProbe::bytes),
                                                       .d = Bytes(BoxProbe::bytes),
                                                       .maps = {{Buffer::a, shape}},
                                                       .shared_bytes = BoxProbe::bytes + 8},
                                                      {.rank = 1, .box_bytes = 4 * count}));
  for (u32 i = 0; i < count; ++i) {
    EXPECT_EQ(std::isnan(std::bit_cast<float>(d[i])) ? any_nan : d[i], cases[i].rounded)
        << std::hex << cases[i].name << ": " << a[i] << " became " << d[i] << ", not " << cases[i].rounded;
  }
}

TEST_P(Instructions, MulticastAndRemoteArrivalsDriveARing) {
  constexpr i64 rounds = MulticastProbe::rounds;
  constexpr i64 row_bytes = MulticastProbe::row_bytes;
  constexpr int blocks = 4;
  const Bytes a = random_bytes(blocks * rounds * row_bytes, 5);
  Bytes expected;
  for (int block = 0; block < blocks; ++block) {
    for (int round = 0; round < rounds; ++round) {
      for (const int loader : {block & ~1, block | 1}) {
        const auto row = a.begin() + (rounds * loader + round) * row_bytes;
        expected.insert(expected.end(), row, row + row_bytes);
      }
    }
  }
  const LoadedProbe probe(device(), "copies.hpp", "MulticastProbe");
  const TensorMapShape rows{1, 2, {row_bytes, blocks * rounds}, {0, row_bytes}, {row_bytes, 1}};
  EXPECT_EQ(probe.run<MulticastProbe>({.a = a,
                                       .d = Bytes(expected.size()),
                                       .maps = {{Buffer::a, rows}},
                                       .blocks = blocks,
                                       .cluster = 2,
                                       .shared_bytes = 2 * row_bytes + 16}),
            expected);
}

TEST_P(Instructions, EncodingEnforcesTheLimitsOfTensorMaps) {
  const DeviceScope scope(device());
  const std::shared_ptr<char> memory(static_cast<char*>(device().allocate(256)),
                                     [this](char* address) { device().deallocate(address); });
  const auto accepted = [&](const TensorMapShape& shape, int offset = 0) {
    TensorMap map{};
    return error_of([&] { device().encode_tensor_map(shape, memory.get() + offset, map); }).empty();
  };
  constexpr u64 max_extent = u64{1} << 32;
  constexpr u64 stride_limit = u64{1} << 40;
  EXPECT_TRUE(accepted({2, 2, {3, max_extent}, {0, 16}, {64, 256}, dense, 128}, 16));
  EXPECT_TRUE(accepted({2, 2, {3, 2}, {0, stride_limit - 16}, {256, 1}}));
  EXPECT_FALSE(accepted({2, 2, {8, 8}, {0, 16}, {8, 8}}, 8));
  EXPECT_FALSE(accepted({2, 2, {8, 0}, {0, 16}, {8, 8}}));
  EXPECT_FALSE(accepted({2, 2, {8, max_extent + 1}, {0, 16}, {8, 8}}));
  EXPECT_FALSE(accepted({2, 2, {8, 8}, {0, 24}, {8, 8}}));
  EXPECT_FALSE(accepted({2, 2, {8, 8}, {0, stride_limit}, {8, 8}}));
  EXPECT_FALSE(accepted({2, 2, {8, 8}, {0, 16}, {8, 0}}));
  EXPECT_FALSE(accepted({2, 2, {8, 8}, {0, 16}, {8, 257}}));
  EXPECT_FALSE(accepted({2, 2, {8, 8}, {0, 16}, {12, 8}}));
  EXPECT_FALSE(accepted({2, 2, {8, 8}, {0, 16}, {40, 8}, dense, 64}));
  EXPECT_FALSE(accepted({2, 2, {8, 8}, {0, 16}, {8, 9}, {1, 9, 1, 1, 1}}));
  EXPECT_FALSE(accepted({2, 0, {8}, {}, {8}}));
}

}  // namespace
}  // namespace gemmsmith::kernels
