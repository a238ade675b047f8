// The stress test: one seeded draw of problems, and four stages that run them. docs/validation.md describes it.
//
// The process that leads never starts a GPU's driver. Whatever runs a kernel is a process of its own, so a crash or a
// hang is reported with its problem.
#pragma once

#include <bitset>
#include <string>
#include <vector>

#include "client/tune/compilers.hpp"
#include "generator/model/solution.hpp"
#include "tests/stress/form.hpp"
#include "tests/stress/trial.hpp"

namespace gemmsmith::stress {

struct Options {
  std::string device;
  u64 seed = 1;
  int problems = 20'000;
  int kernels = 2'000;  // at most, packs and reductions included
  int memcheck_problems = 240;
  int background_problems = 12;
  double soak_s = 60;
  double max_products = 0;  // of one problem
  double timeout_s = 0;     // for one problem
  int jobs = 0;
  bool allows_gaps = false;  // in the coverage
};

/// A bit for each row of the coverage table.
using Marks = std::bitset<128>;

struct Sample : Trial {
  Family family = Family::plain;
  Mix mix;
  std::size_t group = 0;             // the same for problems of one form and solution
  std::vector<std::size_t> kernels;  // their places in the draw; those that are built in have none
  Marks marks;
  double products = 0;
  i64 operand_bytes = 0;
  i64 workspace_bytes = 0;
};

using Samples = std::vector<const Sample*>;

struct Draw {
  Options options;
  tune::DeviceFacts device;
  bool has_builtin = false;
  std::vector<Sample> samples;  // group by group
  std::vector<tune::Unit> kernels;

  [[nodiscard]] Samples all() const;
};

/// It compiles nothing, and depends only on the options, the kind of device and whether that has built-in kernels.
Draw draw_problems(const Options& options, const tune::DeviceFacts& device);

// The stages print what they find, and say whether they passed.

bool check_all(const Draw& draw);
bool check_memory(const Draw& draw);
bool check_background(const Draw& draw);
bool soak(const Draw& draw);

/// Those that `check_memory` runs.
Samples sanitized_samples(const Draw& draw);

/// What `check_memory` has this program do under the sanitizer. The file has a trial on each line.
bool check_file(const std::string& device, const std::string& path);

}  // namespace gemmsmith::stress
