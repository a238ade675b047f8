#include "client/spec/importer.hpp"

#include "client/spec/refusal.hpp"
#include "client/text.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::client {
namespace {

template <class... Value>
void append_bytes(std::string& bytes, const Value&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

std::string identity_of(const Problem& problem) {
  std::string bytes;
  append_bytes(bytes, problem.compute, problem.activation, problem.scaled, problem.pointer_batch.value_or(0));
  for (const Operand operand : all_tensors) {
    if (!problem.has(operand)) continue;
    const Tensor& tensor = problem.tensor(operand);
    append_bytes(bytes, operand, tensor.type, tensor.conjugate, tensor.labels.size());
    for (const Label label : tensor.labels) append_bytes(bytes, label);
    for (const i64 stride : tensor.strides) append_bytes(bytes, stride);
    for (const i64 extent : tensor.own_extents) append_bytes(bytes, extent);
  }
  for (const Window& window : problem.structure.windows) {
    append_bytes(bytes, window.position, window.tap, window.stride, window.dilation, window.padding);
  }
  for (const auto& [label, extent] : problem.extents) append_bytes(bytes, extent);
  return bytes;
}

}  // namespace

bool Importer::add(Case item, Repeat repeat) {
  if (repeat == Repeat::kept) {
    add_new(std::move(item));
    return true;
  }
  std::string identity = identity_of(item.problem);
  if (repeat != Repeat::dropped) append_bytes(identity, item.alpha, item.beta, item.in_place);
  for (const std::optional<double>& scale : item.scales) append_bytes(identity, scale.has_value());
  if (const auto known = positions_.find(identity); known != positions_.end()) {
    if (repeat == Repeat::counted && known->second) cases_.add_calls(*known->second, item.count);
    return false;
  }
  const auto position = add_new(std::move(item));
  positions_.emplace(std::move(identity), position);
  return true;
}

std::optional<std::size_t> Importer::add_new(Case item) {
  const int line = item.line;
  if (const int uses = ++name_uses_[item.name]; uses > 1) item.name += "#" + std::to_string(uses);
  const std::string name = item.name;
  if (!cases_.wants(name, name.substr(0, name.find('/')))) return std::nullopt;
  try {
    return cases_.add(std::move(item));
  } catch (const ScalarFault& fault) {
    throw Refusal(line, "problem " + in_quotes(name) + ": " + in_quotes(fault.key) + " is wrong: " + fault.what());
  } catch (const Error& error) {
    throw Refusal(line, "problem " + in_quotes(name) + ": " + error.what());
  }
}

}  // namespace gemmsmith::client
