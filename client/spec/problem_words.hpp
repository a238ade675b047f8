// A problem on the command line: the keys of a spec's entry, written as KEY=VALUE.
//
//     m=4096 n=[1,16] k=4096 transa=T
//     'bik,kj->bij' b=8 i=64 j=64 k=32 a.offset=1
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::client {

/// Whether an argument looks like a contraction or KEY=VALUE.
bool is_problem_word(std::string_view argument);

/// The text of a spec with that one entry, so that the words have a spec's meanings and its refusals.
std::string spec_of_words(const std::vector<std::string>& arguments);

}  // namespace gemmsmith::client
