#include "client/output/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "client/text.hpp"

namespace gemmsmith::client {

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {
  for (Column& column : columns_) column.width = std::max(column.width, columns_of(column.title));
}

void Table::make_room(const Row& row) {
  constexpr int widest = 64;
  for (std::size_t i = 0; i < row.size(); ++i) {
    columns_[i].width = std::max(columns_[i].width, std::min(columns_of(printable(row[i])), widest));
  }
}

std::string Table::header() const {
  Row titles;
  for (const Column& column : columns_) titles.push_back(column.title);
  return line(titles);
}

std::string Table::line(const Row& row) const {
  std::string text;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const std::string cell = printable(row[i]);
    const std::string padding(std::max(0, columns_[i].width - columns_of(cell)), ' ');
    text += columns_[i].align == Align::left ? cell + padding : padding + cell;
    text += "  ";
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text + '\n';
}

std::string Table::render(const std::vector<Row>& rows) {
  for (const Row& row : rows) make_room(row);
  std::string text = header();
  for (const Row& row : rows) text += line(row);
  return text;
}

std::string figure(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  const int decimals = 2 - static_cast<int>(std::floor(std::log10(std::abs(value))));
  return decimals > 5 ? fmt::format("{:.1e}", value) : fmt::format("{:.{}f}", value, std::max(decimals, 0));
}

std::string bytes_text(double bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  if (bytes < 1024) return bytes == 0 ? "0" : fmt::format("{} B", bytes);
  std::size_t unit = 0;
  for (bytes /= 1024; bytes >= 1024 && unit + 1 < units.size(); bytes /= 1024) ++unit;
  return fmt::format("{} {}", figure(bytes), units[unit]);
}

}  // namespace gemmsmith::client
