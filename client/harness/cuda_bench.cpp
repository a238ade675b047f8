// The bench on an NVIDIA GPU. It works in the device's primary context, as the runtime and cuBLAS do.
#include "client/harness/bench.hpp"
#include "generator/model/error.hpp"

#if GEMMSMITH_WITH_CUDA

#include <future>
#include <list>

#include "generator/compile/nvrtc.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/settings.hpp"

namespace gemmsmith::harness {
namespace {

using cuda::driver;

/// Owns a driver object, such as a CUstream, and calls the driver's function `destroy` on it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, CUresult (*)(Handle)>;

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

std::string passes_cubin(const std::string& arch) {
  const DiskCache cache(Settings::from_environment().cache_dir);
  const std::string source = passes_source();
  const std::string key = nvrtc_identity(arch) + "\n" + source;
  if (std::optional<std::string> code = cache.find(key)) return *code;
  std::string code = compile_cubin("passes", source, arch).code;
  static_cast<void>(cache.store(key, code));  // an unwritable cache only costs time
  return code;
}

class PrimaryContext {
 public:
  explicit PrimaryContext(int ordinal) {
    GS_CUDA_CALL(cuDeviceGet, &device_, ordinal);
    GS_CUDA_CALL(cuDevicePrimaryCtxRetain, &context_, device_);
  }
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;
  ~PrimaryContext() { driver().cuDevicePrimaryCtxRelease(device_); }

  [[nodiscard]] CUcontext get() const { return context_; }

 private:
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

/// Keeps large blocks for later cases, since mapping and unmapping gigabytes costs more than validating them.
class Pool {
 public:
  explicit Pool(i64 capacity_bytes) : capacity_bytes_(capacity_bytes) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { shrink_to(0); }

  Memory allocate(i64 bytes) {
    const Block block = take(std::max<i64>(bytes, 1));
    return {reinterpret_cast<std::byte*>(block.address), [this, block](std::byte*) { give_back(block); }};
  }

 private:
  static constexpr i64 smallest_kept_bytes = 1 << 20;

  struct Block {
    CUdeviceptr address = 0;
    i64 bytes = 0;
  };

  Block take(i64 bytes) {
    auto best = idle_.end();
    for (auto block = idle_.begin(); bytes >= smallest_kept_bytes && block != idle_.end(); ++block) {
      const bool fits = block->bytes >= bytes && block->bytes / 2 <= bytes;
      if (fits && (best == idle_.end() || block->bytes < best->bytes)) best = block;
    }
    if (best != idle_.end()) return remove(best);

    Block block{.bytes = bytes};
    if (driver().cuMemAlloc(&block.address, bytes) == CUDA_SUCCESS) return block;
    shrink_to(0);
    const std::string call = "cuMemAlloc of " + std::to_string(bytes) + " bytes";
    cuda::check(driver().cuMemAlloc(&block.address, bytes), call.c_str());
    return block;
  }

  void give_back(const Block& block) {
    if (block.bytes < smallest_kept_bytes || block.bytes > capacity_bytes_) return release(block);
    shrink_to(capacity_bytes_ - block.bytes);
    idle_.push_back(block);
    idle_bytes_ += block.bytes;
  }

  void shrink_to(i64 bytes) {
    while (idle_bytes_ > bytes) release(remove(idle_.begin()));
  }

  Block remove(std::list<Block>::iterator position) {
    const Block block = *position;
    idle_.erase(position);
    idle_bytes_ -= block.bytes;
    return block;
  }

  /// Queued work may still use the block.
  static void release(const Block& block) {
    driver().cuCtxSynchronize();
    driver().cuMemFree(block.address);
  }

  i64 capacity_bytes_;
  i64 idle_bytes_ = 0;
  std::list<Block> idle_;  // the oldest first
};

class CudaBench final : public Bench, private Stopwatch {
 public:
  explicit CudaBench(const gemmsmith_device_info& device)
      : context_(device.ordinal),
        pool_(device.memory_bytes / 4),
        max_blocks_(i64{device.sm_count} * 16),
        // The first case's own kernels are compiled meanwhile.
        cubin_(std::async(std::launch::async, passes_cubin, std::string(device.arch))) {
    CudaBench::enter();
    CUstream stream = nullptr;
    GS_CUDA_CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    stream_.reset(stream);
  }

  ~CudaBench() override { driver().cuCtxSetCurrent(context_.get()); }

  void enter() override { GS_CUDA_CALL(cuCtxSetCurrent, context_.get()); }
  [[nodiscard]] gemmsmith_stream stream() const override { return stream_.get(); }
  Stopwatch* stopwatch() override { return this; }
  Memory allocate(i64 bytes) override { return pool_.allocate(bytes); }

