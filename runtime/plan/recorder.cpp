#include "runtime/plan/recorder.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <ostream>

#include "generator/model/epilogue.hpp"
#include "generator/model/keys.hpp"
#include "generator/model/types.hpp"
#include "generator/model/view.hpp"
#include "generator/support/files.hpp"
#include "runtime/library/problem_text.hpp"

namespace gemmsmith {
namespace {

/// Writes a problem as the keys of a spec's entry, in JSON.
class SpecWriter {
 public:
  SpecWriter(const Problem& problem, const Conditions& conditions) : problem_(problem), conditions_(conditions) {
    // A spec's indices are letters, and the C API's any numbers. Letters are kept where all labels are letters.
    constexpr Label first_ideograph = 0x4E00;
    const bool keep =
        std::ranges::all_of(problem.extents, [](const auto& each) { return is_ascii_letter(each.first); });
    const auto add = [&](Label label) {
      const auto count = static_cast<Label>(letters_.size());
      const Label fresh = count < 26 ? 'a' + count : first_ideograph + count;
      letters_.try_emplace(label, label_text(keep ? label : fresh));
    };
    for (const Operand operand : problem.operands()) std::ranges::for_each(problem.tensor(operand).labels, add);
    for (const Window& window : problem.structure.windows) add(window.tap);
  }

  /// All but beta and the count.
  [[nodiscard]] std::string keys() const {
    Keys types;
    for (const Operand operand : first_four) {
      types.push_back(fmt::format(R"("{:c}": "{}")", 'a' + operand, name_of(problem_.tensors[operand].type)));
    }
    if (problem_.compute != Compute::standard) {
      types.push_back(fmt::format(R"("compute": "{}")", name_of(problem_.compute)));
    }
    Keys keys{fmt::format(R"("contraction": "{},{}->{}")", letters_of(operand_a), letters_of(operand_b),
                          letters_of(operand_d))};
    if (!problem_.structure.members) keys.push_back(sizes_of(problem_));
    add_map(keys, "types", types);
    for (const Operand operand : first_four) {
      keys.push_back(fmt::format(R"("{:c}": {{{}}})", 'a' + operand, layout_of(operand)));
    }
    add_fusion(keys);
    add_inputs(keys);
    add_structure(keys);
    add_windows(keys);
    add_members(keys);
    return fmt::format("{}", fmt::join(keys, ", "));
  }

 private:
  using Keys = std::vector<std::string>;

  static constexpr std::array first_four{operand_a, operand_b, operand_c, operand_d};

  static void add_map(Keys& keys, std::string_view key, const Keys& members) {
    if (!members.empty()) keys.push_back(fmt::format(R"("{}": {{{}}})", key, fmt::join(members, ", ")));
  }

  static std::string_view text_of(Uplo uplo) { return uplo == Uplo::lower ? "lower" : "upper"; }

  [[nodiscard]] std::string letters_of(Operand operand) const {
    std::string word;
    for (const Label label : problem_.tensor(operand).labels) word += letters_.at(label);
    return word;
  }

  [[nodiscard]] std::string sizes_of(const Problem& problem) const {
    Keys sizes;
    for (const auto& [label, letter] : letters_) {
      sizes.push_back(fmt::format(R"("{}": {})", letter, problem.extents.at(label)));
    }
    std::ranges::sort(sizes);
    return fmt::format(R"("sizes": {{{}}})", fmt::join(sizes, ", "));
  }

  [[nodiscard]] i64 own_extent(Operand input, Label label) const {
    const std::vector<Label>& labels = problem_.tensors[input].labels;
    return problem_.own_extent(input, static_cast<std::size_t>(std::ranges::find(labels, label) - labels.begin()));
  }

