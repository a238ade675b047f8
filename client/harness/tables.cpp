#include "client/harness/tables.hpp"

#include <cstring>

namespace gemmsmith::harness {

Space Tables::space_of(const Indices& indices) {
  std::vector<Axis> axes(indices.size());
  std::ranges::transform(indices, axes.begin(), &Index::axis);
  return {put(axes), static_cast<int>(indices.size()), size_of(indices)};
}

Testbed& Tables::ready() {
  if (pending_.empty()) return testbed_;
  testbed_.upload(chunks_.back().get() + sent_bytes_, pending_.data(), std::ssize(pending_));
  sent_bytes_ += std::ssize(pending_);
  pending_.clear();
  return testbed_;
}

const void* Tables::put_bytes(const void* source, i64 bytes) {
  constexpr i64 first_chunk_bytes = 4096;
  if (bytes == 0) return nullptr;
  const i64 padded_bytes = round_up<i64>(bytes, alignof(double));
  if (sent_bytes_ + std::ssize(pending_) + padded_bytes > chunk_bytes_) {
    const i64 wanted_bytes = std::max({first_chunk_bytes, 2 * chunk_bytes_, padded_bytes});
    chunks_.push_back(ready().allocate(wanted_bytes));
    chunk_bytes_ = wanted_bytes;
    sent_bytes_ = 0;
  }
  const i64 place = std::ssize(pending_);
  pending_.resize(place + padded_bytes);
  std::memcpy(pending_.data() + place, source, bytes);
  return chunks_.back().get() + sent_bytes_ + place;
}

}  // namespace gemmsmith::harness
