// A list by cublasGemmGroupedBatchedEx, with a group for each shape.
#include <map>

#include "client/harness/cublas_library.hpp"
#include "client/harness/tables.hpp"

namespace gemmsmith::harness::cublas {
namespace {

constexpr const char* grouped_symbol = "cublasGemmGroupedBatchedEx";

class GroupedCall {
 public:
  GroupedCall(cublasHandle_t handle, Testbed& testbed, std::shared_ptr<GemmList> list, std::vector<Gemm> gemms)
      : function_(function_named<Function>(grouped_symbol)),
        handle_(handle),
        list_(std::move(list)),
        gemms_(std::move(gemms)),
        tables_(testbed) {
    std::map<std::array<int, 8>, std::vector<std::size_t>> groups;
    for (std::size_t i = 0; i < gemms_.size(); ++i) {
      const auto& [m, n, k, batches, a, b, c, d, compute, scalar_type, alpha, beta] = gemms_[i];
      groups[{m, n, k, a.leading, b.leading, d.leading, a.operation, b.operation}].push_back(i);
    }
    const Gemm& first = gemms_.front();
    for (const auto& [shape, members] : groups) {
      for (std::size_t i = 0; i < sizes_.size(); ++i) sizes_[i].push_back(shape[i]);
      operations_a_.push_back(static_cast<cublasOperation_t>(shape[6]));
      operations_b_.push_back(static_cast<cublasOperation_t>(shape[7]));
      alphas_.insert(alphas_.end(), first.alpha.bytes.begin(), first.alpha.bytes.begin() + bytes_of(first.scalar_type));
      betas_.insert(betas_.end(), first.beta.bytes.begin(), first.beta.bytes.begin() + bytes_of(first.scalar_type));
      counts_.push_back(static_cast<int>(members.size()));
      order_.insert(order_.end(), members.begin(), members.end());
    }
  }

  void operator()(const Call& call) {
    const auto [known, is_new] = pointers_.try_emplace(call.d);
    if (is_new) known->second = upload_pointers(call);
    const void* const* pointers = known->second;
    const std::size_t count = order_.size();
    const Gemm& first = gemms_.front();
    const auto& [m, n, k, lda, ldb, ldd] = sizes_;
    enter(handle_, call);
    check(function_(handle_, operations_a_.data(), operations_b_.data(), m.data(), n.data(), k.data(), alphas_.data(),
                    pointers, first.a.type, lda.data(), pointers + count, first.b.type, ldb.data(), betas_.data(),
                    pointers + 2 * count, first.d.type, ldd.data(), static_cast<int>(counts_.size()), counts_.data(),
                    first.compute),
          grouped_symbol);
  }

 private:
  // Headers before CUDA 12.5 lack it.
  using Function = cublasStatus_t(cublasHandle_t, const cublasOperation_t*, const cublasOperation_t*, const int* m,
                                  const int* n, const int* k, const void* alphas,                     //
                                  const void* const* a, cudaDataType, const int*,                     //
                                  const void* const* b, cudaDataType, const int*,                     //
                                  const void* betas, const void* const* c, cudaDataType, const int*,  //
                                  int groups, const int* counts, cublasComputeType_t);

  /// Those of every left matrix, then of every right one, and then of every D.
  const void* const* upload_pointers(const Call& call) {
    std::vector<const void*> pointers(3 * order_.size());
    for (std::size_t place = 0; place < order_.size(); ++place) {
      const Gemm& gemm = gemms_[order_[place]];
      const Call own = list_->call_of(order_[place], call);
      pointers[place] = own.operand(gemm.a.operand);
      pointers[place + order_.size()] = own.operand(gemm.b.operand);
      pointers[place + 2 * order_.size()] = own.d;
    }
    const void* const* uploaded = tables_.put(pointers);
    tables_.ready();
    return uploaded;
  }

  Function* function_;
  cublasHandle_t handle_;
  std::shared_ptr<GemmList> list_;
  std::vector<Gemm> gemms_;
  std::vector<std::size_t> order_;  // of the members, group after group

  // For each group.
  std::array<std::vector<int>, 6> sizes_;
  std::vector<cublasOperation_t> operations_a_, operations_b_;
  std::vector<std::byte> alphas_, betas_;
  std::vector<int> counts_;

  Tables tables_;
  std::map<const void*, const void* const*> pointers_;  // by a call's D
};

}  // namespace

std::optional<Contender> grouped_contender(cublasHandle_t handle, Testbed& testbed,
                                           const std::shared_ptr<GemmList>& list, const std::vector<Gemm>& gemms) {
  const auto fits_a_group = [](const Gemm& gemm) { return gemm.batches == 1 && !is_complex(gemm.scalar_type); };
  if (!std::ranges::all_of(gemms, fits_a_group) || library().file_of(grouped_symbol).empty()) return std::nullopt;
  const auto grouped = std::make_shared<GroupedCall>(handle, testbed, list, gemms);
  // It sends its arrays of sizes to the device itself, from memory that a graph could outlast.
  return Contender{.name = "cuBLAS grouped",
                   .run = [grouped](const Call& call) { (*grouped)(call); },
                   .workspace_bytes = vendor_workspace_bytes,
                   .capturable = false};
}

}  // namespace gemmsmith::harness::cublas
