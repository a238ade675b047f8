// Every two operations together, since one may break what the other's part of a kernel counts on.
#include <fmt/format.h>

#include <map>

#include "tests/kernels/on_a_device.hpp"

namespace gemmsmith {
namespace {

/// What an operation adds to `mk,nk->mn`. Two that have a key in common do not go together.
struct Addition {
  std::string name;
  std::map<std::string, std::string> keys;
  std::string a, b, d;  // indices
  std::string sizes;
};

const std::vector<Addition> additions{
    {"RaggedRows", {{"ragged", "{index: m, groups: g, ends: [3, 3, 70]}"}}, "", "g"},
    {"RaggedSum", {{"ragged", "{index: k, groups: g, ends: [3, 3, 9, 261]}"}}, "", "", "g"},
    {"GatheredA", {{"gather", "{a: {index: m, extent: 9}}"}}},
    {"GatheredB", {{"gather", "{b: {index: n, extent: 9}}"}}},
    {"GatheredSum", {{"gather", "{a: {index: k, extent: 9}}"}}},
    {"Scales", {{"block_scales", "{b: {n: 1, k: 128}}"}}},
    {"Packed", {{"types", "{a: bf16, b: packed_i4}"}}},
    {"Gate", {{"gate", "u"}}, "", "u"},
    {"Triangle", {{"triangle", "lower"}}},
    {"Window", {{"windows", "{b: [{position: n, tap: r, padding: 1}]}"}}, "r", "", "", ", r: 2"},
    {"Epilogue", {{"tensors", "{v: mn}"}}},
};

struct Pair {
  std::string name;
  std::string keys;
};

std::ostream& operator<<(std::ostream& stream, const Pair& pair) { return stream << pair.name; }

/// None where the two make no valid problem.
std::optional<Pair> pair_of(const Addition& x, const Addition& y) {
  std::map<std::string, std::string> keys = x.keys;
  keys.insert(y.keys.begin(), y.keys.end());
  if (keys.size() < x.keys.size() + y.keys.size() || (x.name == "GatheredB" && y.name == "Window")) return std::nullopt;
  if (keys.contains("tensors")) keys["epilogue"] = keys.contains("gate") ? "'d = acc[0] - acc[1] + v'" : "d = acc + v";
  std::string text = fmt::format("contraction: '{}mk,{}nk->{}mn', sizes: {{m: 72, n: 72, k: 272{}}}", x.a + y.a,
                                 x.b + y.b, x.d + y.d, x.sizes + y.sizes);
  for (const auto& [key, value] : keys) text += fmt::format(", {}: {}", key, value);
  return Pair{x.name + "_" + y.name, text};
}

std::vector<Pair> all_pairs() {
  std::vector<Pair> pairs;
  for (auto x = additions.begin(); x != additions.end(); ++x) {
    for (auto y = x + 1; y != additions.end(); ++y) {
      if (const std::optional<Pair> pair = pair_of(*x, *y)) pairs.push_back(*pair);
    }
  }
  return pairs;
}

class TwoOperations : public OnADevice, public testing::WithParamInterface<std::tuple<std::string, Pair>> {
  void SetUp() override { open(std::get<0>(GetParam()), false); }
};

TEST_P(TwoOperations, AreRightOnTheBestTiledKernelOrElseThePlainOne) {
  const std::string& keys = std::get<1>(GetParam()).keys;
  const std::vector<std::string> tiled = candidates_of(keys, true);
  expect_right(keys, tiled.empty() ? "plain" : tiled[0]);
}

INSTANTIATE_TEST_SUITE_P(On, TwoOperations, testing::Combine(devices, testing::ValuesIn(all_pairs())),
                         [](const auto& info) { return std::get<0>(info.param) + "_" + std::get<1>(info.param).name; });

}  // namespace
}  // namespace gemmsmith
