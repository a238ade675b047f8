// The baseline on NVIDIA GPUs: which of the vendor's calls each operation is.
#include "client/harness/vendor.hpp"
#include "generator/support/error.hpp"

#if GEMMSMITH_WITH_CUBLAS

#include <map>

#include "client/harness/cublas_library.hpp"
#include "client/harness/gemm_list.hpp"
#include "client/harness/tables.hpp"

namespace gemmsmith::harness {
namespace cublas {
namespace {

constexpr int heuristic_algorithms = 12;         // the heuristic's first is often not its fastest
constexpr std::size_t longest_fair_loop = 1024;  // a longer one is raced only where there is no grouped call

void run_plain(cublasHandle_t handle, const Gemm& gemm, const Call& call) {
  const auto& [m, n, k, batches, a, b, c, d, compute, scalar_type, alpha, beta] = gemm;
  if (batches == 1) {
    GS_CUBLAS_CALL(cublasGemmEx, handle, a.operation, b.operation, m, n, k, &alpha, call.operand(a.operand), a.type,
                   a.leading, call.operand(b.operand), b.type, b.leading, &beta, call.d, d.type, d.leading, compute,
                   CUBLAS_GEMM_DEFAULT);
  } else {
    GS_CUBLAS_CALL(cublasGemmStridedBatchedEx, handle, a.operation, b.operation, m, n, k, &alpha,
                   call.operand(a.operand), a.type, a.leading, a.batch_stride, call.operand(b.operand), b.type,
                   b.leading, b.batch_stride, &beta, call.d, d.type, d.leading, d.batch_stride, batches, compute,
                   CUBLAS_GEMM_DEFAULT);
  }
}

/// Plain cuBLAS has one matrix for C and D.
bool is_in_place(const Gemm& gemm) { return gemm.c.operand == operand_d; }

/// cublasGemmGroupedBatchedEx, with a group for each shape.
class GroupedCall {
 public:
  GroupedCall(cublasHandle_t handle, Testbed& testbed, std::shared_ptr<GemmList> list, std::vector<Gemm> gemms)
      : function_(function_named<Function>("cublasGemmGroupedBatchedEx")),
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
          "cublasGemmGroupedBatchedEx");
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

class Cublas final : public Vendor {
 public:
  Cublas() {
    cublasHandle_t plain = nullptr;
    GS_CUBLAS_CALL(cublasCreate_v2, &plain);
    plain_.reset(plain, functions().cublasDestroy_v2);
    cublasLtHandle_t lt = nullptr;
    GS_CUBLAS_CALL(cublasLtCreate, &lt);
    lt_.reset(lt, functions().cublasLtDestroy);
  }

  std::vector<Contender> contenders(Testbed& testbed, const client::Case& the_case) override {
    const Structure& structure = the_case.problem.structure;
    if (structure.nonzeros) {
      if (!sparse_) sparse_ = open_cusparse();
      return sparse_->contenders(testbed, the_case);
    }
    if (structure.ragged || structure.members) return for_many(testbed, the_case);
    if (structure.triangular) return {triangular_contender(plain_.get(), the_case)};
    if (structure.triangle) return {rank_update_contender(plain_.get(), the_case)};
    return for_one(the_case);
  }

 private:
  [[nodiscard]] std::vector<Contender> for_one(const client::Case& the_case) const {
    client::Case unscaled = the_case;
    const bool scaled =
        unscaled.problem.extras.erase(operand_scales_a) + unscaled.problem.extras.erase(operand_scales_b) > 0;
    const Gemm gemm(unscaled, as_gemm_call(unscaled));
    std::vector<Contender> found;
    if (is_in_place(gemm) && !scaled) {
      const auto run = [gemm, handle = plain_.get()](const Call& call) {
        enter(handle, call);
        run_plain(handle, gemm, call);
      };
      found.push_back({"cuBLAS", run, vendor_workspace_bytes});
    }
    try {
      for (const Run& run : lt_runs(lt_.get(), gemm, heuristic_algorithms, scaled ? &the_case.problem : nullptr)) {
        found.push_back({"cuBLASLt", run, vendor_workspace_bytes});
      }
    } catch (const Error&) {
      if (found.empty()) throw;
    }
    return found;
  }

  [[nodiscard]] std::vector<Contender> for_many(Testbed& testbed, const client::Case& the_case) const {
    const auto list = std::make_shared<GemmList>(testbed, the_case);
    std::vector<Gemm> gemms;
    for (const GemmList::Entry& entry : list->entries()) gemms.emplace_back(the_case, entry.gemm, entry.origins);
    const auto loop_of = [&](const char* name, std::vector<Run> runs) {
      const auto run = [list, runs = std::move(runs), handle = plain_.get()](const Call& call) {
        enter(handle, call);
        for (std::size_t i = 0; i < runs.size(); ++i) runs[i](list->call_of(i, call));
      };
      return Contender{name, run, vendor_workspace_bytes};
    };

    std::vector<Contender> found;
    const bool in_place = std::ranges::all_of(gemms, is_in_place);
    const auto fits_a_group = [](const Gemm& gemm) { return gemm.batches == 1 && !is_complex(gemm.scalar_type); };
    if (the_case.problem.structure.members && in_place && std::ranges::all_of(gemms, fits_a_group) &&
        !library().file_of("cublasGemmGroupedBatchedEx").empty()) {
      // It sends its arrays of sizes to the device itself, from memory that a graph could outlast.
      const auto grouped = std::make_shared<GroupedCall>(plain_.get(), testbed, list, gemms);
      found.push_back(
          {"cuBLAS grouped", [grouped](const Call& call) { (*grouped)(call); }, vendor_workspace_bytes, true, false});
    }
    if (!found.empty() && gemms.size() > longest_fair_loop) return found;

    std::vector<Run> runs;
    runs.reserve(gemms.size());
    // Plain cuBLAS has no fp8.
    if (in_place && !is_fp8(the_case.problem.tensors[operand_a].type)) {
      for (const Gemm& gemm : gemms) {
        runs.emplace_back([gemm, handle = plain_.get()](const Call& call) { run_plain(handle, gemm, call); });
      }
      found.push_back(loop_of("cuBLAS loop", std::move(runs)));
    } else if (gemms.size() <= longest_fair_loop) {
      for (const Gemm& gemm : gemms) runs.push_back(lt_runs(lt_.get(), gemm, 1).front());
      found.push_back(loop_of("cuBLASLt loop", std::move(runs)));
    } else {
      throw Error(ErrorKind::unsupported, "cuBLAS has no call for so many such GEMMs");
    }
    return found;
  }

  Shared<cublasHandle_t> plain_;
  Shared<cublasLtHandle_t> lt_;
  std::unique_ptr<Vendor> sparse_;
};

}  // namespace
}  // namespace cublas

std::unique_ptr<Vendor> open_cublas() { return std::make_unique<cublas::Cublas>(); }

}  // namespace gemmsmith::harness

#else

std::unique_ptr<gemmsmith::harness::Vendor> gemmsmith::harness::open_cublas() {
  throw Error(ErrorKind::unsupported, "gemmsmith was built without cuBLAS's headers");
}

#endif
