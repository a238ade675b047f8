#include "client/report/page.hpp"

#include "client/report/result_file.hpp"

namespace gemmsmith::client {
namespace {

/// In JSON these letters occur only within strings. Without them no name can end the element or open a comment.
std::string for_script_element(std::string_view json) {
  std::string text;
  for (const char letter : json) {
    switch (letter) {
      case '<': text += "\\u003c"; break;
      case '>': text += "\\u003e"; break;
      case '&': text += "\\u0026"; break;
      default: text += letter;
    }
  }
  return text;
}

}  // namespace

std::string report_page(const std::vector<std::string>& result_paths) {
  std::string files;
  for (const std::string& path : result_paths) {
    files += (files.empty() ? "" : ",\n") + for_script_element(read_result_file(path));
  }

  // One pass over the template, so that a name which looks like a marker is left alone.
  const PageSource source = page_source();
  std::string_view rest = source.html;
  std::string page;
  const auto fill = [&](std::string_view marker, std::string_view content) {
    const std::size_t start = rest.find(marker);
    page.append(rest.substr(0, start)).append(content);
    rest.remove_prefix(start + marker.size());
  };
  fill("{{style}}", source.style);
  fill("{{results}}", files);
  fill("{{script}}", source.script);
  return page.append(rest);
}

}  // namespace gemmsmith::client
