// Libraries and selection, with made-up measurements and a device that runs nothing.
#include "runtime/library/library.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>
#include <set>

#include "generator/generator.hpp"
#include "generator/support/files.hpp"
#include "runtime/library/index.hpp"
#include "runtime/library/problem_text.hpp"
#include "runtime/plan/selection.hpp"
#include "runtime/select/catalogue.hpp"
#include "tests/runtime/fake_device.hpp"
#include "tests/runtime/support.hpp"

namespace gemmsmith {
namespace {

namespace fs = std::filesystem;

const char* const small_tile = "wgmma,m=64,n=40,k=64,warps=4,stages=3";
const char* const other_tile = "wgmma,m=64,n=56,k=64,warps=4,stages=3";

Problem typed(Problem problem, Type type = Type::bf16) {
  for (Tensor& tensor : problem.tensors) tensor.type = type;
  return problem;
}

Problem gemm(i64 m, i64 n, i64 k) { return typed(make_problem("mk", "nk", "mn", {{'m', m}, {'n', n}, {'k', k}})); }

LibraryEntry entry(const Problem& problem, const std::string& solution, double time_us = 1e6,
                   double reference_us = 2e6) {
  return {"sm_90a", "card", problem, {}, solution, time_us, "plain", reference_us};
}

class Libraries : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  void store(const LibraryEntry& added) const {
    Library library;
    library.add(added);
    library.merge_into(folder);
  }

  [[nodiscard]] Selector selector(std::string_view table = "") const { return {audience, folder, table}; }

