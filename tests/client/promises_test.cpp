// Promises that only the whole command can keep: its verdicts, its limits, and what it does with a user's names.
#include <fmt/core.h>

#include "client/text.hpp"
#include "tests/client/command.hpp"

namespace gemmsmith::client {
namespace {

class Promise : public CommandTest {
 protected:
  static testing::AssertionResult ends(const Output& output, int status, std::string_view words) {
    if (output.status == status && contains(output.out + output.err, words)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << output.status << ":\n" << output.out << output.err;
  }

  static std::string repeat(std::string_view text, std::size_t bytes) {
    std::string all;
    while (all.size() < bytes) all += text;
    return all;
  }

  /// Its kernel loads as many neighbours at once as their alignment allows.
  const std::string forced = " --device host --solution direct,sharing=1x4x2/1x4x2/8x8";
};

TEST_F(Promise, AWrongResultGivesStatusOneAndNoTime) {
  const std::string compiler = write("compiler.sh", R"(
    for word; do case $word in *.cpp) sed -i 's/args.steps.total/(args.steps.total - 1)/' "$word";; esac; done
    exec c++ "$@")");
  const Output output = gemmsmith("run tests/cases/edge.yaml --filter cache-key-aligned --json -" + forced,
                                  "CXX='sh " + compiler + "' GEMMSMITH_CACHE_DIR=" + path("cache"));
  EXPECT_TRUE(ends(output, 1, "values are wrong"));
  EXPECT_TRUE(contains(output.out, R"("status":"failed")") && contains(output.out, R"("time_us":null)")) << output.out;
}

TEST_F(Promise, OneSolutionGetsAKernelForEachAlignment) {
  // The host device faults on a misaligned load, so a kernel taken from an earlier case would fail.
  const Output output = gemmsmith("run tests/cases/edge.yaml --filter 'cache-key-*'" + forced);
  EXPECT_TRUE(ends(output, 0, "3 passed, 0 failed, 0 skipped"));
}

TEST_F(Promise, NamesReachNeitherCodeNorPaths) {
  const auto spec = [&](const std::string& file, const std::string& name) {
    // With two kernels, comments say which problem each is for.
    return write(file, fmt::format("defaults: {{name: \"{}\", contraction: 'λk,k->λ', sizes: {{λ: 4, k: 3}}}}\n"
                                   "problems: [{{type: f32}}, {{type: f64}}]",
                                   name));
  };
  const std::string odd = spec("odd.yaml", R"(../../escaped \"'*/\n#error =1+1 <script> \\)");
  const std::string tame = spec("tame.yaml", "tame");
  const auto code_of = [&](const std::string& file) {
    const std::string source = gemmsmith("explain --device host --source " + file).out;
    write("source.cu", source);
    return shell("c++ -x c++ -E -P -fpreprocessed -dD -w " + path("source.cu")).out;  // takes the comments out
  };
  EXPECT_GT(code_of(tame).size(), 1000U);
  EXPECT_TRUE(code_of(odd) == code_of(tame));
  EXPECT_TRUE(ends(gemmsmith("explain --device host --source " + odd), 0, "escaped"));

  for (const std::string& file : {odd, tame}) {
    ASSERT_EQ(gemmsmith(fmt::format("generate --arch host {0} -o {0}.library/a/b", file)).status, 0);
  }
  EXPECT_TRUE(ends(shell("diff -r " + odd + ".library " + tame + ".library"), 0, ""));
}

TEST_F(Promise, ATensorOf64IndicesRuns) {
  std::string letters;
  std::string backwards;
  std::string sizes;
  for (char32_t letter = 0x4E00; letter < 0x4E00 + 64; ++letter) {
    letters += utf8_of(letter);
    backwards.insert(0, utf8_of(letter));
    sizes += utf8_of(letter) + (letter % 8 == 0 ? ": 2, " : ": 1, ");
  }
  const std::string spec = write(
      "wide.yaml",
      fmt::format("problems: [{{contraction: '{0},{1}->{0}', type: f32, sizes: {{{2}}}}}]", letters, backwards, sizes));
  EXPECT_TRUE(ends(gemmsmith("run --device host --solution plain " + spec), 0, "1 passed"));
}

TEST_F(Promise, BombsAreRefusedInLittleMemory) {
  const auto list = [&](const std::string& text) {
    return shell("ulimit -v 200000; '" GEMMSMITH_COMMAND "' list " + write("bomb.yaml", text));
  };
  if (list("problems: [{type: f32, gemm: {m: 1, n: 1, k: 1}}]").status != 0) {
    GTEST_SKIP() << "the command does not start in 200 MB of address space, as is so with a sanitizer";
  }
  constexpr std::size_t bytes = 4 << 20;
  for (const char* opener :
       {"[", "{a: ", "- ", "? ", "{\"a\":", "[[]", "!a[", "&a [", "[\"]\",", "['''\n]',", "[ #]\n", "[\"\\\"]\","}) {
    EXPECT_TRUE(ends(list(repeat(opener, bytes)), 2, "nesting is deeper")) << opener;
  }
  EXPECT_TRUE(ends(list("problems: " + repeat("[", 40) + repeat("a,", bytes)), 2, "nesting is deeper"));
  for (const char* stray_quote : {"x: |\n  \"\n", "x: a\n  'b\n"}) {
    EXPECT_TRUE(ends(list(stray_quote + ("problems:\n- " + repeat("[", bytes))), 2, "nesting is deeper"));
  }

  std::string aliases = "[&a0 {k: 1}";
  for (int level = 1; level < 50; ++level) {
    aliases += fmt::format(", &a{0} {{x: *a{1}, y: *a{1}, <<: *a{1}}}", level, level - 1);
  }
  EXPECT_TRUE(ends(list(aliases + "]"), 2, "aliases expand"));
  for (const char* range : {"{from: 1, to: 9e18}", "{from: 1, to: 1000001}"}) {
    const std::string spec = fmt::format("problems: [{{type: f32, gemm: {{m: {}, n: 1, k: 1}}}}]", range);
    EXPECT_TRUE(ends(list(spec), 2, "1000000 problems"));
  }
}

TEST_F(Promise, AStreamThatNeverEndsIsRefused) {
  EXPECT_TRUE(ends(shell("yes | '" GEMMSMITH_COMMAND "' list -"), 2, "larger than the limit of 64 MiB"));
}

}  // namespace
}  // namespace gemmsmith::client
