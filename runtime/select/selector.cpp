#include "runtime/select/selector.hpp"

#include <fmt/format.h>

#include "generator/support/hash.hpp"

namespace gemmsmith {

Selector::Selector(Audience audience, const std::string& library, std::string_view table, DiskCache disk)
    : audience_(std::move(audience)), table_text_(table), choices_(std::move(disk)) {
  if (!library.empty())
    library_ = std::make_unique<Source>("the library", read_index(library), index_path(library), audience_.platform,
                                        audience_.model);
}

bool Selector::library_has_builtin() const { return library_ && library_->catalogue.has_builtin(); }

const Source* Selector::table() const {
  std::call_once(table_read_, [this] {
    const std::string name = "the shipped table";
    if (!table_text_.empty())
      table_ = std::make_unique<Source>(name, std::string(table_text_), name, audience_.platform, audience_.model);
  });
  return table_.get();
}

Query Selector::query_for(const Problem& problem, const Conditions& conditions, const Reach& reach) const {
  const Source* const shipped = reach.limit == Reach::library ? nullptr : table();  // which has no code
  return {audience_.target, {library_.get(), shipped}, problem, conditions, reach};
}

std::string Selector::key_of(const Query& query) const {
  std::call_once(context_made_, [this] {
    // The rest of a target follows from its architecture.
    const Target& target = audience_.target;
    context_ = digest_of(fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {}\n{}", generator_stamp(),
                                     hash_of(library_ ? library_->text : std::string_view()), hash_of(table_text_),
                                     target.sm_count, target.shared_bytes, target.l2_bytes, target.memory_bytes_per_us,
                                     target.clocks_per_us, target.f16_rate, target.f32_rate, target.f64_rate,
                                     audience_.platform, audience_.model, costs_text(*target.costs)));
  });
  return context_ + query.key();
}

std::optional<Selection> Selector::without_search(Query& query) const {
  const Reach& reach = query.reach();
  query.add_exact();
  if (std::optional<Selection> selection = query.take()) return selection;
  if (reach.limit != Reach::library) {
    if (std::optional<Selection> selection = query.revived(choices_.find(key_of(query)))) return selection;
  }
  query.add_builtin(/*all=*/false);
  query.add_neighbours();
  return query.is_settled() || (reach.builtin && reach.limit != Reach::compiler) ? query.take() : std::nullopt;
}

Selection Selector::by_search(Query& query) const {
  const bool may_compile = query.reach().limit == Reach::compiler;
  if (!may_compile) query.add_stored();
  query.add_search();
  const bool compiling_may_help = !may_compile && query.has_options();
  std::optional<Selection> selection = query.take();
  if (!selection && !compiling_may_help)
    throw Error(ErrorKind::unsupported, "no solution can run this problem: " + query.obstacles());
  if (!selection) {
    throw Error(ErrorKind::compiler_failure,
                "no kernel for this problem is in a library or the cache, and GEMMSMITH_JIT=0 forbids compiling one; "
                "'gemmsmith generate' builds a library, or rebuilds one of another version");
  }
  if (may_compile) choices_.store(key_of(query), *selection);
  return std::move(*selection);
}

Selection Selector::select(const Problem& problem, const Conditions& conditions, const Reach& reach) const {
  Query query = query_for(problem, conditions, reach);
  const bool pins = reach.limit == Reach::cache;
  std::optional<Selection> selection = pins ? query.revived(choices_.find_pinned(key_of(query))) : std::nullopt;
  if (selection) return std::move(*selection);
  selection = without_search(query);
  if (!selection) selection = by_search(query);
  if (pins) choices_.pin(key_of(query), *selection);
  return std::move(*selection);
}

std::optional<Selection> Selector::recall(const Problem& problem, const Conditions& conditions,
                                          const Reach& reach) const {
  Query query = query_for(problem, conditions, reach);
  return without_search(query);
}

std::vector<RankedCandidate> Selector::candidates(const Problem& problem, const Conditions& conditions,
                                                  const Reach& reach) const {
  Query query = query_for(problem, conditions, reach);
  query.add_exact();
  query.add_builtin(/*all=*/reach.limit == Reach::library);
  query.add_neighbours();
  if (reach.limit != Reach::library) query.add_search();
  return query.ranked();
}

double Selector::tuned_us(const Problem& problem, const Conditions& conditions) const {
  const Reach reach{.limit = Reach::library, .available = [](const Program&) { return true; }};
  Query query = query_for(problem, conditions, reach);
  query.add_exact();
  const std::vector<RankedCandidate> usable = query.ranked();
  return usable.empty() ? 0 : usable[0].measured_us;
}

}  // namespace gemmsmith
