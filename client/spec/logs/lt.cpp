// cuBLASLt and hipBLASLt log a call as one line, and leave out attributes that have their default value:
//
//     [time][cublasLt][pid][Trace][cublasLtMatmul] A=0X7F00 Adesc=[type=R_16BF rows=64 cols=96 ld=64] ... stream=0X0
//     [time][HIPBLASLT][pid][Trace][rocblaslt_matmul] A=0x7f00 Adesc=[type=R_16BF rows=64 cols=96 ld=64] ...
#include <algorithm>

#include "client/spec/logs/calls.hpp"
#include "client/spec/values.hpp"
#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

/// Of a descriptor such as "Adesc=[type=R_16F rows=64]", which may hold others. None if it is absent or left open.
Settings attributes_of(std::string_view entry, const std::string& descriptor) {
  const std::string_view rest = between(entry, descriptor + "=[", "");
  int depth = 1;
  const auto* end =
      std::ranges::find_if(rest, [&](char one) { return (depth += int{one == '['} - int{one == ']'}) == 0; });
  Settings attributes;
  for (const std::string_view attribute : split({rest.begin(), depth == 0 ? end : rest.begin()}, " ")) {
    attributes.emplace_back(attribute.substr(0, attribute.find('=')), between(attribute, "=", ""));
  }
  return attributes;
}

void read_layout(const Settings& layout, int operand, GemmRecord& record) {
  auto& values = record.values;
  std::string_view stride = "0";
  for (const auto& [name, value] : layout) {
    if (name == "type") {
      values[Key::type_a + operand] = value == "Invalid" && values[Key::type_a] == "R_8I" ? "i32" : value;
    } else if (name == "ld") {
      values[Key::lda + operand] = value;
    } else if (name == "order") {
      values[Key::order_a + operand] = value;
    } else if (name == "stridedBatchOffset" || name == "batch_stride") {
      stride = value;
    } else if (name == "rows" || name == "cols") {
      const bool is_transposed = !values[Key::transa].empty() && values[Key::transa] != "OP_N";
      if (operand >= operand_c) values[name == "rows" ? Key::m : Key::n] = value;
      if (operand == operand_a && is_transposed == (name == "rows")) values[Key::k] = value;
    } else {
      record.set(name, value);
    }
  }
  if (values[Key::order_a + operand].empty()) values[Key::order_a + operand] = "col";
  if (!is_on(values[Key::pointer_batch])) values[Key::stride_a + operand] = stride;
}

void read_matmul(std::string_view entry, int line, Calls& calls) {
  const std::string cut_short = "the line is cut short, or wrapped within a word";
  const Settings compute = attributes_of(entry, "computeDesc");
  const bool lacks_beta = contains(entry, "[Trace]") && !contains(entry, " beta=") && !contains(entry, "stream=");
  if (compute.empty() || lacks_beta) return calls.skip(line, cut_short);
  GemmRecord record{.line = line};
  for (const auto& [name, value] : compute) {
    record.set(name, value);
    const bool has_many = name == "pointerMode"
                              ? contains(value, "VECTOR")
                              : name.ends_with("ScaleMode") && !contains(value, "SCALAR") && is_on(value);
    if (has_many && name != "aScaleMode" && name != "bScaleMode") {
      record.values[Key::extra] = std::string(name) + "=" + std::string(value);
    }
  }
  for (const auto& [name, key] : {std::pair("aScaleMode", Key::scale_a), std::pair("bScaleMode", Key::scale_b)}) {
    const std::string_view mode = value_of(compute, name);
    if (is_on(mode) && !contains(mode, "SCALAR")) record.values[key] = mode;
  }
  if (contains(entry, "alphaVector=")) record.values[Key::extra] = "alphaVector";
  record.set({{"alpha", between(entry, " alpha=", " ")}, {"beta", between(entry, " beta=", " ")}});
  for (int operand = 0; operand < operand_count; ++operand) {
    const Settings layout = attributes_of(entry, "ABCD"[operand] + std::string("desc"));
    if (layout.empty() && operand < operand_c) return calls.skip(line, cut_short);
    if (!layout.empty()) read_layout(layout, operand, record);
  }
  calls.add(std::move(record), contains(entry, "[Trace]") ? Calls::Level::trace : Calls::Level::api,
            contains(entry, "[cublasLt]") ? "cuBLASLt" : "hipBLASLt");
}

}  // namespace

bool LtLines::read(std::string_view line, int number, bool has_cublas_gemm, Calls& calls) {
  constexpr std::size_t max_entry_bytes = 1 << 16;
  if (!entry_.empty()) {
    if (line.empty()) return false;
    const std::string_view last_word = std::string_view(entry_).substr(entry_.rfind(' ') + 1);
    const bool was_wrapped = (contains(last_word, "=") || last_word.ends_with(']')) && !line.starts_with('[') &&
                             contains(line.substr(0, line.find(' ')), "=") && entry_.size() < max_entry_bytes;
    if (!was_wrapped && contains(line, "stream=") && !contains(line, "][")) entry_ = "?";  // its end, which is lost
    if (was_wrapped) entry_.append(" ").append(line);
    if (!was_wrapped || contains(line, "stream=")) flush(calls);
    if (was_wrapped) return true;
  }
  const bool is_cuda = contains(line, "[cublasLt]");
  if (!is_cuda && !contains(line, "[HIPBLASLT]")) return false;
  const bool is_call = is_cuda ? contains(line, has_cublas_gemm ? "[cublasLtMatmul]" : "Matmul]") &&
                                     (contains(line, "[Trace]") || contains(line, "[Api]"))
                               : contains(line, "[Trace][rocblaslt_matmul]");
  if (!is_call) return false;
  entry_ = line;
  line_ = number;
  if (contains(line, "stream=")) flush(calls);
  return true;
}

void LtLines::flush(Calls& calls) {
  if (!entry_.empty()) read_matmul(entry_, line_, calls);
  entry_.clear();
}

}  // namespace gemmsmith::client
