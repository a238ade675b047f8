// A card's target as JSON: its architecture, and the figures in which the cards of one architecture differ.
#pragma once

#include "generator/model/target.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::tune {

void visit_figures(auto& target, const auto& visit) {
  visit("sm_count", target.sm_count);
  visit("shared_bytes", target.shared_bytes);
  visit("l2_bytes", target.l2_bytes);
  visit("memory_bytes_per_us", target.memory_bytes_per_us);
  visit("f64_fmas_per_sm_clock", target.f64_rate);
}

/// Adds to the object.
template <class Json>
Json card_json(const Target& target, Json json = {}) {
  json["arch"] = target.arch;
  visit_figures(target, [&](const char* key, auto figure) { json[key] = figure; });
  return json;
}

/// A figure that is missing is that of the architecture's best-known card.
Target card_in(const auto& json) {
  Target target = target_for(json.at("arch").template get<std::string>());
  visit_figures(target, [&](const char* key, auto& figure) {
    figure = json.value(key, figure);
    if (figure <= 0) refuse(std::string("the device's '") + key + "' must be above zero");
  });
  return target;
}

}  // namespace gemmsmith::tune
