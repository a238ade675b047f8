// Each copy to or from a GPU takes microseconds to start, so a triangle cannot go column by column. It goes in panels:
//
//    t . . .     The rectangle of a panel (r) is one copy. Its small triangle (t) is gathered into a square on
//    t t . .     the host, which is a second, so nothing of the caller's other triangle is touched. Only a matrix
//    r r t .     that the CPU cannot reach has its small triangles copied by columns.
//    r r t t
#include "runtime/frontends/blas/operand.hpp"

#include <algorithm>
#include <vector>

#include "runtime/frontends/blas/host_memory.hpp"

namespace gemmsmith::blas {
namespace {

constexpr i64 panel_columns = 256;

i64 bytes_in(i64 count, i64 bytes_of_each) {
  i64 bytes = 0;
  if (__builtin_mul_overflow(count, bytes_of_each, &bytes)) throw std::length_error("a matrix is too large");
  return bytes;
}

/// A column-major matrix in any memory.
struct Place {
  [[nodiscard]] Place at(i64 row, i64 column) const {
    return {static_cast<char*>(start) + row * element_bytes + column * pitch_bytes, element_bytes, pitch_bytes};
  }

  void* start;
  i64 element_bytes;
  i64 pitch_bytes;
};

enum class Direction { in, out };

/// Copies between the caller's side and the device's.
class Copier {
 public:
  Copier(const api::Handle& handle, Direction direction) : handle_(handle), direction_(direction) {}

  void copy(Place callers, Place devices, Part part, i64 rows, i64 columns) {
    if (part == Part::whole) return rectangle(callers, devices, rows, columns);
    const bool is_upper = part == Part::upper || part == Part::above_diagonal;
    for (i64 j = 0; j < columns; j += panel_columns) {
      const i64 width = std::min(panel_columns, columns - j);
      const i64 top = is_upper ? 0 : j + width;
      rectangle(callers.at(top, j), devices.at(top, j), is_upper ? j : rows - top, width);
      small_triangle(callers.at(j, j), devices.at(j, j), part, width);
    }
  }

 private:
  void rectangle(Place target, Place source, i64 rows, i64 columns) const {
    if (rows == 0) return;
    if (direction_ == Direction::in) std::swap(target, source);
    handle_.copy_runs(target.start, target.pitch_bytes, source.start, source.pitch_bytes, rows * source.element_bytes,
                      columns);
  }

  void small_triangle(Place callers, Place devices, Part part, i64 order) {
    const bool is_on_host = are_in_host_memory(callers.start, callers.start, callers.start);
    square_.resize(order * order * callers.element_bytes);
    const Place square{square_.data(), callers.element_bytes, order * callers.element_bytes};
    if (is_on_host && direction_ == Direction::out) rectangle(square, devices, order, order);
    for (i64 j = 0; j < order; ++j) {
      const auto [first, end] = rows_in(part, order, j);
      const i64 bytes = (end - first) * callers.element_bytes;
      if (!is_on_host) {
        rectangle(callers.at(first, j), devices.at(first, j), end - first, 1);
      } else if (direction_ == Direction::in) {
        std::memcpy(square.at(first, j).start, callers.at(first, j).start, bytes);
      } else {
        std::memcpy(callers.at(first, j).start, square.at(first, j).start, bytes);
      }
    }
    if (is_on_host && direction_ == Direction::in) rectangle(square, devices, order, order);
  }

  const api::Handle& handle_;
  Direction direction_;
  std::vector<char> square_;
};

}  // namespace

Operand::Operand(Device& device, gemmsmith_type type, gemm::Operation operation, i64 rows, i64 columns,
                 const void* pointer, i64 ld, Part part)
    : handle_(device.handle),
      type_(type),
      part_(part),
      rows_(gemm::transposes(operation) ? columns : rows),
      columns_(gemm::transposes(operation) ? rows : columns),
      callers_(const_cast<void*>(pointer)),
      ld_(ld) {
  // C and Fortran align a complex number only to its parts.
  const i64 element_bytes = gemm::bytes_of(type);
  if (rows > 0 && columns > 0 &&
      (gemm::alignment_bytes_of(pointer) < element_bytes || !handle_.is_device_memory(pointer))) {
    const i64 alignment = gemm::full_alignment_bytes;
    const i64 column_bytes = bytes_in(rows_, element_bytes);
    const i64 pitch_bytes = bytes_in((column_bytes - 1) / alignment + 1, alignment);
    callers_pitch_bytes_ = columns_ == 1 ? column_bytes : bytes_in(ld, element_bytes);
    copy_ = device.buffers.borrow(bytes_in(columns_, pitch_bytes));
    ld_ = pitch_bytes / element_bytes;
  }
}

void Operand::copy_in() const {
  if (!copy_) return;
  const i64 bytes = gemm::bytes_of(type_);
  Copier(handle_, Direction::in)
      .copy({callers_, bytes, callers_pitch_bytes_}, {get(), bytes, ld_ * bytes}, part_, rows_, columns_);
}

void Operand::copy_out() const {
  if (!copy_) return;
  const i64 bytes = gemm::bytes_of(type_);
  try {
    Copier(handle_, Direction::out)
        .copy({callers_, bytes, callers_pitch_bytes_}, {get(), bytes, ld_ * bytes}, part_, rows_, columns_);
  } catch (const api::Error& error) {
    throw std::runtime_error(error.what());
  }
}

}  // namespace gemmsmith::blas