  std::string folder = fs::temp_directory_path() / ("gemmsmith-library-test-" + std::to_string(getpid()));
  Selector::Audience audience{target_for("sm_90a"), "sm_90a", "card"};
};

TEST_F(Libraries, AProblemSurvivesItsText) {
  Problem problem = typed(make_problem("iik", "k", "i", {{'i', 3}, {'k', 5}}), Type::c64);
  problem.extents[-7] = 2;
  problem.tensors[operand_b] = {Type::c64, {'k', -7}, {-2, 0}, true};
  problem.compute = Compute::tf32;
  const std::string text = problem_text(problem, {.alignment_bytes = {8, 256, 16, 16}, .expect_beta = true});
  EXPECT_EQ(text,
            "-7=2,i=3,k=5 c64[i:15,i:5,k:1] c64*[k:-2,-7:0] c64[i:1] c64[i:1] compute=tf32 align=8,16,16,16 beta");
  for (const std::string& each : {text, problem_text(make_problem("", "", "", {}), {})}) {
    Problem read;
    Conditions conditions;
    parse_problem(each, read, conditions);
    EXPECT_EQ(problem_text(read, conditions), each);
  }
}

TEST_F(Libraries, AFusedProblemSurvivesItsText) {
  const std::string text =
      "b=2,k=5,m=3 f16[b:0,m:5,k:1] f16[b:0,k:1] f16[b:0,m:1] f16[b:0,m:1] bias=f32[m:-1] activation=silu scaled "
      "device_scalars pointer_batch=b align=16,16,16,16,4";
  Problem problem;
  Conditions conditions;
  parse_problem(text, problem, conditions);
  EXPECT_TRUE(problem.fusion() == (Fusion{true, true, true, Activation::silu}) && problem.pointer_batch == 'b');
  EXPECT_EQ(problem_text(problem, conditions), text);
}

TEST_F(Libraries, BlanksAtTheEndsOfLinesDoNotMatter) {
  store(entry(gemm(64, 64, 64), "plain"));
  std::string edited;
  for (const char letter : read_index(folder)) edited += letter == '\n' ? " \t\r\n\t\n" : std::string(1, letter);
  replace_file(index_path(folder), edited);
  EXPECT_EQ(Library::read(folder).size(), 1U);
}

TEST_F(Libraries, TheShippedTableIsValidAndEveryEntryRuns) {
  for (const IndexLine& line : split_index(shipped_table(), "the shipped table")) {
    const LibraryEntry shipped = parse_entry(line, "the shipped table");
    EXPECT_EQ(line.problem_class,
              class_of(canonical_form(shipped.problem, shipped.conditions), shipped.problem.compute));
    EXPECT_NO_THROW(generate(shipped.problem, shipped.conditions, audience.target, shipped.solution)) << line.number;
  }
  EXPECT_TRUE(shipped_table() == read_file("configs/tables/hopper.tsv"));
}

TEST_F(Libraries, TheIndexDoesNotDependOnOrder) {
  const std::array entries{entry(gemm(64, 64, 64), "plain"), entry(gemm(8, 64, 64), small_tile)};
  const std::string text = index_text({&entries.front(), &entries.back()});
  EXPECT_EQ(text, index_text({&entries.back(), &entries.front()}));
  EXPECT_EQ(std::ranges::count(text, '\n'), 6);
}

TEST_F(Libraries, AnyDamageIsReportedAndNothingIsOverwritten) {
  store(entry(gemm(64, 64, 64), small_tile));
  const std::string text = read_index(folder);
  for (std::size_t at = text.find("device"); at + 1 < text.size(); ++at) {
    std::string flipped = text;
    flipped[at] ^= 1;
    EXPECT_TRUE(fails_with("damaged", [&] { split_index(flipped, "index"); })) << "flipped at " << at;
    EXPECT_TRUE(fails_with("damaged", [&] { split_index(text.substr(0, at), "index"); })) << "cut at " << at;
  }
  for (const auto& [bad, words] : {std::pair{"gemmsmith library 2\nend\n", "version 2, newer"}, {"", "index.tsv:1:"}}) {
    replace_file(index_path(folder), bad);
    EXPECT_TRUE(fails_with(words, [&] { store(entry(gemm(8, 8, 8), "plain")); }));
    EXPECT_TRUE(fails_with(words, [&] { Selector(audience, folder, ""); }));
    EXPECT_EQ(read_index(folder), bad);
  }
  EXPECT_TRUE(fails_with("is not a library", [&] { Library::read(folder + "/absent"); }));
}

TEST_F(Libraries, MergingJudgesByTheReferenceAndNotByRawTimes) {
  const Problem problem = gemm(64, 64, 64);
  const LibraryEntry on_a_slow_day = entry(problem, small_tile, 12, 24);
  const LibraryEntry on_a_fast_day = entry(problem, other_tile, 10, 11);
  EXPECT_TRUE(beats(on_a_slow_day, on_a_fast_day));
  EXPECT_FALSE(beats(on_a_fast_day, on_a_slow_day));

  LibraryEntry head_to_head = entry(problem, other_tile, 50, 51);
  head_to_head.reference = small_tile;
  EXPECT_TRUE(beats(head_to_head, on_a_slow_day));
  EXPECT_FALSE(beats(on_a_slow_day, head_to_head));

  for (const LibraryEntry& each : {on_a_fast_day, on_a_slow_day, on_a_fast_day, entry(problem, "plain", 0, 0)})
    store(each);
  EXPECT_EQ(Library::read(folder).entries().at(0)->solution, small_tile);
}

TEST_F(Libraries, WritersAtOnceLoseNothing) {
  std::vector<pid_t> children;
  for (int i = 1; i <= 8; ++i) {
    children.push_back(fork());
    if (children.back() != 0) continue;
    for (int j = 2; j < 5; ++j) store(entry(gemm(100 + i, j, 8), "plain"));
    _exit(0);
  }
  for (const pid_t child : children) waitpid(child, nullptr, 0);
  EXPECT_EQ(Library::read(folder).size(), 24U);
}

TEST_F(Libraries, AnEntryIsFoundUnderOtherNamesAndWithOperandsSwapped) {
  store(entry(gemm(512, 320, 256), small_tile));
  const Problem renamed = typed(make_problem("yz", "wxz", "wxy", {{'w', 2}, {'x', 256}, {'y', 320}, {'z', 256}}));
  const Selection selection = selector().select(renamed, {});
  EXPECT_EQ(selection.solution, small_tile);
  EXPECT_NE(selection.reason.find("tuned for this problem"), std::string::npos);
  EXPECT_EQ(selector().candidates(renamed, {}).at(0).measured_us, 1e6);
  EXPECT_NE(selector().select(renamed, {.alignment_bytes = {2, 2, 2, 2}}).solution, small_tile);
}

TEST_F(Libraries, AFusedProblemTakesItsOwnEntryOrElseTheOneWithoutItsEpilogue) {
  const std::string bare_tile = small_tile + std::string(",d=workspace");
  const std::string own_tile = other_tile + std::string(",d=workspace");
  Problem fused = gemm(512, 320, 256);
  store(entry(fused, bare_tile));
  fused.extras[operand_bias] = {Type::bf16, {'n'}, {1}};
  fused.activation = Activation::gelu;
  const Selection borrowed = selector().select(fused, {});
  EXPECT_EQ(borrowed.solution, bare_tile);
  EXPECT_NE(borrowed.reason.find("without its epilogue"), std::string::npos);
  EXPECT_EQ(selector().candidates(fused, {}).at(0).measured_us, 0);
  store(entry(fused, own_tile));
  EXPECT_EQ(selector().select(fused, {}).solution, own_tile);
  EXPECT_EQ(selector().select(gemm(512, 320, 256), {}).solution, bare_tile);
}

TEST_F(Libraries, TheOwnModelComesFirstThenOthersThenTheTable) {
  const Problem problem = gemm(512, 320, 256);
  const LibraryEntry shipped = entry(problem, "plain");
  const std::string table = index_text({&shipped});
  LibraryEntry emulated = entry(problem, other_tile);
  emulated.platform = "host:sm_90a";
  store(emulated);
  EXPECT_EQ(selector(table).select(problem, {}).solution, "plain");
  LibraryEntry foreign = entry(problem, other_tile, 1);
  foreign.model = "another card";
  store(foreign);
  EXPECT_EQ(selector(table).select(problem, {}).solution, other_tile);
  store(entry(problem, small_tile));
  EXPECT_EQ(selector(table).select(problem, {}).solution, small_tile);
}

TEST_F(Libraries, AnEntryThatCannotRunIsKeptAndPassedOver) {
  const Problem problem = gemm(512, 320, 256);
  store(entry(problem, "wgmma,key-of-the-future=1"));
  store(entry(gemm(8, 8, 8), "plain"));
  EXPECT_EQ(selector().select(problem, {}).solution, Selector(audience, "", "").select(problem, {}).solution);
  EXPECT_NE(read_index(folder).find("key-of-the-future"), std::string::npos);
}

TEST_F(Libraries, AChoiceForWantOfCodeSaysSo) {
  const auto is_plain = [](const Program& program) {
    return program.launches.at(0).kernel.name.ends_with("plain_f32");
  };
  const Selection selection =
      Selector(audience, "", "").select(gemm(512, 320, 256), {}, {.limit = Reach::cache, .available = is_plain});
  EXPECT_EQ(selection.solution, "plain");
  EXPECT_EQ(selection.reason, "none that ranks higher can run without compiling");
}

TEST_F(Libraries, ACloseNeighbourLendsItsSolutionAndAFarOneDoesNot) {
  store(entry(gemm(512, 320, 256), small_tile));
  const Selection close = selector().select(typed(gemm(520, 320, 264), Type::f16), {});
  EXPECT_EQ(close.solution, small_tile);
  EXPECT_NE(close.reason.find("512x320x256x1"), std::string::npos);
  const Problem far = gemm(8192, 8192, 8192);
  const Selector remembering = selector();
  for (int time = 0; time < 2; ++time) {
    EXPECT_EQ(remembering.select(far, {}).solution, rank_candidates(far, {}, audience.target)[0].solution);
  }
}

TEST_F(Libraries, OfManyNeighboursTheOneThatFitsLendsItsSolution) {
  // 1408 x 1536 is one full wave of the square tile, and just over one of the others.
  const std::string fitting = "wgmma,m=128,n=128,k=64,warps=8,stages=4";
  const auto add = [&](const Problem& problem, const std::string& solution) {
    store(entry(problem, solution, assess(problem, {}, audience.target, solution).value().predicted_us));
  };
  for (int stages = 2; stages < 7; ++stages) {
    for (const int n : {112, 120})
      add(gemm(1280 + stages, i64{12} * n, 2048), fmt::format("wgmma,m=128,n={},k=64,warps=8,stages={}", n, stages));
  }
  add(gemm(1408, 1536, 4096), fitting);
  const Selection selection = selector().select(gemm(1408, 1536, 2048), {});
  EXPECT_EQ(selection.solution, fitting);
  EXPECT_NE(selection.reason.find("1408x1536x4096x1"), std::string::npos);
}

TEST_F(Libraries, AChoiceDoesNotDependOnThoseBeforeItAndLeadsTheCandidates) {
  const Selector experienced(audience, "", shipped_table());
  for (const i64 m : {1000, 600, 601, 1024}) {
    for (const i64 padding : {0, 3}) {
      Problem problem = typed(make_problem("km", "nk", "nm", {{'m', m}, {'n', 256}, {'k', 512}}));
      problem.tensors[operand_a].strides[0] += padding;
      const Selection selection = experienced.select(problem, {});
      if (m == 1000) continue;
      const Selector fresh(audience, "", shipped_table());
      EXPECT_EQ(fresh.select(problem, {}).solution, selection.solution);
      EXPECT_EQ(fresh.candidates(problem, {}).at(0).candidate.solution, selection.solution);
    }
  }
}

TEST_F(Libraries, ABorrowedSplitIsAdaptedAndRespectsTheWorkspaceLimit) {
  store(entry(gemm(64, 160, 32768), std::string(small_tile) + ",d=workspace,split=33"));
  const Problem wider = gemm(64, 240, 32768);
  const std::vector<RankedCandidate> candidates = selector().candidates(wider, {});
  EXPECT_TRUE(std::ranges::any_of(candidates, [](const RankedCandidate& each) {
    return each.origin.starts_with("64x160") && each.candidate.solution.find("split=22") != std::string::npos;
  }));
  for (const Problem& problem : {wider, gemm(64, 160, 32768)}) {
    EXPECT_EQ(selector().select(problem, {.workspace_limit_bytes = 0}).program.workspace_bytes, 0);
  }
}

TEST_F(Libraries, NeighboursAreThoseOfAFullScan) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable
  const auto extent = [&] { return static_cast<i64>(8 * (1 + random() % 200)); };
  Library library;
  for (int i = 0; i < 300; ++i) library.add(entry(gemm(extent(), extent(), extent()), "plain"));
  const std::string text = index_text(library.entries());
  const std::vector<IndexLine> lines = split_index(text, "index");
  const Catalogue catalogue(text, "index", "sm_90a", "card");
  const auto octaves = [](i64 x, i64 y) {
    return std::abs(std::log2(static_cast<double>(x) / static_cast<double>(y)));
  };
  for (int i = 0; i < 50; ++i) {
    const Size size{extent(), extent(), extent()};
    std::vector<double> all(lines.size());
    std::ranges::transform(lines, all.begin(), [&](const IndexLine& line) {
      return octaves(line.size.m, size.m) + octaves(line.size.n, size.n) + octaves(line.size.k, size.k);
    });
    std::ranges::sort(all);
    const std::vector<Catalogue::Match> found = catalogue.neighbours(size, std::string(lines[0].problem_class), 5, 100);
    ASSERT_EQ(found.size(), 5U);
    for (std::size_t j = 0; j < found.size(); ++j) EXPECT_NEAR(found[j].distance, all[j], 1e-4);
  }
}

