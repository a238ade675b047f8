// Group ends, gathers' places and CSR arrays are data, which no check on the host sees. The host device fails any
// access outside the operands. The factors here are ones, so each result counts its terms.
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include "generator/model/view.hpp"
#include "tests/kernels/on_a_device.hpp"
#include "tests/kernels/operations.hpp"

namespace gemmsmith {
namespace {

constexpr int lowest = std::numeric_limits<int>::min();
constexpr int highest = std::numeric_limits<int>::max();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
constexpr float untouched = -7;

constexpr const char* rows_sizes = "g: 4, m: 300, n: 8, k: 16";
constexpr const char* sum_sizes = "g: 4, m: 16, n: 8, k: 200";
constexpr const char* sparse_sizes = "m: 150, k: 400, n: 8";

/// A plan with its operands, which are packed. Values are bf16 or f32, and indices i32.
class Product {
 public:
  Product(const api::Handle& handle, const std::string& keys, const std::string& solution)
      : handle_(handle),
        item_(case_of(keys)),
        plan_(handle, harness::api_problem(item_.problem), harness::plan_options(item_).set_solution(solution)) {
    for (const Operand operand : {operand_a, operand_b}) set_values(operand, [](i64 /*place*/) { return 1.0F; });
  }
  Product(const Product&) = delete;
  Product& operator=(const Product&) = delete;
  ~Product() {
    for (void* const memory : memory_) gemmsmith_free(handle_.get(), memory);
  }

  [[nodiscard]] i64 extent(Label label) const { return item_.problem.extents.at(label); }
  [[nodiscard]] i64 size(Operand operand) const { return span_of(item_.problem, operand).size(); }

  void set_indices(Operand operand, const std::vector<int>& indices) {
    ASSERT_EQ(std::ssize(indices), size(operand));
    upload(operand, indices.data());
  }

  void set_values(Operand operand, const std::function<float(i64)>& value_at) {
    const int bytes = element_bytes(operand);
    const i64 count = size(operand);
    std::vector<char> stored(count * bytes);
    for (i64 i = 0; i < count; ++i) {
      const float value = value_at(i);  // a bf16 is its upper half
      std::memcpy(&stored[i * bytes], reinterpret_cast<const char*>(&value + 1) - bytes, bytes);
    }
    upload(operand, stored.data());
  }

  std::vector<float> run() {
    set_values(operand_d, [](i64 /*place*/) { return untouched; });
    const float one = 1;
    const float zero = 0;
    gemmsmith_arguments arguments{
        .alpha = &one, .a = memory_[operand_a], .b = memory_[operand_b], .beta = &zero, .d = memory_[operand_d]};
    std::copy(memory_.begin() + usual_count, memory_.end(), arguments.operands + usual_count);
    plan_.execute(arguments);

    const int bytes = element_bytes(operand_d);
    std::vector<char> stored(size(operand_d) * bytes);
    handle_.copy(stored.data(), memory_[operand_d], std::ssize(stored));
    std::vector<float> values(size(operand_d));
    for (i64 i = 0; i < std::ssize(values); ++i) {
      std::memcpy(reinterpret_cast<char*>(&values[i] + 1) - bytes, &stored[i * bytes], bytes);
    }
    return values;
  }

  /// `expected` takes a row of D, whose last index is n.
  void expect_rows(const std::function<float(i64)>& expected) {
    const std::vector<float> values = run();
    const i64 columns = extent('n');
    for (i64 i = 0; i < std::ssize(values); ++i) {
      const float right = expected(i / columns);
      ASSERT_TRUE(std::isnan(right) ? std::isnan(values[i]) : values[i] == right)
          << "row " << i / columns << ", column " << i % columns << " is " << values[i] << ", not " << right
          << ", with " << plan_.info().solution;
    }
  }

 private:
  [[nodiscard]] int element_bytes(Operand operand) const { return bytes_of(item_.problem.tensor(operand).type); }

  void upload(Operand operand, const void* data) {
    const i64 bytes = size(operand) * element_bytes(operand);
    if (memory_[operand] == nullptr) memory_[operand] = handle_.allocate(bytes);
    handle_.copy(memory_[operand], data, bytes);
  }

  const api::Handle& handle_;
  client::Case item_;
  api::Plan plan_;
  std::array<void*, tensor_count> memory_{};
};

class Indices : public OnADevice, public testing::WithParamInterface<std::string> {
  void SetUp() override { open(GetParam(), true); }

