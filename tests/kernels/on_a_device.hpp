// Checks solutions against the harness's reference, on the host device or a GPU.
#pragma once

#include <gtest/gtest.h>

#include <optional>

#include "client/harness/harness.hpp"
#include "tests/generator/problems.hpp"

namespace gemmsmith {

class OnADevice : public testing::Test {
 protected:
  /// Skips the test if the device is missing, or cannot run the kind of solution.
  void open(const std::string& device, bool needs_hopper) {
    try {
      handle_.emplace(device);
    } catch (const api::Error& error) {
      if (error.status() != GEMMSMITH_NO_DEVICE) throw;
      GTEST_SKIP() << error.what();
    }
    if (needs_hopper && std::string_view(handle_->device().arch) != "sm_90a") {
      GTEST_SKIP() << "tensor-core kernels need sm_90a, and this GPU is " << handle_->device().arch;
    }
    harness_.emplace(*handle_);
  }

  void expect_right(const std::string& keys, const std::string& solution) {
    const harness::Outcome outcome = harness_->run(case_of(keys), {solution}, {.timing = false}).outcomes.at(0);
    EXPECT_TRUE(outcome.status == harness::Status::passed)
        << outcome.reason << "\n  solution: " << solution << "\n  problem: {" << keys << "}";
  }

  /// An empty solution is the library's choice.
  void expect_right(const client::Case& item, const std::vector<std::string>& solutions) {
    for (const harness::Outcome& outcome : harness_->run(item, solutions, {.timing = false}).outcomes) {
      EXPECT_TRUE(outcome.status == harness::Status::passed)
          << outcome.reason << "\n  solution: " << outcome.solution << "\n  problem: " << item.name;
    }
  }

  [[nodiscard]] const api::Handle& handle() const { return *handle_; }

  std::vector<std::string> candidates_of(const std::string& keys, bool tensor_cores) {
    std::vector<std::string> all = harness::candidates_of(*handle_, case_of(keys));
    std::erase_if(all, [&](const std::string& s) { return s == "plain" || is_tiled(s) != tensor_cores; });
    return all;
  }

 private:
  std::optional<api::Handle> handle_;
  std::optional<harness::Harness> harness_;
};

inline const auto devices = testing::Values(std::string("host"), std::string("cuda"));

}  // namespace gemmsmith
