// Other tools' files repeat their problems and do not name them. This is the way from their readers to the collector.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "client/spec/collector.hpp"

namespace gemmsmith::client {

class Importer {
 public:
  /// What becomes of a problem that the file has stated before.
  enum class Repeats {
    kept,     // a row of a table is a problem
    dropped,  // Tensile lists a size again for each set of kernels
    counted,  // in a log it is one more call
  };

  Importer(Collector& cases, Repeats repeats) : cases_(cases), repeats_(repeats) {}

  /// A name that is taken gains "#2", "#3" and so on. The filters also know a problem by what precedes a "/" in its
  /// name. Throws `Refusal`.
  void add(Case item);

 private:
  std::optional<std::size_t> add_new(Case item);

  Collector& cases_;
  Repeats repeats_;
  std::unordered_map<std::string, std::optional<std::size_t>> positions_;  // by identity; none if filtered out
  std::unordered_map<std::string, int> name_uses_;
};

}  // namespace gemmsmith::client
