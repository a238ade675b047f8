#include "runtime/library/builtin.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/model/keys.hpp"
#include "generator/support/lru_cache.hpp"
#include "generator/support/parse.hpp"
#include "runtime/library/index.hpp"
#include "runtime/library/problem_text.hpp"

namespace gemmsmith {

std::vector<LibraryEntry> builtin_operation_entries(const std::string& arch) {
#include "builtin_operations.inc"
  const std::string_view own_set = target_for(arch).has_wgmma ? "hopper" : is_amd(arch) ? "amd" : "nvidia";
  std::vector<LibraryEntry> entries;
  for (std::string_view text = operations; !text.empty();) {
    std::string_view line = take_until(text, '\n');
    if (line.starts_with('#') || take_until(line, '\t').find(own_set) == std::string_view::npos) continue;
    std::string_view types = take_until(line, '\t');
    const std::string_view problem = take_until(line, '\t');
    while (!types.empty()) {
      LibraryEntry& entry = entries.emplace_back(LibraryEntry{.solution = std::string(line)});
      parse_problem(fmt::format(fmt::runtime(problem), take_until(types, ',')), entry.problem, entry.conditions);
    }
  }
  return entries;
}

std::vector<Solution> builtin_operations(const std::string& arch, const std::string& operation) {
  using Solutions = std::map<std::string, std::map<std::string, Solution>>;
  const auto all = LruCache<std::string, std::shared_ptr<const Solutions>>::lasting<Solutions>(16).get(arch, [&] {
    auto found = std::make_shared<Solutions>();
    for (const LibraryEntry& entry : builtin_operation_entries(arch))
      (*found)[operation_of(canonical_form(entry.problem, entry.conditions))][entry.solution] =
          parse_solution(entry.solution);
    return found;
  });
  std::vector<Solution> solutions;
  if (const auto own = all->find(operation); own != all->end()) {
    for (const auto& [text, solution] : own->second) solutions.push_back(solution);
  }
  return solutions;
}

LibraryEntry builtin_marker(std::string platform) {
  // With a model of its own it competes with no other entry.
  LibraryEntry marker{.platform = std::move(platform),
                      .model = std::string(builtin_solution),
                      .solution = std::string(builtin_solution)};
  parse_problem("m=0 f32[m:1] f32[m:1] f32[m:1] f32[m:1]", marker.problem, marker.conditions);
  return marker;
}

bool has_builtin(const std::string& folder, std::string_view platform) {
  const std::string text = read_index(folder);
  return std::ranges::any_of(split_index(text, index_path(folder)), [&](const IndexLine& line) {
    return line.solution == builtin_solution && line.platform == platform;
  });
}

}  // namespace gemmsmith
