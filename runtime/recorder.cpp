#include "runtime/recorder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "generator/keys.hpp"
#include "generator/model/types.hpp"
#include "runtime/library/files.hpp"
#include "runtime/library/problem_text.hpp"

namespace gemmsmith {
namespace {

/// A spec's indices are letters, and the C API's any numbers. Letters are kept where all labels are letters.
std::map<Label, std::string> letters_for(const Problem& problem) {
  constexpr Label first_ideograph = 0x4E00;
  const bool keep = std::ranges::all_of(problem.extents, [](const auto& each) { return is_ascii_letter(each.first); });
  std::map<Label, std::string> letters;
  for (const Tensor& tensor : problem.tensors) {
    for (const Label label : tensor.labels) {
      const auto count = static_cast<Label>(letters.size());
      const Label fresh = count < 26 ? 'a' + count : first_ideograph + count;
      letters.try_emplace(label, label_text(keep ? label : fresh));
    }
  }
  return letters;
}

/// The keys of a spec's problem but for beta and the count.
std::string spec_of(const Problem& problem, const Conditions& conditions) {
  const std::map<Label, std::string> letters = letters_for(problem);
  std::vector<std::string> sizes;
  sizes.reserve(letters.size());
  for (const auto& [label, letter] : letters)
    sizes.push_back(fmt::format("\"{}\": {}", letter, problem.extents.at(label)));
  std::ranges::sort(sizes);

  std::array<std::string, operand_count> words;
  std::string types;
  std::string operands;
  for (int operand = 0; operand < operand_count; ++operand) {
    const Tensor& tensor = problem.tensors[operand];
    for (const Label label : tensor.labels) words[operand] += letters.at(label);
    const int alignment_bytes = conditions.alignment_bytes[operand];
    types += fmt::format(R"({}"{:c}": "{}")", operand == 0 ? "" : ", ", 'a' + operand, name_of(tensor.type));
    operands +=
        fmt::format(R"(, "{:c}": {{"strides": [{}], "offset": {}{}}})", 'a' + operand, fmt::join(tensor.strides, ", "),
                    alignment_bytes < useful_alignment_bytes ? alignment_bytes / bytes_of(tensor.type) : 0,
                    tensor.conjugate ? R"(, "conj": true)" : "");
  }
  if (problem.compute != Compute::standard) types += fmt::format(R"(, "compute": "{}")", name_of(problem.compute));
  return fmt::format(R"("contraction": "{},{}->{}", "sizes": {{{}}}, "types": {{{}}}{})", words[operand_a],
                     words[operand_b], words[operand_d], fmt::join(sizes, ", "), types, operands);
}

class Recorder {
 public:
  using Tallies = std::map<std::string, std::shared_ptr<Tally>>;  // by spec

  static Recorder& instance() {
    static Recorder recorder;
    return recorder;
  }

  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  ~Recorder() {
    const std::scoped_lock lock(mutex);
    for (const auto& [path, tallies] : files) {
      try {
        write(path, tallies);
      } catch (const std::exception& error) {
        std::fprintf(stderr, "gemmsmith: GEMMSMITH_RECORD: %s\n", error.what());
      }
    }
  }

  std::mutex mutex;
  std::map<std::string, Tallies> files;

 private:
  Recorder() = default;

  void write(std::string path, const Tallies& tallies) const {
    if (const std::size_t at = path.find("%p"); at != std::string::npos) {
      path.replace(at, 2, std::to_string(getpid()));
    } else if (getpid() != owner_) {
      return;  // a forked child must not overwrite its parent's file
    }
    std::vector<std::string> problems;
    for (const auto& [spec, tally] : tallies) {
      for (const int beta : {0, 1}) {
        const i64 count = (*tally)[beta];
        if (count > 0) problems.push_back(fmt::format("\n  {{{}, \"beta\": {}, \"count\": {}}}", spec, beta, count));
      }
    }
    replace_file(path, fmt::format("{{\"problems\": [{}\n]}}\n", fmt::join(problems, ",")));
  }

  pid_t owner_ = getpid();
};

}  // namespace

void start_recording(const std::string& path) {
  Recorder& recorder = Recorder::instance();
  const std::scoped_lock lock(recorder.mutex);
  recorder.files.try_emplace(path);
}

std::shared_ptr<Tally> tally_for(const std::string& path, const Problem& problem, const Conditions& conditions) {
  const std::string spec = spec_of(problem, conditions);
  Recorder& recorder = Recorder::instance();
  const std::scoped_lock lock(recorder.mutex);
  std::shared_ptr<Tally>& tally = recorder.files[path][spec];
  if (!tally) tally = std::make_shared<Tally>();
  return tally;
}

}  // namespace gemmsmith
