// The built-in library, the modes that need no other thread, and remembered choices, on a device that runs nothing.
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "generator/support/process.hpp"
#include "runtime/plan/plan_form.hpp"
#include "tests/runtime/builtin.hpp"
#include "tests/runtime/fake_device.hpp"
#include "tests/runtime/fresh_process.hpp"
#include "tests/runtime/support.hpp"
#include "tests/runtime/variable.hpp"

namespace gemmsmith {
namespace {

class Modes : public testing::Test {
 protected:
  Modes() { write_hollow_builtin(settings.builtin, platform); }

  /// As in a new process, but for what `0` pins.
  std::shared_ptr<Handle> open() {
    auto owned = std::make_unique<FakeDevice>();
    device = owned.get();
    return std::make_shared<Handle>(std::move(owned), settings);
  }

  static std::string plan(const std::shared_ptr<Handle>& handle, const Problem& problem, const Options& options) {
    Choice choice = select(*handle, problem, options);
    const Reach::Limit limit = limit_of(choice.jit);
    return PlanForm(handle, problem, {}, std::move(choice), limit).solution;
  }

  /// A problem for which the generator has something better than the built-in set.
  [[nodiscard]] static Problem improvable() {
    const Selector selector({target_for("sm_90a"), platform, ""}, "", "");
    for (i64 size = 33;; size += 30) {
      Problem problem = make_problem("akb", "kc", "cba", {{'a', size}, {'b', size}, {'c', 7}, {'k', 5}});
      if (!selector.select(problem, {}, {.builtin = true}).builtin || size > 3000) return problem;
    }
  }

  template <class Action>
  static std::string said_by(const Action& action) {
    testing::internal::CaptureStderr();
    action();
    return testing::internal::GetCapturedStderr();
  }

  static bool has(const std::string& text, const char* words) { return text.find(words) != std::string::npos; }

