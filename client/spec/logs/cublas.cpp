// cuBLAS, which logs a call as a block with a line for each argument, and cuBLASLt, which logs it as one line:
//
//     I! cuBLAS (v13.1.0) function cublasStatus_t cublasDgemm_v2(cublasHandle_t, ...) called:
//     i!  transa: type=cublasOperation_t; val=CUBLAS_OP_N(0)
//
//     [time][cublasLt][pid][Trace][cublasLtMatmul] A=0X7F00 Adesc=[type=R_16BF rows=64 cols=96 ld=64] ...
#include <algorithm>
#include <map>

#include "client/spec/logs/calls.hpp"
#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

using Key = GemmRecord::Key;
/// From the end of `opening` to the first of `closers`; empty if there is no `opening`.
std::string_view between(std::string_view text, std::string_view opening, std::string_view closers) {
  const std::size_t at = text.find(opening);
  if (at == none) return {};
  text.remove_prefix(at + opening.size());
  return text.substr(0, text.find_first_of(closers));
}

class Blocks {
 public:
  explicit Blocks(Calls& calls) : calls_(calls) {}

  /// Returns whether there was a GEMM.
  bool read(Lines lines) {
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const std::string_view line = lines[i];
      if (contains(line, "I! cuBLAS")) {
        finish_block();
        const std::string_view signature = between(line, " function ", "(");
        function_ = signature.substr(signature.rfind(' ') + 1);
        line_ = static_cast<int>(i) + 1;
      } else if (contains(line, "i!") && contains(line, "val=")) {
        const std::string_view value = between(line, "val=", "\n");
        arguments_.emplace_back(trimmed(between(line, "i!", ":")),
                                value.starts_with("POINTER") ? value : trimmed(value.substr(0, value.find('('))));
      } else if (contains(line, "i!") && contains(line, "MathMode=")) {
        arguments_.emplace_back("MathMode", between(line, "MathMode=", ";"));
      }
    }
    finish_block();
    return has_gemm_;
  }

 private:
  void finish_block() {
    const std::string_view handle = value_of(arguments_, "handle");
    if (function_ == "cublasSetMathMode") math_modes_[handle] = value_of(arguments_, "mode");
    if (contains(function_, "gemm") || contains(function_, "Gemm")) {
      const std::string_view mode = value_of(arguments_, "MathMode");
      add_gemm(mode.empty() ? math_modes_[handle] : mode);
    } else if (!function_.empty()) {
      calls_.add_other(line_);
    }
    arguments_.clear();
  }

  void add_gemm(std::string_view math_mode) {
    has_gemm_ = true;
    if (contains(function_, "Grouped")) return calls_.skip(line_, "grouped GEMMs are not supported");
    GemmRecord record{.line = line_};
    for (const auto& [name, value] : arguments_) {
      if (!value.starts_with("POINTER")) record.set(name, value);  // which leaves alpha and beta unknown
    }
    const bool lacks_batch = contains(function_, "Batched") && record.values[Key::batch].empty();
    if (lacks_batch || record.values[Key::ldc].empty()) return calls_.skip(line_, "the call is cut short");
    if (contains(function_, "gemm")) record.values[Key::type] = function_.substr(function_.find("gemm") - 1, 1);
    if (contains(math_mode, "TF32") && !contains(record.values[Key::compute], "PEDANTIC")) {
      record.values[Key::compute] = "tf32";
    }
    calls_.add(std::move(record));
  }

  Calls& calls_;
  std::string_view function_;
  int line_ = 0;
  Settings arguments_;
  std::map<std::string_view, std::string_view> math_modes_;  // by handle
  bool has_gemm_ = false;
};

/// Of a descriptor such as "Adesc=[type=R_16F rows=64]". Those that have their default value are not logged.
Settings attributes_of(std::string_view line, const std::string& descriptor) {
  Settings attributes;
  for (const std::string_view attribute : split(between(line, descriptor + "=[", "]"), " ")) {
    attributes.emplace_back(attribute.substr(0, attribute.find('=')), between(attribute, "=", " "));
  }
  return attributes;
}

void read_matmul(std::string_view line, int number, Calls& calls) {
  const Settings compute = attributes_of(line, "computeDesc");
  if (compute.empty() || !contains(between(line, "computeDesc=[", "\n"), "]")) {
    return calls.skip(number, "the line is cut short");
  }
  GemmRecord record{.line = number};
  for (const auto& [name, value] : compute) record.set(name, value);
  record.values[Key::alpha] = trimmed(between(line, " alpha=", " "));
  record.values[Key::beta] = trimmed(between(line, " beta=", " "));
  for (const Key key : {Key::alpha, Key::beta}) {
    std::string& scalar = record.values[key];
    if (scalar.starts_with("0X") || scalar.find_first_of("(,") != none) scalar.clear();  // an address, or not plain
  }

  for (int operand = 0; operand < operand_count; ++operand) {
    const Settings layout = attributes_of(line, "ABCD"[operand] + std::string("desc"));
    if (layout.empty()) continue;
    const std::string_view order = value_of(layout, "order");
    record.row_major[operand] = order.ends_with("ROW");
    if (!order.empty() && !order.ends_with("ROW") && !order.ends_with("COL")) {
      return calls.skip(number, "the tiled order " + in_quotes(order) + " is not supported");
    }
    record.values[Key::type_a + operand] = value_of(layout, "type");
    record.values[Key::lda + operand] = value_of(layout, "ld");
    if (const std::string_view batch = value_of(layout, "batchCount"); !batch.empty())
      record.values[Key::batch] = batch;
    const std::string_view stride = value_of(layout, "stridedBatchOffset");
    if (!contains(value_of(layout, "batchMode"), "POINTER"))
      record.values[Key::stride_a + operand] = stride.empty() ? "0" : stride;
    if (operand >= operand_c) {
      record.values[Key::m] = value_of(layout, "rows");
      record.values[Key::n] = value_of(layout, "cols");
    } else if (operand == operand_a) {
      const std::string& transpose = record.values[Key::transa];
      record.values[Key::k] = value_of(layout, transpose == "OP_T" || transpose == "OP_C" ? "rows" : "cols");
    }
  }
  const std::string_view epilogue = value_of(compute, "epilogue");
  if (!epilogue.empty() && !epilogue.ends_with("DEFAULT")) calls.leave_out(epilogue);
  if (contains(line, "ScalePointer=")) calls.leave_out("scales");
  calls.add(std::move(record));
}

}  // namespace

void read_cublas_calls(Lines lines, Calls& calls) {
  const bool has_blocks = Blocks(calls).read(lines);

  // A call may be logged twice: at two levels, or by cuBLAS and again as the cublasLt???Matmul that serves it.
  const auto is_lt = [](std::string_view line) { return contains(line, "[cublasLt]") && contains(line, "Matmul] "); };
  const bool has_trace =
      std::ranges::any_of(lines, [&](std::string_view line) { return is_lt(line) && contains(line, "[Trace]"); });
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    if (!is_lt(line) || !contains(line, has_trace ? "[Trace]" : "[Api]")) continue;
    if (!has_blocks || contains(line, "[cublasLtMatmul]")) read_matmul(line, static_cast<int>(i) + 1, calls);
  }
}

}  // namespace gemmsmith::client
