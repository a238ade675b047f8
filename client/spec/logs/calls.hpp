// What the readers of each library's lines have in common: the tally of a log's calls.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/spec/gemm_record.hpp"
#include "client/spec/importer.hpp"

namespace gemmsmith::client {

class Calls {
 public:
  explicit Calls(Collector& cases) : cases_(cases), importer_(cases, Importer::Repeats::counted) {}

  void add(GemmRecord record);

  /// A call of the library that is no GEMM.
  void add_other(int line);

  /// A GEMM that cannot be a problem.
  void skip(int line, const std::string& cause);

  /// Reports that calls are read without a feature, such as their bias.
  void leave_out(std::string_view feature);

  /// Reports what was skipped, and returns whether there was any call at all.
  bool finish();

 private:
  struct Skipped {
    i64 count = 0;
    int first_line = 0;
    std::string first_cause;
  };

  Collector& cases_;
  Importer importer_;
  i64 added_ = 0;
  Skipped others_;
  Skipped unusable_;
};

constexpr std::size_t none = std::string_view::npos;

using Lines = std::span<const std::string_view>;
using Settings = std::vector<std::pair<std::string_view, std::string_view>>;

// Each takes the lines that it knows and passes over the rest.

void read_rocm_calls(Lines lines, Calls& calls);
void read_cublas_calls(Lines lines, Calls& calls);
void read_tunable_op_calls(Lines lines, Calls& calls);

/// One map of a rocBLAS or hipBLASLt profile; a map that names no function is passed over.
void read_profile_call(const Settings& settings, int line, Calls& calls);

/// Empty if the key is absent; the last value if it is repeated.
std::string_view value_of(const Settings& settings, std::string_view key);

}  // namespace gemmsmith::client
