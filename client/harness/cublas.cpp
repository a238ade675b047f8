// The baseline on NVIDIA GPUs: which of the vendor's calls each operation is.
#include "client/harness/vendor.hpp"
#include "generator/support/error.hpp"

#if GEMMSMITH_WITH_CUBLAS

#include "client/harness/cublas_library.hpp"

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
    if (the_case.problem.structure.members && in_place) {
      if (const auto grouped = grouped_contender(plain_.get(), testbed, list, gemms)) found.push_back(*grouped);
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
