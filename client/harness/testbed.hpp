// The place where the harness works: memory, one stream, its own passes and a stopwatch, on a GPU or on the CPU.
#pragma once

#include <gemmsmith/gemmsmith.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/harness/reference_passes.hpp"

namespace gemmsmith::harness {

constexpr i64 allocation_alignment = 256;

/// Device memory that goes back to its testbed, which must outlive it.
using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Times work with no help from the CPU while it runs.
class Stopwatch {
 public:
  using Graph = std::shared_ptr<void>;

  virtual ~Stopwatch() = default;

  /// Captures what `enqueue` puts on the testbed's stream, without running it.
  virtual Graph capture(const std::function<void()>& enqueue) = 0;

  /// Runs the graphs back to back, and gives the microseconds that each took.
  virtual std::vector<double> replay(const std::vector<Graph>& graphs) = 0;

  /// The microseconds that the work takes an idle device without a graph, with any waiting for the CPU.
  virtual double time_directly(const std::function<void()>& enqueue) { return replay({capture(enqueue)})[0]; }
};

/// Everything happens in the order of one stream. Failures are thrown as `Error`.
class Testbed {
 public:
  virtual ~Testbed() = default;

  /// Makes the device current on this thread. A new testbed has done so.
  virtual void enter() = 0;

  [[nodiscard]] virtual gemmsmith_stream stream() const = 0;

  /// Null where times would mean nothing.
  virtual Stopwatch* stopwatch() = 0;

  virtual Memory allocate(i64 bytes) = 0;

  virtual void set_bytes(void* start, u8 value, i64 bytes) = 0;

  // These three wait for the stream.
  virtual void upload(void* target, const void* source, i64 bytes) = 0;
  virtual void download(void* target, const void* source, i64 bytes) = 0;
  virtual void synchronize() = 0;

  template <class T>
  T fetch(const T* source) {
    T value;
    download(&value, source, sizeof(T));
    return value;
  }

  /// Runs a pass that has about `items` to share out.
  template <class Pass>
  void run(const Pass& pass, i64 items) {
    launch(Pass::name, &pass, ceil_div<i64>(items, block_threads), [&] { pass(Share{0, 1}); });
  }

  template <class Pass>
  void run(const ManyPasses<Pass>& many) {
    launch((std::string("many_") + Pass::name).c_str(), &many, many.count, [&] { many(Share{0, 1}, Share{0, 1}); });
  }

  void run(const TiledSumPass& pass);

 private:
  /// Launches the kernel of that name on at most `blocks` blocks, or else calls `on_cpu`.
  virtual void launch(const char* name, const void* pass, i64 blocks, const std::function<void()>& on_cpu) = 0;
};

/// How a testbed on a GPU allocates small blocks.
enum class Blocks {
  exact,     // each ends right after its bytes, so that memory checkers see what strays past it
  recycled,  // which is much quicker beside other threads, since freeing one waits for the whole GPU
};

std::unique_ptr<Testbed> open_host_testbed();
std::unique_ptr<Testbed> open_testbed(const gemmsmith_device_info& device, Blocks blocks = Blocks::exact);

/// The text of passes.cu with all that it includes.
std::string passes_source();

}  // namespace gemmsmith::harness
