// A list of records as JSON and as CSV. records.cpp says what each command's records hold.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "client/output/destinations.hpp"

namespace gemmsmith::client {

/// Records are made one at a time as they are written, since there may be a million.
struct Records {
  using Json = nlohmann::ordered_json;

  std::string format;          // empty for a spec, which has no such key
  Json head = Json::object();  // what comes before the list in JSON
  std::string list_key = "problems";
  std::size_t size = 0;
  std::function<Json(std::size_t)> at;
  std::vector<std::string> csv_columns;  // a dot reaches into a field, as in "a.strides"

  void write(const Destinations& destinations) const;
  void write_draft(const Destinations& destinations) const;
};

}  // namespace gemmsmith::client