  static constexpr const char* platform = "host:sm_90a";
  const Options waiting{.jit = Jit::wait}, cached{.jit = Jit::cached}, builtin{.jit = Jit::builtin};
  Scratch scratch;
  Settings settings{.cache_dir = scratch.path("cache"), .builtin = scratch.path("builtin"), .table = false};
  FakeDevice* device = nullptr;
};

TEST_F(Modes, OpeningLoadsNothingAndBuiltinTouchesNeitherCompilerNorCache) {
  const auto handle = open();
  EXPECT_TRUE(handle->has_builtin());
  EXPECT_EQ(device->calls, 0);
  for (const Problem& problem : {improvable(), make_gemm(300, 200, 100), make_gemm(0, 1, 1), make_gemm(4, 4, 0)})
    plan(handle, problem, builtin);
  EXPECT_GT(handle->kernels().counters().from_library, 0);
  EXPECT_EQ(device->identities_given, 0);
  EXPECT_FALSE(std::filesystem::exists(settings.cache_dir));
}

TEST_F(Modes, BuiltinChoosesAlikeWhateverWasCompiledBefore) {
  const Problem problem = improvable();
  const std::string first = plan(open(), problem, builtin);
  const std::string best = plan(open(), problem, waiting);
  ASSERT_NE(best, first);

  // The library names the better solution, but lacks its code.
  Library library;
  library.add({platform, "any", problem, {}, best});
  library.merge_into(settings.library = scratch.path("library"));
  const auto handle = open();
  EXPECT_EQ(plan(handle, problem, waiting), best);
  EXPECT_EQ(plan(handle, problem, builtin), first);
  EXPECT_TRUE(
      fails_with("GEMMSMITH_JIT=builtin", [&] { plan(handle, problem, {.solution = best, .jit = Jit::builtin}); }));

  const Program program = generate(problem, {}, handle->target(), best);
  for (const Kernel* kernel : kernels_of(program)) CodeStore(settings.library, platform).store(*kernel, "code");
  handle->use_library(settings.library);
  EXPECT_EQ(plan(handle, problem, builtin), best);
  handle->use_library("");
  EXPECT_EQ(plan(handle, problem, builtin), first);
}

TEST_F(Modes, ZeroTakesWhatIsCachedAndThenKeepsToItsChoice) {
  const Problem problem = improvable();
  const auto handle = open();
  const std::string first = plan(handle, problem, cached);
  const std::string best = plan(handle, problem, waiting);
  ASSERT_NE(best, first);
  EXPECT_EQ(plan(handle, problem, cached), first);
  EXPECT_EQ(plan(open(), problem, cached), first);

  std::filesystem::rename(settings.cache_dir, scratch.path("another process's"));
  settings.cache_dir = scratch.path("another process's");
  const auto later = open();
  EXPECT_EQ(plan(later, problem, cached), best);
  EXPECT_EQ(later->kernels().counters().compiled, 0);
}

TEST_F(Modes, TheOptionOverridesTheEnvironmentAndThatTheDefault) {
  const Problem problem = make_gemm(4, 4, 4);
  EXPECT_EQ(select(*open(), problem, {}).jit, Jit::wait);
  EXPECT_EQ(select(*open(), problem, {.default_jit = Jit::builtin}).jit, Jit::builtin);
  settings.jit = Jit::cached;
  EXPECT_EQ(select(*open(), problem, {.default_jit = Jit::builtin}).jit, Jit::cached);
  EXPECT_EQ(select(*open(), problem, {.jit = Jit::background}).jit, Jit::background);
}

TEST_F(Modes, WithoutBuiltinKernelsTwoOfThemMeanWait) {
  settings.library = std::exchange(settings.builtin, "");
  EXPECT_TRUE(open()->has_builtin());
  settings = {.logging = true};
  for (const Jit jit : {Jit::builtin, Jit::background}) {
    const std::string log =
        said_by([&] { EXPECT_EQ(select(*open(), make_gemm(4, 4, 4), {.default_jit = jit}).jit, Jit::wait); });
    EXPECT_TRUE(has(log, "no built-in kernels")) << log;
  }
}

TEST_F(Modes, AModeThatWasAskedForAndMeansWaitIsSaidOnce) {
  in_fresh_process("", [&] {
    std::filesystem::remove_all(scratch.path(""));  // this process runs no destructor
    settings = {};
    const auto said = [&](const Options& options) {
      return said_by([&] { EXPECT_EQ(select(*open(), make_gemm(4, 4, 4), options).jit, Jit::wait); });
    };
    EXPECT_EQ(said({.default_jit = Jit::builtin}), "");
    EXPECT_TRUE(has(said({.jit = Jit::builtin}), "no built-in kernels"));
    EXPECT_EQ(said({.jit = Jit::background}), "");
  });
}

TEST_F(Modes, AnotherPlatformsKernelsDoNotCount) {
  write_hollow_builtin(settings.builtin = settings.library = scratch.path("gpu"), "sm_90a");
  EXPECT_FALSE(open()->has_builtin());
}

TEST_F(Modes, ADamagedBuiltinLibraryIsSaidOnceAndLeftOut) {
  const auto expect_left_out = [&](const char* words, int failing_call) {
    const std::string said = said_by([&] {
      for (int i = 0; i < 2; ++i) {
        const auto handle = open();
        device->failing_call = failing_call;
        EXPECT_EQ(select(*handle, make_gemm(4, 4, 4), builtin).jit, Jit::wait);
        plan(handle, make_gemm(4, 4, 4), builtin);
      }
    });
    EXPECT_TRUE(has(said, words) && said.find(words) == said.rfind(words)) << said;
  };
  for (const auto& file : std::filesystem::directory_iterator(CodeStore(settings.builtin, platform).folder()))
    std::filesystem::resize_file(file, 1);
  expect_left_out("are left out", 0);
  write_hollow_builtin(settings.builtin, platform);
  expect_left_out("cannot be loaded: planted", 1);
  std::filesystem::resize_file(index_path(settings.builtin), 30);
  expect_left_out("index.tsv", 0);
}

TEST_F(Modes, ForcingBuiltinCompilesThatSetsChoice) {
  const Problem problem = improvable();
  const std::string choice = plan(open(), problem, builtin);
  settings.builtin.clear();
  const auto handle = open();
  const Options forced{.solution = "builtin", .jit = Jit::builtin};
  EXPECT_EQ(plan(handle, problem, forced), choice);
  EXPECT_GT(handle->kernels().counters().compiled, 0);
  EXPECT_EQ(candidates_for(*handle, problem, forced).size(),
            builtin_candidates(problem, {}, handle->target(), true).size());
}

TEST_F(Modes, TheEnvironmentNamesThemAndATypoIsSaid) {
  for (const auto& [text, jit] : std::initializer_list<std::pair<const char*, Jit>>{{"1", Jit::wait},
                                                                                    {"ON", Jit::wait},
                                                                                    {"wait", Jit::wait},
                                                                                    {"off", Jit::cached},
                                                                                    {"0", Jit::cached},
                                                                                    {"cached", Jit::cached},
                                                                                    {"Builtin", Jit::builtin},
                                                                                    {"background", Jit::background},
                                                                                    {"backgroud", Jit::wait}}) {
    const Variable variable("GEMMSMITH_JIT", text);
    std::optional<Jit> read;
    const std::string said = said_by([&] { read = Settings::from_environment().jit; });
    EXPECT_EQ(read, jit) << text;
    EXPECT_EQ(said.empty(), text != std::string_view("backgroud")) << said;
  }
  const std::string installed = [] {
    const Variable unset("GEMMSMITH_BUILTIN", "");
    return Settings::from_environment().builtin;
  }();
  for (const auto& [text, folder] : {std::pair{"off", ""}, {"/Elsewhere", "/Elsewhere"}, {"1", installed.c_str()}}) {
    const Variable variable("GEMMSMITH_BUILTIN", text);
    EXPECT_EQ(Settings::from_environment().builtin, folder);
  }
}

TEST_F(Modes, ALargeProblemOnThePlainKernelHasAWarningWithTheRemedy) {
  settings.builtin.clear();
  const auto handle = open();
  plan(handle, make_gemm(4, 4, 4), {.solution = "plain"});  // which compiles it
  EXPECT_EQ(select(*handle, make_gemm(3000, 3000, 3000), {.solution = "plain"}).warning, "");
  EXPECT_EQ(select(*handle, make_gemm(8, 8, 8), cached).warning, "");
  const std::string warning = select(*handle, make_gemm(3000, 3000, 3000), cached).warning;
  EXPECT_NE(warning.find("3000x3000x3000"), std::string::npos) << warning;
  EXPECT_NE(warning.find("generate --builtin"), std::string::npos) << warning;
}

class Choices : public Modes {
 protected:
  [[nodiscard]] bool is_remembered(const Conditions& conditions = {}, const Reach& reach = {}) const {
    return selector().recall(problem, conditions, reach).has_value();
  }
  [[nodiscard]] Selector selector() const { return {audience, library, table, DiskCache(settings.cache_dir)}; }

