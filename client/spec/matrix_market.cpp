#include "client/spec/matrix_market.hpp"

#include <cholmod.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <span>

#include "client/text.hpp"
#include "client/text_file.hpp"
#include "generator/support/parse.hpp"

namespace gemmsmith::client {
namespace {

constexpr i64 max_rows = i64{1} << 28;  // since empty ones cost memory here, and nothing in the file

/// CHOLMOD's state. It tells the cause of a failure only to a function.
struct Cholmod {
  Cholmod() {
    cholmod_l_start(&common);
    common.print = 0;
    common.error_handler = [](int, const char*, int, const char* message) { cause = message; };
  }
  Cholmod(const Cholmod&) = delete;
  Cholmod& operator=(const Cholmod&) = delete;
  ~Cholmod() {
    cholmod_l_free_triplet(&entries, &common);
    cholmod_l_finish(&common);
  }

  static inline thread_local std::string cause;
  cholmod_common common{};
  cholmod_triplet* entries = nullptr;
};

/// CHOLMOD names no line, takes an index of 0 to mean that all count from 0, and drops entries past the stated count.
void check_entries(const std::string& name, std::string_view text) {
  const std::vector<std::string_view> banner = split(text.substr(0, text.find('\n')), " \t");
  if (banner.size() < 5 || !same_word(banner[0], "%%MatrixMarket") || !same_word(banner[2], "coordinate")) {
    refuse_at(name, "does not start with a line such as '%%MatrixMarket matrix coordinate real general'");
  }
  std::optional<std::array<i64, 3>> sizes;
  i64 entries = 0;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = trimmed(take_until(text, '\n'));
    if (line.empty() || line.starts_with('%')) continue;
    const std::string place = fmt::format("{}:{}", name, number);
    const std::vector<std::string_view> cells = split(line, " \t");
    const auto integer = [&](std::size_t i) {
      if (const auto value = i < cells.size() ? number_in<i64>(cells[i]) : std::nullopt) return *value;
      refuse_at(place, fmt::format("{} does not start with {}", in_quotes(line),
                                   sizes ? "a row and a column" : "the counts of rows, columns and entries"));
    };
    if (!sizes) {
      sizes = {integer(0), integer(1), integer(2)};
      continue;
    }
    ++entries;
    for (const std::size_t i : {0U, 1U}) {
      if (integer(i) >= 1 && integer(i) <= (*sizes)[i]) continue;
      refuse_at(place, fmt::format("{} {} is outside 1 to {}", i == 0 ? "row" : "column", integer(i), (*sizes)[i]));
    }
  }
  if (!sizes) refuse_at(name, "lacks the counts of rows, columns and entries");
  const auto [rows, columns, stated] = *sizes;
  if (entries != stated) refuse_at(name, fmt::format("has {} entries, but states {}", entries, stated));
  if (rows > max_rows) refuse_at(name, fmt::format("has more than the limit of {} rows", max_rows));
  if (rows != columns && !same_word(banner[4], "general")) refuse_at(name, "is symmetric, but not square");
}

SparsePattern rows_of(const cholmod_triplet& entries) {
  const std::span rows(static_cast<const i64*>(entries.i), entries.nnz);
  const std::span columns(static_cast<const i64*>(entries.j), entries.nnz);
  const auto for_each_entry = [&](const auto& visit) {
    for (std::size_t i = 0; i < entries.nnz; ++i) {
      visit(rows[i], columns[i]);
      if (entries.stype != 0 && rows[i] != columns[i]) visit(columns[i], rows[i]);
    }
  };
  SparsePattern pattern{.row_starts = std::vector<i64>(entries.nrow + 1),
                        .column_count = static_cast<i64>(entries.ncol)};
  for_each_entry([&](i64 row, i64 /*column*/) { ++pattern.row_starts[row + 1]; });
  std::partial_sum(pattern.row_starts.begin(), pattern.row_starts.end(), pattern.row_starts.begin());
  pattern.columns.resize(pattern.row_starts.back());
  std::vector<i64> next = pattern.row_starts;
  for_each_entry([&](i64 row, i64 column) { pattern.columns[next[row]++] = column; });
  for (std::size_t row = 0; row < entries.nrow; ++row) {
    std::sort(pattern.columns.begin() + pattern.row_starts[row], pattern.columns.begin() + next[row]);
  }
  return pattern;
}

}  // namespace

std::shared_ptr<const SparsePattern> read_matrix_market(const std::filesystem::path& path) {
  const std::string name = path.string();
  std::error_code ignored;
  if (exists(path, ignored) && !is_regular_file(path, ignored)) refuse_at(name, "is not a regular file");
  TextFile file(std::filesystem::absolute(path).string(), name);
  std::string text;
  while (!file.ended()) text += file.read();
  check_entries(name, text);

  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> stream(fmemopen(text.data(), text.size(), "r"));
  Cholmod cholmod;
  cholmod.entries = cholmod_l_read_triplet(stream.get(), &cholmod.common);
  if (cholmod.entries == nullptr) refuse_at(name, "cannot be read as a Matrix Market file: " + Cholmod::cause);
  SparsePattern pattern = rows_of(*cholmod.entries);
  pattern.path = std::filesystem::absolute(path).string();
  return std::make_shared<const SparsePattern>(std::move(pattern));
}

}  // namespace gemmsmith::client
