#include "client/spec/collector.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "client/spec/draft.hpp"
#include "client/spec/notation.hpp"
#include "client/spec/refusal.hpp"
#include "client/text.hpp"
#include "generator/model/check.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {
namespace {

/// Packed weights stay as they are, since their strides count bytes.
void retype(Problem& problem, Type type) {
  if (is_packed(type)) refuse("--type cannot be a packed type, which is for one input only");
  auto& [a, b, c, d] = problem.tensors;
  for (Tensor* input : {&a, &b}) input->type = is_packed(input->type) ? input->type : type;
  c.type = d.type = usual_output_type(problem);
  for (auto& [role, tensor] : problem.extras) {
    if (is_fused(role)) tensor.type = usual_fused_type(problem);
  }
  const bool single = type == Type::f32 || type == Type::c64;
  const bool splits = problem.compute == Compute::split && (type == Type::f64 || type == Type::c128);
  if (!single && !splits) problem.compute = Compute::standard;
}

void check_scalar(std::string_view key, std::complex<double> value, Type scalar_type) {
  try {
    make_scalar(scalar_type, value.real(), value.imag());
  } catch (const Error& error) {
    throw ScalarFault(key, error.what());
  }
  const bool single = scalar_type == Type::f32 || scalar_type == Type::c64;
  if (single && std::isinf(static_cast<float>(std::max(std::abs(value.real()), std::abs(value.imag()))))) {
    throw ScalarFault(key, "it is too large for f32, the type of this problem's scalars");
  }
}

void check_in_place(const Case& item) {
  const auto& [a, b, c, d] = item.problem.tensors;
  const Structure& structure = item.problem.structure;
  if (structure.triangular) {
    if (strides_over_b(item.problem) == d.strides && item.offsets[operand_b] == item.offsets[operand_d]) return;
    throw ProblemError(ErrorKind::invalid_argument, ProblemError::Part::strides, operand_d,
                       "B overlaps D without being the same view: in place, they need the same strides and offset");
  }
  const auto& members = structure.members;
  const bool same_strides =
      members ? members->strides[operand_c] == members->strides[operand_d] : c.strides == d.strides;
  const bool same_layout = same_strides && item.offsets[operand_c] == item.offsets[operand_d];
  if (same_layout && c.type == d.type) return;
  throw ProblemError(ErrorKind::invalid_argument, same_layout ? ProblemError::Part::types : ProblemError::Part::strides,
                     operand_c,
                     "C overlaps D without being the same view: in place, they need one type, strides and offset");
}

}  // namespace

const std::string& Collector::target() {
  if (!target_) target_ = options_.target ? options_.target() : "";
  return *target_;
}

void Collector::start_file(const std::string& file) {
  file_ = file;
  notes_.clear();
}

void Collector::note(const std::string& text) {
  if (options_.note && notes_.insert(text).second) options_.note(printable(file_) + ": " + text);
}

void Collector::announce(i64 problems, int line) {
  if (problems > options_.problem_limit - announced_) {
    throw Refusal(line, "this passes the limit of " + std::to_string(options_.problem_limit) + " problems");
  }
  announced_ += problems;
}

bool Collector::wants(const std::string& name, const std::string& sweep_name) const {
  return options_.filters.empty() || std::ranges::any_of(options_.filters, [&](const std::string& glob) {
           return glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0 ||
                  fnmatch(glob.c_str(), sweep_name.c_str(), 0) == 0;
         });
}

std::size_t Collector::add(Case item) {
  if (options_.type) retype(item.problem, *options_.type);
  check(item.problem);
  if (item.problem.pointer_batch) {
    Problem strided = item.problem;  // a case's strides say where the pointers point
    strided.pointer_batch.reset();
    check(strided);
  }
  if (item.in_place) check_in_place(item);
  if (item.problem.structure.triangular && item.beta != 0.0) throw ScalarFault("beta", "with a triangular A it is 0");
  const Type scalar_type = item.problem.scalar_type();
  check_scalar("alpha", item.alpha, scalar_type);
  check_scalar("beta", item.beta, scalar_type);
  item.file = file_;
  cases_.push_back(std::move(item));
  return cases_.size() - 1;
}

void Collector::add_calls(std::size_t position, i64 count) {
  i64& total = cases_[position].count;
  total += std::min(count, std::numeric_limits<i64>::max() - total);
}

}  // namespace gemmsmith::client
