// The report: one HTML file that holds the results as data, and the style and script that draw them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gemmsmith::client {

/// The files of client/report/page, as they were when the command was built.
struct PageSource {
  std::string_view html;  // with {{style}}, {{results}} and {{script}} in that order
  std::string_view style;
  std::string_view script;
};

PageSource page_source();

/// Throws `invalid_argument` if a path is not a file of results.
std::string report_page(const std::vector<std::string>& result_paths);

}  // namespace gemmsmith::client