 protected:
  /// With the plain kernel and with the operation's own solution.
  void for_each_product(std::string_view name, const std::string& sizes, const std::function<void(Product&)>& test) {
    const Operation& operation = operation_named(name);
    for (const char* const solution : {"plain", operation.solution}) {
      Product product(handle(), operation.with_sizes(sizes), solution);
      test(product);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(On, Indices, devices, [](const auto& info) { return info.param; });

TEST_P(Indices, BadGroupEndsReachNothingOutsideTheOperands) {
  for (const auto& [name, sizes] : {std::pair{"RaggedRows", rows_sizes}, {"RaggedSum", sum_sizes}}) {
    for_each_product(name, sizes, [](Product& product) {
      for (const std::vector<int>& ends : std::initializer_list<std::vector<int>>{
               {150, 20, 190, 3}, {-1, lowest, 5, -64}, {70, 301, highest, 1000}, {highest, lowest, highest, 0}}) {
        product.set_indices(operand_group_ends, ends);
        EXPECT_NO_THROW(product.run()) << testing::PrintToString(ends);
      }
    });
  }
}

TEST_P(Indices, NanStaysInItsGroupOfRows) {
  for_each_product("RaggedRows", rows_sizes, [](Product& product) {
    const i64 k = product.extent('k');
    product.set_indices(operand_group_ends, {3, 70, 71, 290});
    const auto is_spoilt = [](i64 row) { return row >= 3 && row < 70; };
    product.set_values(operand_a, [&](i64 i) { return is_spoilt(i / k) || i / k >= 290 ? not_a_number : 1; });
    product.set_values(operand_b, [&](i64 i) { return i / k / product.extent('n') == 1 ? not_a_number : 1; });
    product.expect_rows([&](i64 row) {
      return row >= 290 ? untouched : is_spoilt(row) ? not_a_number : static_cast<float>(k);
    });
  });
}

TEST_P(Indices, NanStaysInItsGroupOfTerms) {
  for_each_product("RaggedSum", sum_sizes, [](Product& product) {
    const i64 m = product.extent('m');
    product.set_indices(operand_group_ends, {35, 35, 41, 190});
    const auto value_of = [](i64 term) { return (term >= 35 && term < 41) || term >= 190 ? not_a_number : 1; };
    product.set_values(operand_a, [&](i64 i) { return value_of(i / m); });
    product.set_values(operand_b, [&](i64 i) { return value_of(i / product.extent('n')); });
    product.expect_rows([&](i64 row) { return std::array<float, 4>{35, 0, not_a_number, 149}.at(row / m); });
  });
}

TEST_P(Indices, AHundredThousandGroupsEachTakeTheirOwnWeights) {
  constexpr int groups = 100'000;
  constexpr int groups_per_row = 2'500;  // so that the host device has few tiles to run
  for_each_product("RaggedRows", "g: 100000, m: 40, n: 8, k: 8", [](Product& product) {
    std::vector<int> ends(groups);
    for (int group = 0; group < groups; ++group) ends[group] = (group + 1) / groups_per_row;
    product.set_indices(operand_group_ends, ends);
    product.set_values(operand_b, [&](i64 i) {
      const i64 group = i / 64;
      return (group + 1) % groups_per_row == 0 ? static_cast<float>(ends[group]) : not_a_number;
    });
    product.expect_rows([](i64 row) { return static_cast<float>(8 * (row + 1)); });
  });
}

TEST_P(Indices, APlaceOutsideAGatheredInputReadsAsZero) {
  for_each_product("Gather", "m: 136, n: 8, k: 200", [](Product& product) {
    constexpr std::array some{0, -1, 99, 100, highest, 42, lowest};
    std::vector<int> places(product.extent('m'));
    for (std::size_t row = 0; row < places.size(); ++row) places[row] = some[row % some.size()];
    product.set_indices(operand_indices_a, places);
    product.expect_rows(
        [&](i64 row) { return places[row] >= 0 && places[row] < 100 ? static_cast<float>(product.extent('k')) : 0; });
  });
}

/// Its last row is long.
std::vector<int> row_starts_of(const Product& product) {
  std::vector<int> starts(product.size(operand_row_starts));
  for (int row = 0; row < std::ssize(starts); ++row) starts[row] = 8 * row;
  starts.back() = static_cast<int>(product.size(operand_columns));
  return starts;
}

TEST_P(Indices, AColumnOutsideASparseMatrixAddsNothing) {
  for_each_product("Sparse", sparse_sizes, [](Product& product) {
    const int k = static_cast<int>(product.extent('k'));
    const std::array some{0, -1, k, k - 1, highest, lowest, 7, 7};
    std::vector<int> columns(product.size(operand_columns));
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i] = some[i % some.size()];
    const std::vector<int> starts = row_starts_of(product);
    product.set_indices(operand_row_starts, starts);
    product.set_indices(operand_columns, columns);
    product.expect_rows([&](i64 row) { return static_cast<float>(starts[row + 1] - starts[row]) / 2; });
  });
}

TEST_P(Indices, BadRowStartsReachNothingOutsideTheOperands) {
  for_each_product("Sparse", sparse_sizes, [](Product& product) {
    product.set_indices(operand_columns, std::vector<int>(product.size(operand_columns), 1));
    for (const u64 seed : seeds(4)) {
      Dice dice(seed);
      std::vector<int> starts = row_starts_of(product);
      for (int& start : starts) {
        if (dice.one_in(8)) start = dice.pick({lowest, -1, 0, dice.below(2000), 5000, highest});
      }
      product.set_indices(operand_row_starts, starts);
      EXPECT_NO_THROW(product.run()) << testing::PrintToString(starts);
    }
  });
}

}  // namespace
}  // namespace gemmsmith
