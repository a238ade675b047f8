// A zero pad joins a free index f and a summed one s of an input. The input is zero unless
//
//     start <= f * stride of f + s * stride of s < extent of f * stride of f + (extent of s - 1) * stride of s - end
//
// and is otherwise read `start` elements early. That is a window over an array whose stride divides all three numbers.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "client/spec/notation.hpp"
#include "client/spec/tensile/problem_type.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client::tensile {
namespace {

i64 given_or(i64 value, const std::vector<i64>& given, std::size_t place, const std::string& key, int line) {
  if (value == unset && place < given.size()) value = given[place];
  if (value < 0)
    throw Refusal(line,
                  fmt::format("this pad's size comes with each problem: give a Conv entry, or Exact with '{}'", key));
  return value;
}

void toggle(std::vector<int>& indices, int index) {
  if (std::erase(indices, index) == 0) indices.push_back(index);
}

}  // namespace

void read_pads(const Section& section, Operand input, ProblemType& type) {
  const auto field = section.find_in_use("ZeroPad" + std::string(name_of(input)));
  if (!field) return;
  ProblemType::Indices& own = type.indices[input];
  const std::vector<int>& outputs = type.indices[operand_d].order;
  for (const Field& item : field->items()) {
    const std::vector<i64> numbers = item.integers();
    if (numbers.size() != 4 || std::min(numbers[2], numbers[3]) < unset) {
      item.expected("a list of [free index, summed index, start, end]");
    }
    const auto is_unpadded = [&](i64 index) {
      return std::ranges::count(own.order, index) == 1 &&
             std::ranges::none_of(own.pads, [&](const Pad& pad) { return pad.free == index || pad.summed == index; });
    };
    if (!is_unpadded(numbers[0]) || !is_unpadded(numbers[1]) || std::ranges::count(outputs, numbers[0]) == 0 ||
        std::ranges::count(outputs, numbers[1]) > 0) {
      item.refuse(fmt::format("needs a free and a summed index of {} that no other pad has", name_of(input)));
    }
    const int summed = static_cast<int>(numbers[1]);
    own.pads.push_back({static_cast<int>(numbers[0]), summed, numbers[2], numbers[3]});
    if (std::ranges::count(own.mirrored, summed) == 0) continue;
    // A window's taps only run forwards. The sum is the same if both inputs walk the other way.
    for (const Operand either : {operand_a, operand_b}) toggle(type.indices[either].mirrored, summed);
  }
}

void add_windows(const ProblemType& type, Operand input, const Size& size, Problem& problem) {
  const std::vector<Pad>& pads = type.indices[input].pads;
  const std::string letter(name_of(input));
  const i64 packing = type.packs_four ? 4 : 1;
  Tensor& tensor = problem.tensors[input];
  for (std::size_t i = 0; i < pads.size(); ++i) {
    const auto in_elements = [&](i64 value, const std::vector<i64>& given, const std::string& key) {
      return times(given_or(value, given, i, key + letter, size.line), packing, size.line);
    };
    const i64 start = in_elements(pads[i].start, size.pad_starts[input], "padStart");
    const i64 end = in_elements(pads[i].end, size.pad_ends[input], "padEnd");
    const Label position = static_cast<unsigned char>(index_letters[pads[i].free]);
    const Label tap = static_cast<unsigned char>(index_letters[pads[i].summed]);
    const auto place_of = [&](Label label) { return std::ranges::find(tensor.labels, label) - tensor.labels.begin(); };
    const i64 step = tensor.strides[place_of(position)];
    const i64 tap_step = tensor.strides[place_of(tap)];
    if (step <= 0 || tap_step <= 0) throw Refusal(size.line, "the indices of a pad need positive strides in " + letter);
    const i64 reach = plus(times(size.extents[pads[i].free], step, size.line),
                           times(plus(size.extents[pads[i].summed], -1, size.line), tap_step, size.line), size.line);
    const i64 length = plus(reach, -plus(start, end, size.line), size.line);
    const i64 unit = std::gcd(std::gcd(step, tap_step), start);
    problem.structure.windows.push_back({input, position, tap, step / unit, tap_step / unit, start / unit});

    tensor.strides[place_of(position)] = unit;
    tensor.strides.erase(tensor.strides.begin() + place_of(tap));
    if (!tensor.own_extents.empty()) tensor.own_extents.erase(tensor.own_extents.begin() + place_of(tap));
    std::erase(tensor.labels, tap);
    set_own_extent(problem, input, position, length <= 0 ? 0 : (length - 1) / unit + 1);
  }
}

}  // namespace gemmsmith::client::tensile