  /// The keys that place an operand in memory. A spec lays out a batch of pointers by strides, so it gets some.
  [[nodiscard]] std::string layout_of(Operand operand) const {
    const Tensor& tensor = problem_.tensor(operand);
    std::vector<i64> strides = tensor.strides;
    for (std::size_t i = 0; i < strides.size(); ++i) {
      if (tensor.labels[i] != problem_.pointer_batch || operand >= operand_count) continue;
      strides[i] = round_up<i64>(span_of(problem_, operand).size(), useful_alignment_bytes);
    }
    const int alignment_bytes =
        gains_by_alignment(operand) ? conditions_.alignment_bytes[operand] : useful_alignment_bytes;
    return fmt::format(R"({}"offset": {}{})",
                       problem_.structure.members ? "" : fmt::format(R"("strides": [{}], )", fmt::join(strides, ", ")),
                       alignment_bytes < useful_alignment_bytes ? alignment_bytes / bytes_of(tensor.type) : 0,
                       tensor.conjugate ? R"(, "conj": true)" : "");
  }

  [[nodiscard]] std::string array_of(Operand operand) const {
    return fmt::format(R"("type": "{}", {})", name_of(problem_.tensor(operand).type), layout_of(operand));
  }

  [[nodiscard]] std::string tensor_of(std::string_view name, Operand operand) const {
    return fmt::format(R"("{}": {{"indices": "{}", {}}})", name, letters_of(operand), array_of(operand));
  }

  [[nodiscard]] std::string blocks_of(Operand operand) const {
    const std::vector<Label>& labels = problem_.tensor(operand).labels;
    std::string text = fmt::format(R"("indices": "{}", )", letters_of(operand));  // since other tools may sort the keys
    for (std::size_t i = 0; i < labels.size(); ++i) {
      text += fmt::format(R"("{}": {}, )", letters_.at(labels[i]), i64{1} << problem_.block_bits(operand, i));
    }
    return text + layout_of(operand);
  }

  [[nodiscard]] std::string gather_of(Operand input, Operand operand) const {
    return fmt::format(R"("index": "{}", "extent": {}, {})", letters_of(operand),
                       own_extent(input, problem_.tensor(operand).labels[0]), array_of(operand));
  }

  void add_inputs(Keys& keys) const {
    std::map<std::string_view, Keys> maps;
    for (const auto& [operand, tensor] : problem_.extras) {
      const Role& role = role_table[operand];
      if (role.spec_key.empty()) continue;
      const Operand input = role.input.value();
      maps[role.spec_key].push_back(fmt::format(R"("{}": {{{}}})", role_table[input].key,
                                                has_blocks(operand) ? blocks_of(operand) : gather_of(input, operand)));
    }
    for (const auto& [key, inputs] : maps) add_map(keys, key, inputs);
  }

  void add_fusion(Keys& keys) const {
    if (problem_.has(operand_bias)) keys.push_back(tensor_of("bias", operand_bias));
    if (problem_.activation != Activation::none) {
      keys.push_back(fmt::format(R"("activation": "{}")", name_of(problem_.activation)));
    }
    if (problem_.scaled) keys.emplace_back(R"("scales": {})");
    if (problem_.device_scalars) keys.emplace_back(R"("device_scalars": true)");
    if (const auto& batch = problem_.pointer_batch) {
      keys.push_back(fmt::format(R"("pointer_batch": "{}")", letters_.at(*batch)));
    }
    if (!problem_.epilogue) return;
    keys.push_back(fmt::format(R"("epilogue": "{}")", compact_text(*problem_.epilogue)));
    Keys tensors;
    for (const std::string& name : problem_.epilogue->names) {
      tensors.push_back(tensor_of(name, named_operand(static_cast<int>(tensors.size()))));
    }
    add_map(keys, "tensors", tensors);
  }

