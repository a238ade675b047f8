#include "client/spec/reader.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "client/spec/collector.hpp"
#include "client/spec/document.hpp"
#include "client/spec/entry.hpp"
#include "client/spec/refusal.hpp"
#include "client/text.hpp"
#include "generator/model/error.hpp"

namespace gemmsmith::client {
namespace {

[[noreturn]] void refuse_file(const std::string& file, const std::string& cause) {
  throw Error(ErrorKind::invalid_argument, fmt::format("{}: {}", printable(file), cause));
}

/// Stops once past the limit, so an endless stream is refused like a large file.
std::string read_bytes(std::FILE* stream, const std::string& file) {
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), stream)) {
    bytes.append(chunk.data(), size);
    if (bytes.size() > max_file_bytes) {
      refuse_file(file, fmt::format("is larger than the limit of {} MiB", max_file_bytes >> 20));
    }
  }
  if (std::ferror(stream) != 0) refuse_file(file, "cannot be read: " + std::generic_category().message(errno));
  return bytes;
}

std::string read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!stream) refuse_file(path, "cannot be opened: " + std::generic_category().message(errno));
  return read_bytes(stream.get(), path);
}

/// Formats are told apart here, by content and never by the file's name.
void read_text(std::string_view text, Collector& cases) {
  const Document document = parse_document(text);
  if (document.roots.empty()) throw Refusal(1, "the spec is empty; it needs a list of 'problems'");
  for (const Node* root : document.roots) read_entries(*root, cases);
}

void collect(std::string bytes, const std::string& file, Collector& cases) {
  const std::optional<std::string> text = decode_file(std::move(bytes));
  if (!text || text->find('\0') != std::string::npos) {
    refuse_file(file, "is not text in UTF-8, nor in UTF-16 or UTF-32 with a byte-order mark");
  }
  try {
    cases.start_file(file);
    read_text(*text, cases);
  } catch (const Refusal& refusal) {
    refuse_file(fmt::format("{}:{}", file, refusal.line()), refusal.what());
  }
}

}  // namespace

std::vector<Case> read_specs(const std::vector<std::string>& paths, const ReadOptions& options) {
  Collector cases(options);
  for (const std::string& path : paths) {
    const std::string file = path == "-" ? "<stdin>" : path;
    collect(path == "-" ? read_bytes(stdin, file) : read_file(path), file, cases);
  }
  return std::move(cases).finish();
}

std::vector<Case> parse_spec(std::string bytes, const std::string& file, const ReadOptions& options) {
  Collector cases(options);
  collect(std::move(bytes), file, cases);
  return std::move(cases).finish();
}

std::string place_of(const Case& item) {
  return fmt::format("{}:{}: problem {}", printable(item.file), item.line, in_quotes(item.name));
}

}  // namespace gemmsmith::client
