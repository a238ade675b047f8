// What the files of the C API share: the objects behind its opaque types, and the guard that lets nothing be thrown.
#pragma once

#include <gemmsmith/gemmsmith.h>

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "generator/support/error.hpp"
#include "generator/support/fork.hpp"
#include "runtime/plan/selection.hpp"

struct gemmsmith_handle {
  std::shared_ptr<gemmsmith::Handle> handle;
  gemmsmith_device_info info;
};

/// Operands come one at a time and may be restated, so they are only compared when the problem is used.
struct gemmsmith_problem {
  struct Members {
    gemmsmith::i64 count;
    std::vector<gemmsmith::i64> extents, strides;
  };
  struct Tensor {
    gemmsmith::Tensor tensor;
    std::vector<gemmsmith::i64> extents;
    std::optional<Members> members;
  };

  /// Throws unless the problem is complete and valid.
  [[nodiscard]] gemmsmith::Problem checked() const;

  std::map<gemmsmith::Operand, Tensor> tensors;
  std::array<bool, 2> conjugate{};
  gemmsmith::Type index_type = gemmsmith::Type::i32;  // of a CSR matrix
  bool device_pointers = false;
  gemmsmith::Problem rest;  // of the extents, only those that windows state
};

struct gemmsmith_options {
  gemmsmith::Options options;
};

namespace gemmsmith::c_api {

/// Records the exception in flight as this thread's last error.
gemmsmith_status status_of_current_exception() noexcept;

/// For calls that only queue work on a device or wait for it. A fork need not wait for these: no GPU survives one, and
/// the host device holds a `ForkGuard` itself.
template <class Body>
gemmsmith_status caught(const Body& body) noexcept {
  try {
    body();
    return GEMMSMITH_SUCCESS;
  } catch (...) {
    return status_of_current_exception();
  }
}

template <class Body>
gemmsmith_status guarded(const Body& body) noexcept {
  const ForkGuard guard;
  return caught(body);
}

template <class Object>
Object& required(Object* pointer, const char* name) {
  if (pointer == nullptr) refuse(std::string(name) + " is null");
  return *pointer;
}

/// The C enumerations count in the order of the model's.
template <class Value>
Value enumerator(unsigned number, std::size_t count, const char* name) {
  if (number >= count) refuse(std::to_string(static_cast<int>(number)) + " is not a " + name);
  return static_cast<Value>(number);
}

inline Operand operand_of(gemmsmith_operand operand) {
  return enumerator<Operand>(operand, tensor_count, "gemmsmith_operand");
}

/// Hands the caller the object that `fill` completes, or null if that fails.
template <class Object, class Fill>
gemmsmith_status create(Object** result, const Fill& fill) noexcept {
  return guarded([&] {
    required(result, "the place for the result") = nullptr;
    auto object = std::make_unique<Object>();
    fill(*object);
    *result = object.release();
  });
}

template <class Item>
const Item* item_at(const std::vector<Item>& items, int index) {
  return index >= 0 && index < static_cast<int>(items.size()) ? &items[index] : nullptr;
}

}  // namespace gemmsmith::c_api