  void add_structure(Keys& keys) const {
    const Structure& structure = problem_.structure;
    if (structure.ragged) {
      keys.push_back(fmt::format(R"("ragged": {{"index": "{}", "groups": "{}", {}}})", letters_.at(*structure.ragged),
                                 letters_of(operand_group_ends), array_of(operand_group_ends)));
    }
    if (structure.gate) keys.push_back(fmt::format(R"("gate": "{}")", letters_.at(*structure.gate)));
    if (const auto& triangle = structure.triangle) {
      keys.push_back(fmt::format(R"("triangle": {{"uplo": "{}", "row": "{}", "column": "{}", "hermitian": {}}})",
                                 text_of(triangle->uplo), letters_.at(triangle->row), letters_.at(triangle->column),
                                 triangle->hermitian));
    }
    if (const auto& triangular = structure.triangular) {
      keys.push_back(fmt::format(R"("triangular": {{"uplo": "{}", "unit": {}, "solve": {}}})",
                                 text_of(triangular->uplo), triangular->unit, triangular->solves));
    }
    if (structure.nonzeros) {
      keys.push_back(fmt::format(R"("sparse": {{"nonzeros": {}, "type": "{}"}})", *structure.nonzeros,
                                 name_of(problem_.tensor(operand_columns).type)));
    }
  }

  void add_windows(Keys& keys) const {
    Keys inputs;
    for (const Operand input : {operand_a, operand_b}) {
      Keys windows;
      for (const Window& window : problem_.structure.windows) {
        if (window.operand != input) continue;
        windows.push_back(fmt::format(
            R"({{"position": "{}", "tap": "{}", "extent": {}, "stride": {}, "dilation": {}, "padding": {}}})",
            letters_.at(window.position), letters_.at(window.tap), own_extent(input, window.position), window.stride,
            window.dilation, window.padding));
      }
      if (!windows.empty()) inputs.push_back(fmt::format(R"("{:c}": [{}])", 'a' + input, fmt::join(windows, ", ")));
    }
    add_map(keys, "windows", inputs);
  }

  void add_members(Keys& keys) const {
    if (!problem_.structure.members) return;
    Keys members;
    for (i64 number = 0; number < problem_.structure.members->count; ++number) {
      const Problem member = problem_.member(number);
      std::string text = sizes_of(member);
      for (const Operand operand : first_four) {
        text += fmt::format(R"(, "{:c}": {{"strides": [{}]}})", 'a' + operand,
                            fmt::join(member.tensors[operand].strides, ", "));
      }
      members.push_back('{' + text + '}');
    }
    keys.push_back(fmt::format(R"("members": [{}])", fmt::join(members, ", ")));
    if (problem_.structure.members->device_pointers) keys.emplace_back(R"("device_pointers": true)");
  }

  const Problem& problem_;
  const Conditions& conditions_;
  std::map<Label, std::string> letters_;
};

class Recorder {
 public:
  using Tallies = std::map<std::string, std::shared_ptr<Tally>>;  // by spec

  /// Never destroyed, since other libraries may plan while the process exits.
  static Recorder& instance() {
    static const std::unique_ptr<Recorder, void (*)(Recorder*)> writes_at_exit(
        new Recorder, [](Recorder* recorder) { recorder->write_all(); });
    static Recorder* const recorder = writes_at_exit.get();
    return *recorder;
  }

  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  void write_all() {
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
  /// A forked child counts only its own calls.
  Recorder() {
    pthread_atfork(nullptr, nullptr, [] { instance().clear_counts(); });
  }

  void clear_counts() {
    for (const auto& [path, tallies] : files) {
      for (const auto& [spec, tally] : tallies) std::ranges::fill(*tally, 0);
    }
  }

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
    replace_or_write_through(
        path, [&](std::ostream& out) { out << fmt::format("{{\"problems\": [{}\n]}}\n", fmt::join(problems, ",")); });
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
  const std::string spec = SpecWriter(problem, conditions).keys();
  Recorder& recorder = Recorder::instance();
  const std::scoped_lock lock(recorder.mutex);
  std::shared_ptr<Tally>& tally = recorder.files[path][spec];
  if (!tally) tally = std::make_shared<Tally>();
  return tally;
}

}  // namespace gemmsmith
