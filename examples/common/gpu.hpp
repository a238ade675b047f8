// The little that the examples need of a GPU's runtime. CUDA's and HIP's differ only in their prefix. The host device
// has finished each piece of work when the call returns, so its streams and events are empty.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>

#if defined(EXAMPLE_ON_CUDA)
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#define GPU_DEVICE "cuda"
#elif defined(EXAMPLE_ON_HIP)
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#define GPU_DEVICE "hip"
#else
#define GPU_DEVICE "host"
#endif

namespace gpu {

#ifdef GPU

inline void check(GPU(Error_t) error, const char* call) {
  if (error != GPU(Success)) throw std::runtime_error(std::string(call) + " failed: " + GPU(GetErrorString)(error));
}

#define GPU_CALL(name, ...) gpu::check(GPU(name)(__VA_ARGS__), GPU_DEVICE #name)

class Event {
 public:
  Event() { GPU_CALL(EventCreateWithFlags, &event_, GPU(EventDisableTiming)); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { (void)GPU(EventDestroy)(event_); }

  [[nodiscard]] GPU(Event_t) get() const { return event_; }

 private:
  GPU(Event_t) event_ = nullptr;
};

class Stream {
 public:
  /// Work of a lower number goes first.
  explicit Stream(int priority) { GPU_CALL(StreamCreateWithPriority, &stream_, GPU(StreamNonBlocking), priority); }
  Stream() : Stream(0) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { (void)GPU(StreamDestroy)(stream_); }

  [[nodiscard]] void* get() const { return stream_; }

  /// The event then stands for the work that this stream has now.
  void record(Event& event) { GPU_CALL(EventRecord, event.get(), stream_); }

  /// Later work here starts after the work that the event stands for now.
  void wait(const Event& event) { GPU_CALL(StreamWaitEvent, stream_, event.get(), 0); }

  /// Later work here starts after the work that `other` has now.
  void follow(Stream& other) {
    other.record(other.mark_);
    wait(other.mark_);
  }

  void copy(void* target, std::size_t target_pitch, const void* source, std::size_t source_pitch, std::size_t bytes,
            std::size_t count) {
    GPU_CALL(Memcpy2DAsync, target, target_pitch, source, source_pitch, bytes, count, GPU(MemcpyDefault), stream_);
  }

  void synchronize() { GPU_CALL(StreamSynchronize, stream_); }

 private:
  GPU(Stream_t) stream_ = nullptr;
  Event mark_;
};

/// Host memory that a stream can copy without holding up the CPU.
inline std::shared_ptr<void> allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
#ifdef EXAMPLE_ON_CUDA
  GPU_CALL(MallocHost, &memory, bytes);
  return {memory, cudaFreeHost};
#else
  GPU_CALL(HostMalloc, &memory, bytes, hipHostMallocDefault);
  return {memory, hipHostFree};
#endif
}

#else

struct Event {};

struct Stream {
  explicit Stream(int /*priority*/) {}
  Stream() = default;

  [[nodiscard]] void* get() const { return nullptr; }
  void record(Event& /*event*/) {}
  void wait(const Event& /*event*/) {}
  void follow(Stream& /*other*/) {}
  void synchronize() {}

  void copy(void* target, std::size_t target_pitch, const void* source, std::size_t source_pitch, std::size_t bytes,
            std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(static_cast<char*>(target) + i * target_pitch, static_cast<const char*>(source) + i * source_pitch,
                  bytes);
    }
  }
};

inline std::shared_ptr<void> allocate_pinned(std::size_t bytes) { return std::shared_ptr<char[]>(new char[bytes]); }

#endif

}  // namespace gpu
