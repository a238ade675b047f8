// Tables and words on the command line give the problems that a spec of our own would state.
#include <gtest/gtest.h>

#include <map>
#include <nlohmann/json.hpp>

#include "tests/client/command.hpp"
#include "tests/client/formats.hpp"

namespace gemmsmith::client {
namespace {

/// In the terms of an answer in reports/. Every reader puts the indices in the order mkb, knb, mnb or Tensile's.
nlohmann::json answer_of(const Case& item) {
  const Problem& problem = item.problem;
  const auto& [a, b, c, d] = problem.tensors;
  const Label sum =
      *std::ranges::find_if(a.labels, [&](Label label) { return std::ranges::count(d.labels, label) == 0; });
  const auto sums_along_memory = [&](const Tensor& tensor) {
    return tensor.strides[std::ranges::find(tensor.labels, sum) - tensor.labels.begin()] == 1;
  };
  return {{"m", problem.extents.at(d.labels[0])},
          {"n", problem.extents.at(d.labels[1])},
          {"k", problem.extents.at(sum)},
          {"batch", problem.extents.at(d.labels[2])},
          {"a", name_of(a.type)},
          {"b", name_of(b.type)},
          {"d", name_of(d.type)},
          {"count", item.count},
          {"trans", std::string{sums_along_memory(a) ? 'T' : 'N', sums_along_memory(b) ? 'N' : 'T'}},
          {"bias", problem.has(operand_bias) && problem.tensor(operand_bias).labels == std::vector{d.labels[0]}},
          {"compute", name_of(problem.compute)},
          {"alpha", item.alpha.real()},
          {"beta", item.beta.real()},
          {"a_strides", a.strides}};
}

TEST(Formats, ReportedInputsGiveTheirAnswers) {
  for (const auto& file : std::filesystem::directory_iterator(reports)) {
    if (file.path().extension() == ".json") continue;
    SCOPED_TRACE(file.path());
    const auto expected =
        nlohmann::json::parse(std::ifstream(std::filesystem::path(file).replace_extension(".expected.json")));
    if (file.path().stem() == "rocblas-tests-yaml-1") {
      ASSERT_TRUE(expected["may_refuse"]);
      expect_refused((std::ostringstream() << std::ifstream(file.path()).rdbuf()).str(),
                     "file:8: 'precision' needs the definitions");
      continue;
    }
    const std::vector<Case> cases = read_specs({file.path()});
    ASSERT_EQ(cases.size(), expected["problems"].size());
    for (std::size_t i = 0; i < cases.size(); ++i) {
      nlohmann::json wanted{{"bias", false}, {"compute", "standard"}};
      wanted.update(expected["problems"][i]);
      wanted.erase("note");
      const nlohmann::json found = answer_of(cases[i]);
      for (const auto& field : wanted.items()) EXPECT_EQ(found.at(field.key()), field.value()) << field.key();
    }
  }
}

TEST(Formats, AFileCutAnywhereIsReadOrRefused) {
  std::vector<std::filesystem::directory_entry> files(std::filesystem::directory_iterator(fixtures), {});
  std::ranges::copy_if(std::filesystem::directory_iterator(reports), std::back_inserter(files),
                       [](const auto& file) { return file.path().extension() != ".json"; });
  for (const auto& file : files) {
    std::ostringstream whole;
    whole << std::ifstream(file.path()).rdbuf();
    const std::string text = whole.str();
    for (std::size_t size = 0; size < text.size(); size += 1 + text.size() / 100) {
      try {
        parse_spec(text.substr(0, size), "file");
      } catch (const Error& error) {
        EXPECT_TRUE(std::string_view(error.what()).starts_with("file:")) << error.what();
      }
    }
  }
}

TEST(Tables, ReadEveryKnownColumnAndNameTheRest) {
  const Reading table = read_fixture("sizes.csv");
  expect_problems(table.cases, R"(
    - {gemm: {m: 1024, n: 16, k: 64, transa: T, lda: 72}, type: bf16, beta: 0.5, count: 12}
    - {gemm: {m: 32, n: 32, k: 8, batch: 4, transb: T}, type: f16}
    - {gemm: {m: 5, n: 7, k: 2000}, type: f64, beta: 1, count: 3000})");
  EXPECT_EQ(table.cases[1].name, "scores");
  EXPECT_TRUE(contains(table.notes, "ignored: 'time'")) << table.notes;
}

TEST(Tables, ReadAsTheyAreSaved) {
  for (const char* table : {
           "m\tn\tk\tbeta\n1024\t2\t3\t0.5",
           "\xEF\xBB\xBFsep=;\r\nM;N;K;Beta;;\r\n;;;\r\n1 024;2;3;0,5;;\r\n",
           "Problems: sizes by m n k\n\n\"k\",\"n\",\"m\",\"beta\"\n3,2.0,\"1,024\",.5\nk,n,m,beta\n",
           "set,m,n,k,beta\nx,1024,2,3,0.5\nTotal,1024,2,3,0.5\n",
           "| m | n | k | beta |\n|--:|---|---|---|\n| 1_024 | 2 | 3 | 0.5 |\n",
           "```csv\nm,n,k,beta\n1024,2,3,0.5\n```\n",
           "name,m,n,k,beta\n\"big\" 5\" one,1024,2,3,0.5",
           "# m   n  k  beta\n# first\n  1024  2  3  5e-1\n",
           ",note,m,n,k,beta\n,\"two\nlines, \"\"quoted\"\"\",1024,2,3,0.5\n,the end,,,,\n",
       }) {
    SCOPED_TRACE(table);
    expect_problems(parse_spec(table, "file"), "- {gemm: {m: 1024, n: 2, k: 3}, type: f32, beta: 0.5}");
  }
}

TEST(Tables, KeepTheTextOfCells) {
  for (const auto& [cell, name] : std::map<std::string, std::string>{{R"( "a, ""b"" c" )", R"(a, "b" c)"},
                                                                     {R"("big" 5" one)", R"("big" 5" one)"},
                                                                     {R"(5" 層)", R"(5" 層)"},
                                                                     {R"("größe")", "größe"}}) {
    EXPECT_EQ(parse_spec("name,m,n,k\n" + cell + ",\"1,024\",2,3\n", "file").at(0).name, name);
  }
}

TEST(Tables, KeepRepeatedRowsUnderDistinctNames) {
  const auto cases =
      parse_spec("set,m,n,k,trans\ntrain,1,2,3,TN\ntrain,1,2,3,TN\ninfer,1,2,3,NN\n", "file", {.filters = {"train"}});
  ASSERT_EQ(cases.size(), 2);
  EXPECT_EQ(cases[1].name, "train/gemm-TN/m=1,n=2,k=3#2");
}

TEST(Tables, RefuseWhatIsAmbiguous) {
  expect_refused("m;n;k\n1;2;3\n2,000;2;3\n", "file:3: 'm' is ambiguous");
  expect_refused("m,n,k\n1.024,2,3\n", "file:2: 'm' is ambiguous");
  expect_refused("m,n,k\n1,024,2,3\n", "file:2: the row has 4 cells");
  expect_refused("m,n,k,b,batch\n1,2,3,4,5\n", "file:1: the columns 'b' and 'batch' mean the same");
  expect_refused("m,n,k\n1,,3\n", "file:2: 'n' has no value");
  expect_refused("m,n,k,type\n1,2,3,complex32\n", "file:2: 'complex32' is ambiguous");
  expect_refused("m,n,k\n\"1,2,3\n", "file:2: a quote is left open");
  expect_refused("note,m,n,k\n\"two\nlines\",1,2,3\n,1,\"2,3\n,1,2,3\n", "file:4: a quote is left open");
}

TEST(Tables, ReadEpiloguesAndOrders) {
  expect_read(
      "m,n,k,type,bias,activation,scale_a,layout_a,order\n2,3,4,f16,yes,gelu,1,row,7\n2,3,4,f16,0,none,0,,row\n", R"(
    - {gemm: {m: 2, n: 3, k: 4, transa: T}, type: f16, bias: m, activation: gelu, scales: {a: 1}}
    - {gemm: {m: 2, n: 3, k: 4, transa: T, transb: T}, type: f16, c: {strides: [3, 1, 6]}, d: {strides: [3, 1, 6]}})");
}

TEST(Tables, RefuseColumnsThatChangeTheProblem) {
  expect_read("m,n,k,groups,swizzleA\n1,2,3,0,false\n", "- {gemm: {m: 1, n: 2, k: 3}, type: f32}");
  for (const std::string column : {"groups", "swizzleA", "bpreshuffle", "w_dtype", "amaxD", "row_major"}) {
    expect_refused("m,n,k,type," + column + "\n1,2,3,f16,1\n", "file:2: '" + column + "' changes the");
  }
  expect_refused("m,n,k,activation\n1,2,3,tanh\n", "file:2: 'tanh' changes the maths");
  expect_refused("m,n,k,bias\n1,2,3,n\n", "file:2: 'bias' must be true or false");
}

TEST(Tables, OfAiterAreRowMajor) {
  expect_read("cu_num,B,M,N,K,q_dtype_w,kernelId\n304,2,1,32,16,torch.float8_e4m3fnuz,3\n",
              "- {gemm: {m: 32, n: 1, k: 16, batch: 2, transa: T}, type: e4m3fnuz, scales: {a: 1, b: 1}}");
  expect_read("M,N,K,dtype,outdtype,transA\n1,2,3,f16,f32,N\n",
              "- {gemm: {m: 1, n: 2, k: 3}, types: {a: f16, b: f16, d: f32}}");
  expect_read("M,N,K,bias,dtype\n1,2,3,False,torch.float16\n", "- {gemm: {m: 2, n: 1, k: 3, transa: T}, type: f16}");
  expect_read("m,n,k,out_dtype\n1,2,3,f32\n", "- {gemm: {m: 1, n: 2, k: 3}, type: f32}");
  EXPECT_TRUE(contains(expect_read("M,N,K\n1,2,3\n", "- {gemm: {m: 1, n: 2, k: 3}, type: f32}"), "add 'outdtype'"));
  expect_read("M,N,K,outdtype\n1,2,3\n", "- {gemm: {m: 2, n: 1, k: 3, transa: T}, type: f16}", {.type = Type::f16});
  expect_read("M,N,K,dtype,kernelId,kernelName\n2,300,512,e4m3,0,a8w8_blockscale_16x16\n",
              "- {gemm: {m: 300, n: 2, k: 512, transa: T}, type: e4m3, block_scales: {a: {m: 128, k: 128}, b: {k: 128, "
              "n: 1}}}");
  expect_refused("M,N,K,dtype,kernelId,kernelName\n1,2,3,e4m3,0,gemm_BpreShuffle_16x16\n", "preshuffled weights");
  expect_refused("M,N,K,transpose_w\n1,2,3,1\n", "'transpose_w'");
  expect_refused("M,N,K,q_dtype_w\n1,2,3,torch.int8\n", "int8 with scales");
  expect_refused("cu_num,M,N,K,kernelId\n304,1,2,3,0\n", "give --type");
}

TEST(Words, StateAProblem) {
  expect_problems(read_specs({"M=4,n=[1, 2]", "k=1e3", "transA=t", "type=half", "beta=1"}),
                  "- {gemm: {m: 4, n: [1, 2], k: 1000, transa: T}, type: f16, beta: 1}");
  expect_problems(
      read_specs({"bik, kj -> bij", "b=2 i=3", "j=4", "k=5", "b.strides=[0,1]", "b.offset=3", "name=it's"}),
      "- {contraction: 'bik,kj->bij', sizes: {b: 2, i: 3, j: 4, k: 5}, b: {strides: [0, 1], offset: 3}, type: f32}");
}

using FormatsCommand = CommandTest;

TEST_F(FormatsCommand, RefusesWordsByName) {
  const Output output = gemmsmith("list m=4 n=4 k=4 transpa=T");
  EXPECT_EQ(output.status, 2);
  EXPECT_TRUE(contains(output.err, "<command line>: unknown key 'transpa'")) << output.err;
}

TEST_F(FormatsCommand, KeepsNotesOffStandardOutput) {
  const Output output = gemmsmith("list - --json < " + (fixtures / "tensile_config.yaml").string());
  EXPECT_EQ(output.err, "gemmsmith: <stdin>: read as a Tensile file; its kernel parameters are ignored\n");
  EXPECT_EQ(describe(parse_spec(output.out, "file")), describe(read_fixture("tensile_config.yaml").cases));
}

}  // namespace
}  // namespace gemmsmith::client