  void set_bytes(void* start, u8 value, i64 bytes) override {
    if (bytes > 0) GS_CUDA_CALL(cuMemsetD8Async, address_of(start), value, bytes, stream_.get());
  }

  void upload(void* target, const void* source, i64 bytes) override {
    if (bytes > 0) GS_CUDA_CALL(cuMemcpyHtoDAsync, address_of(target), source, bytes, stream_.get());
    synchronize();
  }

  void download(void* target, const void* source, i64 bytes) override {
    if (bytes > 0) GS_CUDA_CALL(cuMemcpyDtoHAsync, target, address_of(source), bytes, stream_.get());
    synchronize();
  }

  void synchronize() override { GS_CUDA_CALL(cuStreamSynchronize, stream_.get()); }

 private:
  void launch(const char* name, const void* pass, i64 blocks, const std::function<void()>& /*on_cpu*/) override {
    if (!module_) {
      CUmodule module = nullptr;
      GS_CUDA_CALL(cuModuleLoadData, &module, cubin_.get().data());
      module_.reset(module);
    }
    CUfunction function = nullptr;
    GS_CUDA_CALL(cuModuleGetFunction, &function, module_.get(), name);
    void* arguments[] = {const_cast<void*>(pass)};
    const auto grid = static_cast<unsigned>(std::clamp<i64>(blocks, 1, max_blocks_));
    const CUresult result =
        driver().cuLaunchKernel(function, grid, 1, 1, block_threads, 1, 1, 0, stream_.get(), arguments, nullptr);
    if (result != CUDA_SUCCESS) cuda::fail(result, (std::string("cuLaunchKernel of the pass ") + name).c_str());
  }

  Graph capture(const std::function<void()>& enqueue) override {
    GS_CUDA_CALL(cuStreamBeginCapture, stream_.get(), CU_STREAM_CAPTURE_MODE_RELAXED);
    std::exception_ptr failure;
    try {
      enqueue();
    } catch (...) {
      failure = std::current_exception();  // the stream has to leave capture first
    }
    CUgraph captured = nullptr;
    const CUresult ended = driver().cuStreamEndCapture(stream_.get(), &captured);
    const Owned<CUgraph> owner(captured, driver().cuGraphDestroy);
    if (failure) std::rethrow_exception(failure);
    cuda::check(ended, "cuStreamEndCapture");

    CUgraphExec executable = nullptr;
    GS_CUDA_CALL(cuGraphInstantiateWithFlags, &executable, captured, 0);
    Graph graph = Owned<CUgraphExec>(executable, driver().cuGraphExecDestroy);
    GS_CUDA_CALL(cuGraphUpload, executable, stream_.get());
    return graph;
  }

  std::vector<double> replay(const std::vector<Graph>& graphs) override {
    while (events_.size() <= graphs.size()) {
      CUevent event = nullptr;
      GS_CUDA_CALL(cuEventCreate, &event, CU_EVENT_DEFAULT);
      events_.emplace_back(event, driver().cuEventDestroy);
    }
    GS_CUDA_CALL(cuEventRecord, events_[0].get(), stream_.get());
    for (std::size_t i = 0; i < graphs.size(); ++i) {
      GS_CUDA_CALL(cuGraphLaunch, static_cast<CUgraphExec>(graphs[i].get()), stream_.get());
      GS_CUDA_CALL(cuEventRecord, events_[i + 1].get(), stream_.get());
    }
    synchronize();

    std::vector<double> times_us;
    for (std::size_t i = 0; i < graphs.size(); ++i) {
      float time_ms = 0;
      GS_CUDA_CALL(cuEventElapsedTime, &time_ms, events_[i].get(), events_[i + 1].get());
      times_us.push_back(1000.0 * time_ms);
    }
    return times_us;
  }

  PrimaryContext context_;  // first, so that it outlives the rest
  Pool pool_;
  i64 max_blocks_;
  std::shared_future<std::string> cubin_;
  Owned<CUstream> stream_{nullptr, driver().cuStreamDestroy};
  Owned<CUmodule> module_{nullptr, driver().cuModuleUnload};
  std::vector<Owned<CUevent>> events_;
};

}  // namespace

std::unique_ptr<Bench> open_cuda_bench(const gemmsmith_device_info& device) {
  return std::make_unique<CudaBench>(device);
}

}  // namespace gemmsmith::harness

#else

std::unique_ptr<gemmsmith::harness::Bench> gemmsmith::harness::open_cuda_bench(const gemmsmith_device_info&) {
  throw Error(ErrorKind::no_device, "gemmsmith was built without a CUDA toolkit");
}

#endif
