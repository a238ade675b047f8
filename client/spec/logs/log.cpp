#include "client/spec/logs/log.hpp"

#include "client/spec/logs/calls.hpp"
#include "client/spec/refusal.hpp"
#include "client/text.hpp"

namespace gemmsmith::client {
namespace {

/// A log that was copied from a web page has no-break spaces.
std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00A0";
  std::string plain;
  for (std::size_t at = 0; (at = text.find(no_break_space)) != std::string_view::npos;) {
    plain.append(text.substr(0, at)).push_back(' ');
    text.remove_prefix(at + no_break_space.size());
  }
  return plain.append(text);
}

}  // namespace

void Calls::add(GemmRecord record) {
  record.is_logged = true;
  cases_.announce(1, record.line);
  try {
    importer_.add(record.to_case());
    ++added_;
  } catch (const Refusal& refusal) {
    skip(record.line, refusal.what());
  }
}

void Calls::add_other(int line) {
  if (others_.count++ == 0) others_.first_line = line;
}

void Calls::skip(int line, const std::string& cause) {
  if (unusable_.count++ == 0) unusable_ = {1, line, cause};
}

void Calls::leave_out(std::string_view feature) {
  cases_.note("calls with " + printable(feature) + " are read as the product alone");
}

bool Calls::finish() {
  if (added_ == 0 && unusable_.count > 0) throw Refusal(unusable_.first_line, unusable_.first_cause);
  if (added_ == 0 && others_.count > 0) throw Refusal(others_.first_line, "the log has calls, but none is a GEMM");
  const auto skipped = [](i64 count) {
    return "skipped " + std::to_string(count) + (count == 1 ? " entry" : " entries");
  };
  if (others_.count > 0) cases_.note(skipped(others_.count) + " for functions other than GEMM");
  if (unusable_.count > 0) {
    cases_.note(skipped(unusable_.count) + " that cannot be used, the first on line " +
                std::to_string(unusable_.first_line) + ": " + unusable_.first_cause);
  }
  return added_ > 0;
}

std::string_view value_of(const Settings& settings, std::string_view key) {
  std::string_view found;
  for (const auto& [given, value] : settings) {
    if (same_word(given, key)) found = value;
  }
  return found;
}

bool read_log(std::string_view text, Collector& cases) {
  const std::string plain = with_plain_spaces(text);
  const std::vector<std::string_view> lines = lines_of(plain);
  Calls calls(cases);
  read_rocm_calls(lines, calls);
  read_cublas_calls(lines, calls);
  read_tunable_op_calls(lines, calls);
  return calls.finish();
}

bool read_log(const Node& root, Collector& cases) {
  Calls calls(cases);
  for (const Node* item : root.items) {
    Settings settings;
    for (const Member& member : item->members) settings.emplace_back(member.key->text, member.value->text);
    read_profile_call(settings, item->line, calls);
  }
  return calls.finish();
}

}  // namespace gemmsmith::client
