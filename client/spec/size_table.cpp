#include "client/spec/size_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/spec/importer.hpp"
#include "client/spec/refusal.hpp"
#include "client/spec/table.hpp"
#include "client/spec/values.hpp"
#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

using Key = GemmRecord::Key;

struct Rows {
  Row next() {
    const char* start = rest.data();
    line = next_line;
    Row row = take_row(rest, separator, line);
    next_line += static_cast<int>(std::count(start, rest.data(), '\n'));
    return row;
  }

  std::string_view rest;
  char separator;
  int next_line;
  int line = 0;  // of the last row
};

/// The rows from the header on. A title may name m, n and k too, so a header is one that a row with a digit follows.
std::optional<Rows> find_header(std::string_view text) {
  constexpr int max_title_lines = 100;
  std::optional<Rows> found;
  for (int number = 1; number <= max_title_lines && !text.empty(); ++number) {
    if (text.starts_with('#')) text.remove_prefix(1);
    const std::string_view line = text.substr(0, text.find('\n'));
    if (const auto separator = header_separator(line); separator && !contains(line, " -m ")) {  // or it is a command
      found = {text, *separator, number};
    } else if (found && found->separator != ' ' && line.find_first_of("0123456789") != std::string_view::npos &&
               std::ranges::count(line, found->separator) >= 2) {
      break;
    } else if (found &&
               std::ranges::count_if(split(line, " \t"), [](auto word) { return std::isdigit(word[0] & 0x7F); }) >= 3) {
      break;
    }
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return found;
}

/// The header with only the titles that are read.
Row known_titles(Row header, int line, Collector& cases) {
  std::array<std::string, Key::key_count> seen;
  std::string ignored;
  for (std::string& title : header) {
    const std::optional<Key> key = GemmRecord::key_named(title);
    if (key && (seen[*key].empty() || *key == Key::extra || *key == Key::unsupported)) {
      seen[*key] = title;
    } else if (key && *key < Key::name) {
      throw Refusal(line, fmt::format("the columns {} and {} mean the same; remove one", in_quotes(seen[*key]),
                                      in_quotes(title)));
    } else if (!title.empty()) {
      ignored += (ignored.empty() ? "" : ", ") + in_quotes(std::exchange(title, ""));
    }
  }
  if (!ignored.empty()) cases.note("these columns are ignored: " + ignored);
  return header;
}

bool states_layout(const Row& header) {
  return std::ranges::any_of(header, [](const std::string& title) {
    const Key key = GemmRecord::key_named(title).value_or(Key::name);
    return key >= Key::transa && key <= Key::stride_d;
  });
}

/// Spelled as here, these columns are in no tables but aiter's, and those of the tuners that it grew from. A table
/// that states its own layout keeps it.
bool is_aiter(const Row& header) {
  static constexpr auto own =
      words("outdtype", "scaleab", "bpreshuffle", "q_dtype_w", "cu_num", "libtype", "solidx", "kernelid");
  const auto is_own = [](const std::string& title) {
    return std::ranges::any_of(own, [&](auto word) { return word.size() == title.size() && same_word(word, title); });
  };
  if (header == Row{"M", "N", "K", "bias", "dtype"}) return true;  // the oldest of them
  return std::ranges::any_of(header, is_own) && !states_layout(header);
}

/// Row-major y = x @ w.T is, in the same memory, column-major y.T = w @ x.T.
void read_as_aiter(const Settings& row, GemmRecord& record, Collector& cases) {
  cases.note("read as aiter's row-major x[M,K] @ w[N,K].T, which is TN with m and n exchanged");
  record.exchanges_m_and_n = true;
  record.values[Key::transposes] = "TN";
  const std::string kernel = folded(value_of(row, "kernelName"));
  if (contains(kernel, "preshuffle"))
    throw Refusal(record.line, "'kernelName' has preshuffled weights, which are not supported");
  if (record.values[Key::type].empty() && record.values[Key::type_a].empty() && !cases.options().type) {
    throw Refusal(record.line, "this table of aiter's has no column of types; give --type");
  }
  const std::string_view quantised = value_of(row, "q_dtype_w");
  if (contains(quantised, "int8")) {
    record.values[Key::extra] = "q_dtype_w: int8 with scales";
  } else if (contains(kernel, "rowwise")) {
    record.values[Key::scale_ab] = "rowwise";
  } else if (contains(kernel, "blockscale")) {
    record.values[Key::scale_ab].clear();
    record.values[Key::scale_a] = "BLK128x128_32F";
    record.values[Key::scale_b] = "VEC128_32F";
  } else if (contains(quantised, "8") && !cases.options().drop_epilogues) {
    record.values[Key::scale_ab] = "1";
    cases.note("'q_dtype_w' does not say how x and w are scaled; each is read with a single scale");
  }
}

/// Empty, a comment, or a rule or fence of Markdown.
bool is_decoration(const Row& row) {
  if (!row.empty() && (row[0] == "#" || row[0].starts_with("# "))) return true;
  return std::ranges::all_of(
      row, [](const std::string& cell) { return cell.find_first_not_of("-:=+`") == std::string::npos; });
}

/// A spreadsheet's last row often adds up its columns, and would pass for a large problem.
bool is_summary(const Row& row) {
  static constexpr auto titles =
      words("total", "total:", "totals", "subtotal", "grand total", "sum", "average", "mean");
  return std::ranges::any_of(row, [](const std::string& cell) { return is_among(cell, titles); });
}

}  // namespace

bool read_size_table(std::string_view text, Collector& cases) {
  std::optional<Rows> rows = find_header(text);
  if (!rows) return false;
  const Row header = rows->next();
  const Row titles = known_titles(header, rows->line, cases);
  const bool from_aiter = is_aiter(header);
  if (!from_aiter && !states_layout(header) && !std::ranges::search(header, Row{"M", "N", "K"}).empty()) {
    cases.note(
        "no column gives a layout, so this is column-major NN; for aiter's x @ w.T, add 'outdtype' to the header");
  }

  Importer importer(cases);
  bool has_sizes = false;
  while (!rows->rest.empty()) {
    Row row = rows->next();
    if (is_decoration(row) || row == header) continue;
    if (row.size() > header.size()) {
      throw Refusal(rows->line, fmt::format("the row has {} cells but the header has {}", row.size(), header.size()));
    }
    GemmRecord record{.line = rows->line};
    const Settings settings = settings_of(titles, row, rows->separator);
    record.set(settings);
    const auto lacks = [&](auto... key) { return (record.values[key].empty() && ...); };
    if (lacks(Key::m, Key::n, Key::k) || is_summary(row)) {
      cases.note(fmt::format("line {} is a summary or has no sizes, and is skipped", record.line));
      continue;
    }
    if (from_aiter) read_as_aiter(settings_of(header, row, rows->separator), record, cases);
    cases.announce(1, record.line);
    importer.add(record.to_case(cases), Importer::Repeat::kept);
    has_sizes = true;
  }
  if (!has_sizes) throw Refusal(rows->line, "the table has a header but no sizes");
  return true;
}

}  // namespace gemmsmith::client
