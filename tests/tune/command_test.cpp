// `gemmsmith tune` from outside: on the host device, and on a GPU where there is one.
#include "tests/client/command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <set>

#include "runtime/library/library.hpp"

namespace gemmsmith::client {
namespace {

class TuneCommand : public CommandTest {
 protected:
  /// So many problems, each too small for anything but the plain kernel.
  std::string tiny(int count) {
    const std::string extents = "{from: 2, to: " + std::to_string(count + 1) + "}";
    return write("tiny.yaml", "problems: [{gemm: {m: 3, n: 2, k: " + extents + "}, type: f32}]");
  }

  [[nodiscard]] std::string on_host() const { return " --device host -o " + path("library"); }
  [[nodiscard]] Library library() const { return Library::read(path("library")); }
  static bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }
};

TEST_F(TuneCommand, MakesALibraryThatServesWithNoCompiler) {
  const std::string spec = " configs/quickstart.yaml --filter plain-gemm";
  const Output output = gemmsmith("tune" + spec + on_host() + " --only family=wgmma --only stages=3 --json -");
  ASSERT_EQ(output.status, 0) << output.err;
  EXPECT_TRUE(has(output.out, R"("status":"tuned")") && has(output.out, R"("time_us":null)")) << output.out;

  const Library made = library();
  ASSERT_EQ(made.size(), 1);
  EXPECT_FALSE(made.entries()[0]->measured());
  EXPECT_TRUE(has(made.entries()[0]->solution, "stages=3"));

  const Output run = gemmsmith("run" + spec + " --device host --json - --library " + path("library"),
                               "GEMMSMITH_JIT=0 GEMMSMITH_CACHE_DIR=" + path("empty"));
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_TRUE(has(run.out, made.entries()[0]->solution)) << run.out;
}

TEST_F(TuneCommand, TheSameWorkIsTunedOnceAndTheMostCalledFirst) {
  const std::string spec = write("spec.yaml", R"(
    defaults: {type: f32}
    problems:
      - {name: rare, gemm: {m: 2, n: 3, k: 5}, count: 10}
      - {name: common, contraction: "ik,kj->ij", sizes: {i: 4, j: 3, k: 2}, count: 50}
      - {name: renamed, contraction: "ac,cb->ab", sizes: {a: 4, b: 3, c: 2}, count: 50}
      - {name: empty, gemm: {m: 0, n: 3, k: 5}})");
  const Output output = gemmsmith("tune " + spec + on_host(), "GEMMSMITH_CACHE_DIR=" + spec + "/unwritable");
  EXPECT_EQ(output.status, 0) << output.err;
  EXPECT_EQ(library().size(), 2);
  EXPECT_LT(output.out.find("common"), output.out.find("rare"));
  EXPECT_TRUE(has(output.out, "nothing to multiply") && !has(output.out, "renamed")) << output.out;
}

TEST_F(TuneCommand, WritesItsRecordsInTheOrderOfTheSpec) {
  const std::string spec = write("spec.yaml", R"(
    defaults: {type: f32}
    problems:
      - {name: rare, gemm: {m: 2, n: 3, k: 5}}
      - {name: common, gemm: {m: 4, n: 3, k: 5}, count: 100})");
  const Output output = gemmsmith("tune " + spec + on_host() + " --json -");
  ASSERT_TRUE(has(output.out, "common")) << output.err;
  EXPECT_LT(output.out.find("rare"), output.out.find("common"));
}

TEST_F(TuneCommand, WinnersThatAreStoredTogetherEachHaveARowAnEntryAndARecord) {
  const std::string spec =
      write("spec.yaml", "problems: [{gemm: {m: {from: 2, to: 11}, n: 2, k: {from: 2, to: 7}}, type: f32}]");
  const Output output = gemmsmith("tune " + spec + on_host() + " --only family=plain --csv " + path("times.csv"));
  ASSERT_EQ(output.status, 0) << output.err;
  EXPECT_EQ(library().size(), 60);
  EXPECT_EQ(std::ranges::count(read("times.csv"), '\n'), 1 + 60);
  EXPECT_EQ(std::ranges::count(output.out, '\n'), 4 + 60 + 2) << output.out;
}

TEST_F(TuneCommand, ResumesAfterAKillWithNothingLost) {
  const std::string command = "tune " + tiny(14) + on_host();
  std::size_t stored = 0;
  for (const int lines : {5, 7}) {
    // It is killed once it has printed so many lines, three or four of which are the heading.
    shell("(mkfifo " + path("pipe") + "; '" GEMMSMITH_COMMAND "' " + command + " >" + path("pipe") + " & { head -n " +
          std::to_string(lines) + "; kill -9 $!; } <" + path("pipe") + "; wait; rm " + path("pipe") + ")");
    EXPECT_GE(library().size(), std::min<std::size_t>(stored + lines - 4, 14));
    stored = library().size();
  }
  const Output output = gemmsmith(command);
  EXPECT_TRUE(has(output.out, "\n" + std::to_string(14 - stored) + " tuned in")) << output.out;
  EXPECT_EQ(library().size(), 14);
  EXPECT_TRUE(has(gemmsmith(command + " --retune").out, "\n14 tuned in"));
}

TEST_F(TuneCommand, NeitherItNorMergeLosesAnEntryWhereverItIsKilled) {
  const auto problems_in = [&](const std::string& folder) {
    const Library stored = Library::read_or_empty(path(folder));
    std::set<i64> sums;
    for (const LibraryEntry* entry : stored.entries()) sums.insert(entry->problem.extents.at('k'));
    return sums;
  };
  // A limit on the size of files kills a writer in the middle of a file, and a timer kills it anywhere.
  std::vector<std::string> killers{"ulimit -c 0; ulimit -f 1;", "ulimit -c 0; ulimit -f 3;"};
  std::mt19937 random(1);
  for (int ms = 2; ms < 200; ms += ms / 2) {
    killers.push_back("timeout -s KILL " + std::to_string(ms + random() % ms) + "e-3");
  }
  const auto kill_and_resume = [&](const std::string& command, const std::string& folder) {
    for (const std::string& killer : killers) {
      const std::set<i64> before = problems_in(folder);
      shell(fmt::format("({} '{}' {} >/dev/null 2>&1; true)", killer, GEMMSMITH_COMMAND, command));
      EXPECT_TRUE(std::ranges::includes(problems_in(folder), before)) << killer << " " << command;
    }
    EXPECT_EQ(gemmsmith(command).status, 0);
    EXPECT_EQ(problems_in(folder).size(), 24U);
  };
  ASSERT_EQ(gemmsmith("tune " + tiny(2) + " --device host -o " + path("merged")).status, 0);
  kill_and_resume("tune " + tiny(24) + on_host(), "library");
  kill_and_resume("merge " + path("library") + " -o " + path("merged"), "merged");
}

TEST_F(TuneCommand, RanksShareTheProblemsAndMakeOneLibrary) {
  if (!has(shell("mpirun --version").out, "Open MPI")) GTEST_SKIP() << "Open MPI's mpirun is not installed";
  const Output output = shell(
      "mpirun --allow-run-as-root --oversubscribe -np 3 --host localhost:3 --mca btl self --mca oob_tcp_if_include lo "
      "'" GEMMSMITH_COMMAND "' tune " +
      tiny(12) + on_host() + " --json " + path("times.json"));
  ASSERT_EQ(output.status, 0) << output.err;
  EXPECT_EQ(library().size(), 12);
  for (const std::string rank : {"0", "1", "2"}) {
    EXPECT_TRUE(has(output.out, "Rank " + rank + ": 4 tuned")) << output.out;
    EXPECT_TRUE(has(read("times." + rank + ".json"), "tuned"));
  }
}

TEST_F(TuneCommand, OnlyRanksNeedAFileSystemWithLocks) {
  const std::string no_locks = write("no_locks.cpp", R"(#include <cerrno>
                                                        extern "C" int flock(int, int) { return errno = ENOSYS, -1; })");
  ASSERT_EQ(shell("c++ -shared -fPIC " + no_locks + " -o " + path("no_locks.so")).status, 0);
  const std::string command = "tune " + tiny(1) + on_host();
  const std::string preload = "LD_PRELOAD=" + path("no_locks.so");
  const Output rank = gemmsmith(command, preload + " PMI_RANK=0 PMI_SIZE=2 MPI_LOCALRANKID=0");
  EXPECT_EQ(rank.status, 2);
  EXPECT_TRUE(has(rank.err, "has no locks")) << rank.err;
  EXPECT_EQ(gemmsmith(command, preload).status, 0);
}

TEST_F(TuneCommand, RefusesBadInputAndLeavesADamagedLibraryAlone) {
  const std::string command = "tune " + tiny(1);
  EXPECT_EQ(gemmsmith(command).status, 2);
  for (const char* option :
       {"--only colour=red", "--only stages=17", "--budget -1", "--budget nan", "--jobs 0", "--share-by size"}) {
    EXPECT_EQ(gemmsmith(command + on_host() + " " + option).status, 2) << option;
  }
  EXPECT_EQ(gemmsmith(command + " --device abacus -o " + path("library")).status, 2);
  EXPECT_EQ(gemmsmith(command + " --device host -o " + path("tiny.yaml")).status, 2);

  write("library/index.tsv", "rubbish");
  EXPECT_EQ(gemmsmith(command + on_host()).status, 2);
  EXPECT_EQ(read("library/index.tsv"), "rubbish");
}

TEST_F(TuneCommand, OnAGpuTheWinnerIsMeasuredBesideTheReference) {
  if (gemmsmith("explain " + tiny(1) + " --device cuda").status != 0) GTEST_SKIP() << "there is no GPU";
  const std::string spec = write("spec.yaml", "problems: [{gemm: {m: 1024, n: 512, k: 1024}, type: bf16}]");
  const Output output = gemmsmith("tune " + spec + " --device cuda --max-solutions 6 -o " + path("library"));
  ASSERT_EQ(output.status, 0) << output.err;
  const Library made = library();
  EXPECT_TRUE(made.entries().at(0)->measured());
  EXPECT_LE(made.entries().at(0)->time_us, made.entries().at(0)->reference_us);
}

}  // namespace
}  // namespace gemmsmith::client
