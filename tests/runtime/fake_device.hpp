// A device that runs nothing. It records what it is asked, and can fail any one call.
#pragma once

#include <atomic>
#include <functional>

#include "generator/support/error.hpp"
#include "runtime/devices/device.hpp"

namespace gemmsmith {

class FakeDevice final : public Device {
 public:
  struct Loaded final : Function {
    std::string code;
  };

  struct Launched {
    std::string kernel;
    std::vector<std::byte> arguments;
    Call call;
  };

  std::string identity = "fake 1";
  std::function<void()> while_compiling = [] {};
  int failing_call = 0;  // counted from 1
  std::atomic<int> calls = 0;
  std::atomic<int> identities_given = 0;
  int entered = 0;
  int workspaces_out = 0;
  std::vector<Launched> launched;
  alignas(workspace_alignment) std::array<std::byte, 1024> pool{};

  explicit FakeDevice(DeviceInfo info = {.name = "fake", .target = target_for("sm_90a")}) : info_(std::move(info)) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  std::string compiler_identity() override {
    ++identities_given;
    return identity;
  }

  std::string compile(const std::string& /*name*/, const std::string& source) override {
    count();
    while_compiling();
    return "code of " + source;
  }

  std::unique_ptr<Function> load(const std::string& /*name*/, const std::string& code) override {
    count();
    auto function = std::make_unique<Loaded>();
    function->code = code;
    return function;
  }

  bool enter() override {
    count();
    ++entered;
    return true;
  }

  void leave() noexcept override { --entered; }

  void encode_tensor_map(const TensorMapShape& /*shape*/, const void* address, kernels::TensorMap& map) override {
    count();
    map.opaque[0] = reinterpret_cast<u64>(address);
  }

  void launch(const Function& /*function*/, const Launch& launch, const std::byte* arguments,
              const Call& call) override {
    count();
    launched.push_back({launch.kernel.name, {arguments, arguments + launch.arguments.size()}, call});
  }

  void* acquire_workspace(i64 /*bytes*/, Stream /*stream*/) override {
    count();
    ++workspaces_out;
    return pool.data();
  }

  void release_workspace(void* /*workspace*/, Stream /*stream*/) override {
    --workspaces_out;
    count();
  }

  void* allocate(i64 /*bytes*/) override { return nullptr; }
  void deallocate(void* /*memory*/) override {}
  void copy(void* /*target*/, const void* /*source*/, i64 /*bytes*/, Stream /*stream*/) override {}
  void synchronize(Stream /*stream*/) override {}

 private:
  void count() {
    if (++calls == failing_call) throw Error(ErrorKind::device_failure, "planted failure");
  }

  DeviceInfo info_;
};

}  // namespace gemmsmith