  Selector::Audience audience{target_for("sm_90a"), "sm_90a", "card"};
  std::string library, table;
  Problem problem = improvable();
};

TEST_F(Choices, ASecondProcessSearchesForNothing) {
  EXPECT_FALSE(is_remembered());
  const Selection searched = selector().select(problem, {});
  const Selection recalled = selector().recall(problem, {}, {}).value_or(Selection{});
  EXPECT_EQ(std::tie(recalled.solution, recalled.reason, recalled.predicted_us),
            std::tie(searched.solution, searched.reason, searched.predicted_us));
  EXPECT_EQ(recalled.program.launches.at(0).arguments, searched.program.launches.at(0).arguments);
}

TEST_F(Choices, TheKeyCoversAllThatDecides) {
  selector().select(problem, {});
  EXPECT_FALSE(is_remembered({.alignment_bytes = {4, 16, 16, 16}}));
  EXPECT_FALSE(is_remembered({.workspace_limit_bytes = 0}));
  EXPECT_FALSE(is_remembered({.expect_beta = true}));
  const auto is_forgotten_with = [&](auto& part, auto value) {
    std::swap(part, value);
    const bool forgotten = !is_remembered();
    std::swap(part, value);
    return forgotten && is_remembered();
  };
  Costs costs = *audience.target.costs;
  costs.plain.launch_us += 1;
  Library().merge_into(scratch.path("empty"));
  EXPECT_TRUE(is_forgotten_with(audience.target.costs, std::make_shared<const Costs>(costs)));
  EXPECT_TRUE(is_forgotten_with(audience.target.sm_count, 114));
  EXPECT_TRUE(is_forgotten_with(audience.target.memory_bytes_per_us, 4e6));
  EXPECT_TRUE(is_forgotten_with(audience.model, std::string("other")));
  EXPECT_TRUE(is_forgotten_with(library, scratch.path("empty")));
  EXPECT_TRUE(is_forgotten_with(table, index_text({})));
}

TEST_F(Choices, ADamagedOrUntrustedOneOnlyCostsASearch) {
  namespace fs = std::filesystem;
  const std::string solution = selector().select(problem, {}).solution;
  for (const bool cut : {true, false}) {
    for (const auto& file : fs::directory_iterator(settings.cache_dir)) {
      if (file.path().extension() != ".choice") continue;
      cut ? fs::resize_file(file, 20) : fs::permissions(file, fs::perms::others_write, fs::perm_options::add);
    }
    EXPECT_FALSE(is_remembered());
    EXPECT_EQ(selector().select(problem, {}).solution, solution);
    EXPECT_TRUE(is_remembered());
  }
}

TEST_F(Choices, KeepToTheCachesLimit) {
  const DiskCache disk(settings.cache_dir, 8 * 4096);
  for (int i = 0; i < 20; ++i) ASSERT_TRUE(disk.store(std::to_string(i), "plain", DiskCache::choice));
  EXPECT_LE(count_files(settings.cache_dir, ".choice"), 8);
  EXPECT_EQ(disk.find("19", DiskCache::choice), "plain");
}

TEST_F(Modes, ProcessesShareOneCompileAndADeadOneBlocksNobody) {
  const DiskCache disk(settings.cache_dir);
  for (const bool dies : {false, true}) {
    const std::string key = dies ? "dies" : "lives";
    const std::string began = scratch.path(key.c_str());
    const pid_t child = fork();
    if (child == 0) {
      disk.get(key, [&] {
        std::ofstream(began).put('!');
        usleep(200'000);
        if (dies) raise(SIGKILL);
        return "the child's";
      });
      _exit(0);
    }
    ASSERT_TRUE(comes_true([&] { return std::filesystem::exists(began); }));
    EXPECT_EQ(disk.get(key, [] { return "the parent's"; }), dies ? "the parent's" : "the child's");
    waitpid(child, nullptr, 0);
  }
}

}  // namespace
}  // namespace gemmsmith
