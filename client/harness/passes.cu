// The harness's passes as GPU kernels, each under its pass's `name`. This is compiled once for all problems.
#include "client/harness/epilogue_pass.hpp"
#include "client/harness/operation_passes.hpp"

namespace gemmsmith::harness {

#if GS_HIP
#define GS_KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, block_threads))) void
#define GS_SHARED __attribute__((shared))
GS_DEVICE int thread_index() { return static_cast<int>(__builtin_amdgcn_workitem_id_x()); }
GS_DEVICE Share block_share() {
  return {__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_grid_size_x() / block_threads};
}
GS_DEVICE void sync_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
#else
// Two blocks to a multiprocessor, so that one computes while the other waits for memory.
#define GS_KERNEL extern "C" __global__ void __launch_bounds__(block_threads, 2)
#define GS_SHARED __shared__
GS_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
GS_DEVICE Share block_share() { return {blockIdx.x, gridDim.x}; }
GS_DEVICE void sync_block() { __syncthreads(); }
#endif

GS_DEVICE Share thread_share() {
  return {block_share().first * block_threads + thread_index(), block_share().step * block_threads};
}

GS_KERNEL fill(const FillPass pass) { pass(thread_share()); }
GS_KERNEL compare(const ComparePass pass) { pass(thread_share()); }
GS_KERNEL find_strays(const CanaryPass pass) { pass(thread_share()); }
GS_KERNEL checksum(const ChecksumPass pass) { pass(thread_share()); }
GS_KERNEL sum_directly(const DirectSumPass pass) { pass(thread_share()); }
GS_KERNEL fold(const FoldPass pass) { pass(thread_share()); }
GS_KERNEL scale(const ScalePass pass) { pass(thread_share()); }
GS_KERNEL derive(const DerivePass pass) { pass(thread_share()); }
GS_KERNEL sum_sparsely(const SparseSumPass pass) { pass(thread_share()); }
GS_KERNEL store(const StorePass pass) { pass(thread_share()); }
GS_KERNEL evaluate(const EpiloguePass pass) { pass(thread_share()); }

GS_DEVICE Share share_in_block() { return {thread_index(), block_threads}; }

GS_KERNEL many_fill(const ManyPasses<FillPass> many) { many(block_share(), share_in_block()); }
GS_KERNEL many_compare(const ManyPasses<ComparePass> many) { many(block_share(), share_in_block()); }
GS_KERNEL many_sum_directly(const ManyPasses<DirectSumPass> many) { many(block_share(), share_in_block()); }
GS_KERNEL many_scale(const ManyPasses<ScalePass> many) { many(block_share(), share_in_block()); }

GS_KERNEL sum_in_tiles(const TiledSumPass pass) {
  GS_SHARED TiledSumPass::Shared shared;
  TiledSumPass::Private mine;
  pass(block_share(), shared, [&](const auto& body) {
    body(thread_index(), mine);
    sync_block();
  });
}

}  // namespace gemmsmith::harness
