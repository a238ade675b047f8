// PyTorch's TunableOp files, of untuned calls or of results. A line starts with two signatures:
//
//     GemmStridedBatchedTunableOp_Half_TN,tn_96_80_64_B_8_ld_64_64_96
#include <algorithm>

#include "client/spec/logs/calls.hpp"
#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

using Key = GemmRecord::Key;

/// The words between the operator and its transposes: one type, or those of A, B and C.
std::vector<std::string> types_in(std::span<const std::string_view> words) {
  std::vector<std::string> types;
  for (const std::string_view word : words) {
    if (!types.empty() && types.back() == "Float8") {
      types.back() += word;
    } else if (contains(word, "complex")) {
      types.emplace_back(contains(word, "double") ? "c128" : "c64");
    } else {
      types.emplace_back(word);
    }
  }
  return types;
}

void read_call(std::string_view operation, std::string_view parameters, int line, Calls& calls) {
  const std::vector<std::string_view> head = split(operation, "_");
  const std::vector<std::string_view> tail = split(parameters, "_");
  if (head.size() < 3 || tail.size() < 4) return calls.skip(line, "the line is cut short");
  if (contains(head[0], "Grouped")) return calls.skip(line, "grouped GEMMs are not supported");

  GemmRecord record{.line = line};
  const std::vector<std::string> types = types_in(std::span(head).subspan(1, head.size() - 2));
  std::copy_n(types.begin(), std::min<std::size_t>(types.size(), 3), &record.values[Key::type_a]);
  if (types[0] == "tf32") {
    record.values[Key::type_a] = "f32";
    record.values[Key::compute] = "tf32";
  }
  record.values[Key::transposes] = tail[0];
  std::copy_n(&tail[1], 3, &record.values[Key::m]);
  for (std::size_t i = 4; i < tail.size(); ++i) {
    const std::size_t count = tail[i] == "B" ? 1 : tail[i] == "ld" ? 3 : 0;
    if (i + count >= tail.size()) return calls.skip(line, "the line is cut short");
    std::copy_n(tail.data() + i + 1, count, &record.values[count == 1 ? Key::batch : Key::lda]);
  }
  if (contains(head[0], "Bias") || (contains(parameters, "_bias_") && !contains(parameters, "_bias_None")))
    calls.leave_out("a bias");
  if (contains(head[0], "Scaled")) calls.leave_out("scales");
  calls.add(std::move(record));
}

}  // namespace

void read_tunable_op_calls(Lines lines, Calls& calls) {
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (!contains(lines[i], "TunableOp_") || trimmed(lines[i]).starts_with('#')) continue;
    const std::vector<std::string_view> cells = split(lines[i], ",;|\t \"");
    const auto operation =
        std::ranges::find_if(cells, [](std::string_view cell) { return contains(cell, "TunableOp_"); });
    if (!contains(*operation, "Gemm")) continue;
    read_call(*operation, operation + 1 == cells.end() ? "" : operation[1], static_cast<int>(i) + 1, calls);
  }
}

}  // namespace gemmsmith::client
