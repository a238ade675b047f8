// The testbed on a GPU of either vendor.
#include <bit>
#include <future>
#include <list>

#include "client/harness/gpu.hpp"
#include "generator/compile/gpu_compiler.hpp"
#include "generator/model/target.hpp"
#include "generator/support/error.hpp"
#include "runtime/library/disk_cache.hpp"

namespace gemmsmith::harness {
namespace {

std::string passes_code(const std::string& gpu_arch) try {
  const std::string arch = is_amd(gpu_arch) ? gpu_arch : compilable_arch(gpu_arch, target_for(gpu_arch).capability);
  const std::string source = passes_source();
  return DiskCache().get(DiskCache::key_of(gpu_compiler_identity(arch), "passes", source),
                         [&] { return compile_for_gpu("passes", source, arch).code; });
} catch (const Error& error) {
  throw Error(error.kind(), std::string("checking results on a GPU needs its compiler, in any mode: ") + error.what());
}

/// Keeps large blocks for later cases, since mapping and unmapping gigabytes costs more than validating them.
class Pool {
 public:
  Pool(Gpu& gpu, i64 capacity_bytes, Blocks blocks)
      : gpu_(gpu), capacity_bytes_(capacity_bytes), smallest_kept_bytes_(blocks == Blocks::exact ? 1 << 20 : 0) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { shrink_to(0); }

  Memory allocate(i64 bytes) {
    // Where all are kept, few sizes keep the list short.
    const Block block =
        take(smallest_kept_bytes_ == 0 ? static_cast<i64>(std::bit_ceil<u64>(bytes)) : std::max<i64>(bytes, 1));
    return {static_cast<std::byte*>(block.address), [this, block](std::byte*) { give_back(block); }};
  }

 private:
  struct Block {
    void* address = nullptr;
    i64 bytes = 0;
  };

  Block take(i64 bytes) {
    auto best = idle_.end();
    for (auto block = idle_.begin(); bytes >= smallest_kept_bytes_ && block != idle_.end(); ++block) {
      const bool fits = block->bytes >= bytes && block->bytes / 2 <= bytes;
      if (fits && (best == idle_.end() || block->bytes < best->bytes)) best = block;
    }
    if (best != idle_.end()) return remove(best);

    try {
      return {gpu_.allocate(bytes), bytes};
    } catch (const Error&) {
      shrink_to(0);
      return {gpu_.allocate(bytes), bytes};
    }
  }

  void give_back(const Block& block) {
    if (block.bytes < smallest_kept_bytes_ || block.bytes > capacity_bytes_) return gpu_.release(block.address);
    shrink_to(capacity_bytes_ - block.bytes);
    idle_.push_back(block);
    idle_bytes_ += block.bytes;
  }

  void shrink_to(i64 bytes) {
    while (idle_bytes_ > bytes) gpu_.release(remove(idle_.begin()).address);
  }

  Block remove(std::list<Block>::iterator position) {
    const Block block = *position;
    idle_.erase(position);
    idle_bytes_ -= block.bytes;
    return block;
  }

  Gpu& gpu_;
  i64 capacity_bytes_;
  i64 smallest_kept_bytes_;
  i64 idle_bytes_ = 0;
  std::list<Block> idle_;  // the oldest first
};

class GpuTestbed final : public Testbed, private Stopwatch {
 public:
  GpuTestbed(const gemmsmith_device_info& device, std::unique_ptr<Gpu> gpu, Blocks blocks)
      // The first case's own kernels are compiled meanwhile.
      : code_(std::async(std::launch::async, passes_code, std::string(device.arch))),
        gpu_(std::move(gpu)),
        pool_(*gpu_, device.memory_bytes / 4, blocks),  // the rest is left to plans and the vendor's library
        max_blocks_(i64{device.sm_count} * 16) {}       // a few waves, over which the threads of a pass loop

  void enter() override { gpu_->enter(); }
  [[nodiscard]] gemmsmith_stream stream() const override { return gpu_->stream(); }
  Stopwatch* stopwatch() override { return this; }
  Memory allocate(i64 bytes) override { return pool_.allocate(bytes); }

  void set_bytes(void* start, u8 value, i64 bytes) override {
    if (bytes > 0) gpu_->set_bytes(start, value, bytes);
  }

  void upload(void* target, const void* source, i64 bytes) override { copy(target, source, bytes); }
  void download(void* target, const void* source, i64 bytes) override { copy(target, source, bytes); }
  void synchronize() override { gpu_->synchronize(); }

 private:
  void copy(void* target, const void* source, i64 bytes) {
    if (bytes > 0) gpu_->copy(target, source, bytes);
    synchronize();
  }

  void launch(const char* name, const void* pass, i64 blocks, const std::function<void()>& /*on_cpu*/) override {
    if (!loaded_) gpu_->load_passes(code_.get());
    loaded_ = true;
    gpu_->launch_pass(name, pass, static_cast<unsigned>(std::clamp<i64>(blocks, 1, max_blocks_)));
  }

  Graph capture(const std::function<void()>& enqueue) override {
    gpu_->begin_capture();
    try {
      enqueue();
    } catch (...) {
      abandon_capture();
      throw;
    }
    return gpu_->end_capture();
  }

  void abandon_capture() {
    try {
      gpu_->end_capture();
    } catch (const Error&) {
      return;  // the failure that spoilt the capture is the one to tell
    }
  }

  std::vector<double> replay(const std::vector<Graph>& graphs) override {
    while (events_.size() <= graphs.size()) events_.push_back(gpu_->create_event());
    gpu_->record(events_[0].get());
    for (std::size_t i = 0; i < graphs.size(); ++i) {
      gpu_->launch_graph(graphs[i].get());
      gpu_->record(events_[i + 1].get());
    }
    synchronize();

    std::vector<double> times_us;
    times_us.reserve(graphs.size());
    for (std::size_t i = 0; i < graphs.size(); ++i) {
      times_us.push_back(1000.0 * gpu_->elapsed_ms(events_[i].get(), events_[i + 1].get()));
    }
    return times_us;
  }

  double time_directly(const std::function<void()>& enqueue) override {
    while (events_.size() < 2) events_.push_back(gpu_->create_event());
    synchronize();
    gpu_->record(events_[0].get());
    enqueue();
    gpu_->record(events_[1].get());
    synchronize();
    return 1000.0 * gpu_->elapsed_ms(events_[0].get(), events_[1].get());
  }

  // Each outlives those below it.
  std::shared_future<std::string> code_;
  std::unique_ptr<Gpu> gpu_;
  Pool pool_;
  std::vector<Gpu::Object> events_;
  i64 max_blocks_;
  bool loaded_ = false;
};

}  // namespace

std::unique_ptr<Testbed> open_testbed(const gemmsmith_device_info& device, Blocks blocks) {
  if (device.is_gpu == 0) return open_host_testbed();
  const bool hip = std::string_view(device.name).starts_with("hip");
  return std::make_unique<GpuTestbed>(device, hip ? open_hip_gpu(device.ordinal) : open_cuda_gpu(device.ordinal),
                                      blocks);
}

}  // namespace gemmsmith::harness
