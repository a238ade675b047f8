#pragma once

#include <gtest/gtest.h>

#include <gemmsmith/gemmsmith.hpp>

#include <cstdlib>

namespace gemmsmith::blas_test {

/// Names a GPU where there is one, and else the host device.
class Blas : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const api::Inventory inventory;
    for (const gemmsmith_component& component : inventory.components()) {
      if (component.kind == GEMMSMITH_COMPONENT_DEVICE && component.available != 0) {
        setenv("GEMMSMITH_DEVICE", component.name, 0);  // the first one stays
      }
    }
    GTEST_FLAG_SET(death_test_style, "threadsafe");  // a fresh process, whose library has no device yet
  }
};

}  // namespace gemmsmith::blas_test
