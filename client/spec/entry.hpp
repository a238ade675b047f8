// Our own format: `defaults` and a list of `problems`, each entry of which may stand for many. docs/specs.md has it.
#pragma once

#include "client/spec/collector.hpp"
#include "client/spec/document.hpp"

namespace gemmsmith::client {

/// Throws `Refusal`.
void read_entries(const Node& root, Collector& cases);

}  // namespace gemmsmith::client
