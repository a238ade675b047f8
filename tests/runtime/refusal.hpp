// Expects the public API to fail with a status and a message.
#pragma once

#include <gtest/gtest.h>

#include <gemmsmith/gemmsmith.hpp>
#include <string_view>

namespace gemmsmith::api {

template <class Action>
testing::AssertionResult fails_with(gemmsmith_status status, std::string_view words, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.status() == status && std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << gemmsmith_status_name(error.status()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "it succeeded";
}

}  // namespace gemmsmith::api
