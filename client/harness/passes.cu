// The harness's passes as CUDA kernels, each under its pass's `name`. NVRTC compiles this once for all problems.
#include "client/harness/reference_passes.hpp"

namespace gemmsmith::harness {

GS_DEVICE Share thread_share() {
  return {static_cast<i64>(blockIdx.x) * block_threads + threadIdx.x, static_cast<i64>(gridDim.x) * block_threads};
}

// Two blocks to a multiprocessor, so that one computes while the other waits for memory.
#define GS_KERNEL extern "C" __global__ void __launch_bounds__(block_threads, 2)

GS_KERNEL fill(const FillPass pass) { pass(thread_share()); }
GS_KERNEL compare(const ComparePass pass) { pass(thread_share()); }
GS_KERNEL find_strays(const CanaryPass pass) { pass(thread_share()); }
GS_KERNEL checksum(const ChecksumPass pass) { pass(thread_share()); }
GS_KERNEL sum_directly(const DirectSumPass pass) { pass(thread_share()); }
GS_KERNEL fold(const FoldPass pass) { pass(thread_share()); }
GS_KERNEL scale(const ScalePass pass) { pass(thread_share()); }

GS_KERNEL sum_in_tiles(const TiledSumPass pass) {
  __shared__ TiledSumPass::Shared shared;
  TiledSumPass::Private mine;
  pass({blockIdx.x, gridDim.x}, shared, [&](const auto& body) {
    body(static_cast<int>(threadIdx.x), mine);
    __syncthreads();
  });
}

}  // namespace gemmsmith::harness
