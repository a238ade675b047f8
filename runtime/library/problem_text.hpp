// A problem and its conditions as one line of an index: the extents, then A, B, C and D with a stride for each index.
//
//     k=64,m=8,n=16 c64[m:64,k:1] c64*[k:16,n:1] c64[m:16,n:1] c64[m:16,n:1] compute=tf32 align=8,16,16,16 beta
//
// A star conjugates. A label that is not an ASCII letter is written as its number. The other options are
//
//     bias=f32[n:1] activation=gelu scaled device_scalars pointer_batch=b
//     scales_a=f32[m:2/8,k:1/2] ragged=m gate=g triangle=lower,m,n,hermitian triangular=upper,unit,solve nonzeros=40
//     window=a,POSITION,TAP,STRIDE,DILATION,PADDING members=COUNT/EXTENTS/STRIDES/STRIDES/STRIDES/STRIDES
//     device_pointers tensor_0=f32[n:1] epilogue=d=acc*u names=u
//
// Each operand after D has its role as its key. An array's own extents follow its strides, after a slash. `align` has a
// number for each operand of the problem, and zero where nothing is promised.
#pragma once

#include <string>
#include <string_view>

#include "generator/generator.hpp"
#include "generator/support/error.hpp"
#include "generator/support/parse.hpp"

namespace gemmsmith {

std::string problem_text(const Problem& problem, const Conditions& conditions);

/// Throws `Error` unless the text is a valid problem.
void parse_problem(std::string_view text, Problem& problem, Conditions& conditions);

inline bool is_ascii_letter(Label label) { return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z'); }

template <class Number>
Number parse_number(std::string_view text) {
  if (const std::optional<Number> number = number_in<Number>(text)) return *number;
  refuse("a number cannot be read");
}

}  // namespace gemmsmith
