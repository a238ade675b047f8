// One problem's options, from wherever they come, ranked by score. selector.hpp says which are asked for, and when.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "generator/generator.hpp"
#include "runtime/select/catalogue.hpp"
#include "runtime/select/choice_cache.hpp"

namespace gemmsmith {

struct RankedCandidate {
  Candidate candidate;
  std::string origin;
  double measured_us = 0;  // if it was tuned for this very problem
};

/// Where the kernels of a choice may come from.
struct Reach {
  enum Limit { library, cache, compiler };  // each with those before it

  Limit limit = compiler;
  bool builtin = false;                           // the built-in kernels are at hand
  std::function<bool(const Program&)> available;  // short of the compiler: whether a program's kernels are within it
};

/// The built-in set's choice, or with `all` every one that it weighs, the best predicted first.
std::vector<RankedCandidate> builtin_candidates(const Problem& problem, const Conditions& conditions,
                                                const Target& target, bool all);

/// An index of tuned entries.
struct Source {
  Source(std::string name, std::string index, const std::string& origin, const std::string& platform,
         const std::string& model)
      : name(std::move(name)), text(std::move(index)), catalogue(text, origin, platform, model) {}

  std::string name;
  std::string text;
  Catalogue catalogue;
};

class Query {
 public:
  struct Option {
    enum Kind { exact, unfused, borrowed, builtin, generated };

    Kind kind;
    Solution solution;
    Prediction prediction;  // none for the first two kinds
    double score = 0;       // the lowest is taken
    const Source* source = nullptr;
    const IndexLine* line = nullptr;
    float distance = 0;
  };

  /// `sources` are the library and the table, or null. All arguments must outlive the query.
  Query(const Target& target, std::array<const Source*, 2> sources, const Problem& problem,
        const Conditions& conditions, const Reach& reach);

  [[nodiscard]] const Reach& reach() const { return reach_; }

  /// All of the query that decides the result of a search.
  [[nodiscard]] std::string key() const;

  /// Entries for this very problem, and then those for the same problem without its epilogue.
  void add_exact();

  void add_builtin(bool all);

  void add_neighbours();

  /// Every solution in the library, for want of anything better.
  void add_stored();

  /// The set's prices and the generator's model differ by more than a compile has to gain. So a built-in kernel that
  /// the model knows, as it stands, is not believed to be quicker than the model says.
  void reprice_builtin();

  void add_search();

  /// Whether a search could hardly better the best so far.
  [[nodiscard]] bool is_settled() const;

  /// The best option that can run and is within reach. Those before it are dropped.
  std::optional<Selection> take();

  [[nodiscard]] bool has_options() const { return !options_.empty(); }

  /// Why no solution runs the problem, in the words of those that ask the least.
  [[nodiscard]] std::string obstacles() const;

  /// A remembered choice with its program, if it is within reach.
  [[nodiscard]] std::optional<Selection> revived(std::optional<Selection> known) const;

  [[nodiscard]] std::optional<Program> program_of(const Solution& solution, bool at_hand = false) const;

  [[nodiscard]] std::vector<RankedCandidate> ranked() const;

 private:
  void add(Option&& option);

  void add_entries(Option::Kind kind, const Contraction& canonical);

  /// Adds another problem's solution, with its own split and with one for this size.
  void borrow(const Source& source, const IndexLine& line, float distance);

  /// An entry keeps its own spelling.
  static std::string text_of(const Option& option);

  static std::string origin_of(const Option& option);

  static std::string reason_for(const Option& option);

  const Target& target_;
  const Problem& problem_;
  const Conditions& conditions_;
  const Reach& reach_;
  Contraction canonical_;
  Conditions modest_;
  Size size_;
  std::array<const Source*, 2> sources_;  // the library and the table, or null
  std::vector<Option> options_;           // by score
};

}  // namespace gemmsmith
