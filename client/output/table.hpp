// Aligned text whose widths are settled before the first row, so that rows can be shown as they come.
#pragma once

#include <string>
#include <vector>

namespace gemmsmith::client {

class Table {
 public:
  enum class Align { left, right };

  struct Column {
    std::string title;
    Align align = Align::left;
    int width = 0;  // at least
  };

  using Row = std::vector<std::string>;

  explicit Table(std::vector<Column> columns);

  /// Widens the columns for a row that will come, up to a limit: one long name should not push every row aside.
  void make_room(const Row& row);

  // Each is one line, with control characters spelled out.
  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::string line(const Row& row) const;

  /// The header and all the rows.
  [[nodiscard]] std::string render(const std::vector<Row>& rows);

 private:
  std::vector<Column> columns_;
};

/// Three significant digits, and more only before the point: 0.0123, 12.3, 12345.
std::string figure(double value);

/// Such as "0", "512 B" or "1.50 MiB".
std::string bytes_text(double bytes);

}  // namespace gemmsmith::client
