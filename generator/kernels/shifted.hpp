// Wide loads from addresses that are not aligned for them.
//
//     aligned words   |  low          |  high         |
//     the run               |===============|
//                      shift
//
// A run of 16 bytes lies in two aligned words, which are loaded whole and shifted together. A word is loaded only if it
// holds part of the run, and never if it passes an end of the view; the few runs there go element by element.
#pragma once

#include "arguments.hpp"
#include "intrinsics.hpp"

namespace gemmsmith::kernels {

constexpr int word_bytes = sizeof(Word);

GS_DEVICE int misalignment_of(const void* address) { return static_cast<int>(bit_cast<u64>(address) % word_bytes); }

/// The 16 bytes that start `shift % 16` bytes into `low`.
GS_DEVICE Word shift_words(const Word& low, const Word& high, int shift) {
  // By value: a choice between two elements would become an index, and put the array in memory.
  const auto choose = [](bool first, u32 x, u32 y) { return first ? x : y; };
  const bool by_two = (shift & 8) != 0;
  const bool by_one = (shift & 4) != 0;
  const u32 all[8] = {low.at[0], low.at[1], low.at[2], low.at[3], high.at[0], high.at[1], high.at[2], high.at[3]};
  u32 six[6];
  GS_UNROLL
  for (int i = 0; i < 6; ++i) six[i] = choose(by_two, all[i + 2], all[i]);
  u32 five[5];
  GS_UNROLL
  for (int i = 0; i < 5; ++i) five[i] = choose(by_one, six[i + 1], six[i]);
  Word word;
  GS_UNROLL
  for (int i = 0; i < 4; ++i) word.at[i] = funnel_shift(five[i], five[i + 1], 8 * shift);
  return word;
}

/// Keeps the first `bytes` bytes and clears the rest.
GS_DEVICE Word keep_bytes(Word word, int bytes) {
  GS_UNROLL
  for (int i = 0; i < 4; ++i) {
    word.at[i] &= static_cast<u32>((u64{1} << min_of(max_of(8 * bytes - 32 * i, 0), 32)) - 1);
  }
  return word;
}

/// A load in two halves, so that a thread can have many in flight before it uses the first.
class ShiftedLoad {
 public:
  /// Whether a run is so close to an end of the view that one of its words might pass it.
  static GS_DEVICE bool is_at_an_end(const View& view, const char* address, int bytes) {
    const u64 inner_bytes = max_of<i64>(view.end - view.begin - i64{3} * word_bytes, 0);
    return bytes > 0 && bit_cast<u64>(address) - (bit_cast<u64>(view.begin) + word_bytes) >= inner_bytes;
  }

  /// Starts to load `bytes` bytes, 0 to 16.
  GS_DEVICE void start(const View& view, const char* address, int bytes) {
    const int shift = misalignment_of(address);
    const char* word = address - shift;
    const bool crosses = shift + bytes > word_bytes;
    const bool at_an_end = is_at_an_end(view, address, bytes);
    state_ = shift | bytes << 8 | (at_an_end ? at_an_end_bit : 0);
    low_ = high_ = {};
    if (bytes > 0 && !at_an_end) low_ = load_global<Word>(word);
    if (crosses && !at_an_end) high_ = load_global<Word>(word + word_bytes);
  }

  /// Whether `start` loaded nothing, and the run is left to `load_slowly`.
  [[nodiscard]] GS_DEVICE bool at_an_end() const { return (state_ & at_an_end_bit) != 0; }

  /// The run, followed by zeros.
  [[nodiscard]] GS_DEVICE Word finish() const {
    const Word word = shift_words(low_, high_, state_);
    return (state_ & partial_bits) == 0 ? word : keep_bytes(word, (state_ & partial_bits) >> 8);
  }

  static GS_DEVICE Word load_slowly(const char* address, int bytes) {
    Word word{};
    GS_ROLLED
    for (int i = bytes - 1; i >= 0; --i) {
      word = {{word.at[0] << 8 | load_global<u8>(address + i), funnel_shift(word.at[0], word.at[1], 24),
               funnel_shift(word.at[1], word.at[2], 24), funnel_shift(word.at[2], word.at[3], 24)}};
    }
    return word;
  }

 private:
  static constexpr int partial_bits = 15 << 8;  // of the length: zero for a whole run, and for one that is all zeros
  static constexpr int at_an_end_bit = 1 << 16;

  Word low_, high_;
  int state_;  // shift, length and flag share one register
};

}  // namespace gemmsmith::kernels
