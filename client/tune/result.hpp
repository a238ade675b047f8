// What became of one problem.
#pragma once

#include "client/tune/climb.hpp"

namespace gemmsmith::tune {

struct Timed {
  std::string solution;
  double time_us = 0;  // in the final; zero if it has none
};

struct Result {
  enum class Status {
    tuned,
    skipped,   // it is empty, or too large to race or to check
    excluded,  // the limits allow no solution
    wrong,
    failed,
  };

  std::size_t problem = 0;
  Status status = Status::failed;
  std::string reason;  // why there is no winner
  Timed winner;
  Timed reference;  // the cost model's first candidate
  Timed untuned;    // what a plan would have taken before this run
  std::vector<Entrant> entrants;
  double seconds = 0;
};

}  // namespace gemmsmith::tune
