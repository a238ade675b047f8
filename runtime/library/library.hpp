// A library as its writers see it: tuned solutions that can be read, added to, merged and written back.
// docs/libraries.md describes the files.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "generator/generator.hpp"

namespace gemmsmith {

/// The model of entries that were made for an architecture, with no device at hand.
constexpr std::string_view any_model = "any";

struct LibraryEntry {
  std::string platform;  // see `platform_of`
  std::string model;     // as the device names itself, or `any_model`
  Problem problem;
  Conditions conditions;  // the workspace limit is not kept
  std::string solution;
  double time_us = 0;  // zero if the solution was chosen without measuring

  /// Timed in the same run, so that entries of different runs can be compared although clocks drift. It should be the
  /// same in every run: the first of `rank_candidates`.
  std::string reference;
  double reference_us = 0;

  [[nodiscard]] bool measured() const { return time_us > 0; }
};

/// What code objects are built for: an architecture such as sm_90a, or host:sm_90a for its emulation.
inline std::string platform_of(std::string_view arch, bool is_gpu) {
  return (is_gpu ? "" : "host:") + std::string(arch);
}

inline bool is_emulated(std::string_view platform) { return platform.starts_with("host:"); }
inline std::string_view arch_of(std::string_view platform) { return platform.substr(platform.find(':') + 1); }

/// An emulation also follows the entries of the GPU that it emulates, but never the other way round.
inline bool serves(std::string_view entry_platform, std::string_view platform) {
  return entry_platform == platform || entry_platform == arch_of(platform);
}

/// Whether `challenger` should replace `holder`, an entry for the same problem and device.
bool beats(const LibraryEntry& challenger, const LibraryEntry& holder);

class Library {
 public:
  // Both throw `invalid_argument` for an index that is damaged, and `unsupported` for one of a newer format.

  static Library read(const std::string& folder);
  static Library read_or_empty(const std::string& folder);

  /// There is one entry for each device, canonical form, alignment and `expect_beta`: the one that `beats` the others.
  /// Says whether this one was kept.
  bool add(LibraryEntry entry);
  void merge(const Library& other);

  /// The entry that `like` would compete with, or null. Its solution and times do not matter.
  [[nodiscard]] const LibraryEntry* find(const LibraryEntry& like) const;

  [[nodiscard]] std::vector<const LibraryEntry*> entries() const;
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  /// Merges these entries into the folder's index, making either if need be, and returns the result. The index is
  /// replaced atomically and under a lock, so processes may do this at once or be killed, and nothing stored is lost.
  Library merge_into(const std::string& folder) const;  // NOLINT(modernize-use-nodiscard)

 private:
  std::map<std::string, LibraryEntry> entries_;
};

}  // namespace gemmsmith
