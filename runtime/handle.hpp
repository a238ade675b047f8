// A device with the kernels loaded on it. Plans share it, so it lives until the last of them is gone.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/device.hpp"
#include "runtime/kernel_cache.hpp"
#include "runtime/settings.hpp"

namespace gemmsmith {

class Handle {
 public:
  Handle(std::unique_ptr<Device> device, Settings settings)
      : settings_(std::move(settings)), device_(std::move(device)), kernels_(*device_, settings_) {}

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] KernelCache& kernels() { return kernels_; }

 private:
  Settings settings_;
  std::unique_ptr<Device> device_;
  KernelCache kernels_;
};

/// Opens cuda[:N] or host[:ARCH]. An empty name is the first GPU, and never the host.
std::unique_ptr<Device> open_device(std::string_view name);

std::vector<Component> list_components();

}  // namespace gemmsmith
