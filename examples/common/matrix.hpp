// Column-major matrices in host or device memory.
#pragma once

#include <gemmsmith/gemmsmith.hpp>

#include "gpu.hpp"

namespace gpu {

using Index = std::int64_t;

/// A view of a column-major matrix, in host or device memory.
template <class Scalar>
struct Block {
  Scalar* data;
  Index rows;
  Index columns;
  Index ld;

  Scalar& operator()(Index row, Index column) const { return data[row + column * ld]; }

  [[nodiscard]] Block part(Index row, Index column, Index height, Index width) const {
    return {data + row + column * ld, height, width, ld};
  }
};

template <class Scalar>
void copy(Block<Scalar> target, Block<Scalar> source, Stream& stream) {
  constexpr std::size_t bytes = sizeof(Scalar);
  stream.copy(target.data, target.ld * bytes, source.data, source.ld * bytes, source.rows * bytes, source.columns);
}

/// Owns a matrix's memory.
template <class Scalar>
struct Matrix {
  static Matrix on_device(const gemmsmith::api::Handle& handle, Index rows, Index columns) {
    const auto free = [&handle](void* memory) { gemmsmith_free(handle.get(), memory); };
    return {{handle.allocate(rows * columns * Index{sizeof(Scalar)}), free}, rows, columns};
  }

  static Matrix on_host(Index rows, Index columns) {
    return {allocate_pinned(rows * columns * sizeof(Scalar)), rows, columns};
  }

  Matrix(std::shared_ptr<void> owned, Index rows, Index columns)
      : memory(std::move(owned)), all{static_cast<Scalar*>(memory.get()), rows, columns, rows} {}

  std::shared_ptr<void> memory;
  Block<Scalar> all;
};

}  // namespace gpu