TEST_F(Libraries, CodeOfAnotherSourceOrWithDamageIsNotFound) {
  const Kernel kernel{"k", "source"};
  CodeStore(folder, "sm_90a").store(kernel, "code");
  const CodeStore code(folder, "sm_90a");
  EXPECT_EQ(code.find(kernel), "code");
  EXPECT_FALSE(code.find({"k", "sourcf"}));
  EXPECT_FALSE(CodeStore(folder, "sm_80").find(kernel));
  replace_file(fs::directory_iterator(code.folder())->path(), "coda");
  EXPECT_FALSE(code.find(kernel));
}

TEST_F(Libraries, WithoutJitAStoredKernelServesOtherSizesAndThePlainOneTheRest) {
  LibraryEntry stored = entry(gemm(128, 80, 128), small_tile, 0, 0);
  store(stored);
  const Program program = generate(stored.problem, {}, audience.target, stored.solution);
  for (const Launch& launch : {program.launches[0], program.zero_alpha[0]}) {
    CodeStore(folder, "host:sm_90a").store(launch.kernel, "code");
  }
  Handle handle(std::make_unique<FakeDevice>(), {.library = folder, .table = false, .jit = Jit::cached});
  EXPECT_EQ(handle.kernels().counters().from_library, 0);
  EXPECT_EQ(select(handle, gemm(8000, 8000, 8000), {}).solution, small_tile);
  EXPECT_EQ(select(handle, gemm(801, 801, 801), {}).solution, "plain");
  EXPECT_TRUE(fails_with("GEMMSMITH_JIT=0", [&] { select(handle, typed(gemm(8, 8, 8), Type::f64), {}); }));
  EXPECT_EQ(handle.kernels().counters().from_library, 2);
  EXPECT_EQ(handle.kernels().counters().compiled, 0);
}

}  // namespace
}  // namespace gemmsmith
