// The host's testbed with a stopwatch, whose times a test makes up.
#pragma once

#include "client/harness/testbed.hpp"

namespace gemmsmith::harness {

class TimedTestbed : public Testbed, public Stopwatch {
 public:
  void enter() override {}
  [[nodiscard]] gemmsmith_stream stream() const override { return nullptr; }
  Stopwatch* stopwatch() override { return this; }
  Memory allocate(i64 bytes) override { return host_->allocate(bytes); }
  void set_bytes(void* start, u8 value, i64 bytes) override { host_->set_bytes(start, value, bytes); }
  void upload(void* target, const void* source, i64 bytes) override { host_->upload(target, source, bytes); }
  void download(void* target, const void* source, i64 bytes) override { host_->download(target, source, bytes); }
  void synchronize() override {}

 private:
  void launch(const char*, const void*, i64, const std::function<void()>& on_cpu) override { on_cpu(); }

  std::unique_ptr<Testbed> host_ = open_host_testbed();
};

}  // namespace gemmsmith::harness
