// The grouped GEMMs. The members of a list share their scalars and transposes and have adjacent pointers, so each run
// of groups that agree in those is one list. If one is refused after others have run, cuBLAS gets it and the rest.
#include <algorithm>
#include <numeric>

#include "runtime/frontends/cublas/request.hpp"

namespace gemmsmith::cublas {
namespace {

/// One operand of every member.
template <class Int>
struct GroupedOperand {
  const void* const* pointers;
  cudaDataType type;
  const Int* lds;
};

/// The arrays of pointers are in device memory, and the others have an entry on the host for each group.
template <class Int>
struct GroupedRequest {
  cublasHandle_t handle;
  const cublasOperation_t* transa;
  const cublasOperation_t* transb;
  const Int* m;
  const Int* n;
  const Int* k;
  const void* alpha;
  const void* beta;
  GroupedOperand<Int> a;
  GroupedOperand<Int> b;
  GroupedOperand<Int> c;
  Int count;
  const Int* sizes;
  cublasComputeType_t compute;

  /// Needs a type that gemmsmith has.
  [[nodiscard]] int scalar_bytes() const { return gemm::bytes_of(gemm::scalar_type_of(*type_of(a.type))); }
  [[nodiscard]] const void* scalar(const void* scalars, Int group) const {
    return static_cast<const char*>(scalars) + i64{group} * scalar_bytes();
  }

  [[nodiscard]] bool agree(Int one, Int other) const {
    return transa[one] == transa[other] && transb[one] == transb[other] &&
           std::memcmp(scalar(alpha, one), scalar(alpha, other), scalar_bytes()) == 0 &&
           std::memcmp(scalar(beta, one), scalar(beta, other), scalar_bytes()) == 0;
  }

  /// The same call without its first groups.
  [[nodiscard]] GroupedRequest from(Int group) const {
    if (group == 0) return *this;
    const i64 members = std::accumulate(sizes, sizes + group, i64{0});
    const auto rest = [&](const GroupedOperand<Int>& operand) {
      return GroupedOperand<Int>{operand.pointers + members, operand.type, operand.lds + group};
    };
    return {handle,    transa + group,       transb + group,      m + group, n + group,
            k + group, scalar(alpha, group), scalar(beta, group), rest(a),   rest(b),
            rest(c),   count - group,        sizes + group,       compute};
  }

  Obstacle read_group(Int group, gemm::Gemm& gemm) const {
    gemm = {.m = m[group], .n = n[group], .k = k[group]};
    if (gemm.m < 0 || gemm.n < 0 || gemm.k < 0 || sizes[group] < 0) return "a negative size";
    const auto read = [&](const GroupedOperand<Int>& operand, cublasOperation_t trans, i64 rows, i64 columns,
                          gemm::Matrix& matrix) {
      const Obstacle obstacle = read_operand({nullptr, operand.type, operand.lds[group]}, trans, rows, columns, matrix);
      matrix.alignment_bytes = static_cast<std::int16_t>(gemm::bytes_of(matrix.type));
      return obstacle;
    };
    auto& matrices = gemm.matrices;
    if (const Obstacle obstacle = read(a, transa[group], gemm.m, gemm.k, matrices[GEMMSMITH_A])) return obstacle;
    if (const Obstacle obstacle = read(b, transb[group], gemm.k, gemm.n, matrices[GEMMSMITH_B])) return obstacle;
    if (const Obstacle obstacle = read(c, CUBLAS_OP_N, gemm.m, gemm.n, matrices[GEMMSMITH_C])) return obstacle;
    matrices[GEMMSMITH_D] = matrices[GEMMSMITH_C];
    return nullptr;
  }

  /// Needs the group's GEMM. `member` is the number of its first.
  Obstacle start_list(Int group, i64 member, Call& list) const {
    list.arguments = {.a = a.pointers + member,
                      .b = b.pointers + member,
                      .c = c.pointers + member,
                      .d = const_cast<const void**>(c.pointers + member)};
    if (const Obstacle obstacle = read_handle(handle, compute, list)) return obstacle;
    if (list.gemm.device_scalars != 0 || compute == CUBLAS_COMPUTE_16F) return "scalars that are f16 or on the device";
    return set_scalars(list, scalar(alpha, group), scalar(beta, group), false);
  }

  /// `starts` gets the first group of each list.
  Obstacle read_lists(std::vector<Call>& lists, std::vector<Int>& starts) const {
    const std::initializer_list<const void*> arrays{transa,     transb, m,          n,     k,          alpha, beta,
                                                    a.pointers, a.lds,  b.pointers, b.lds, c.pointers, c.lds, sizes};
    if (std::ranges::count(arrays, nullptr) != 0) return "a null array";
    i64 member = 0;
    for (Int group = 0; group < count; member += sizes[group++]) {
      gemm::Gemm gemm;
      if (const Obstacle obstacle = read_group(group, gemm)) return obstacle;
      if (sizes[group] == 0) continue;
      if (starts.empty() || !agree(starts.back(), group)) {
        starts.push_back(group);
        lists.emplace_back().gemm = gemm;
        if (const Obstacle obstacle = start_list(group, member, lists.back())) return obstacle;
      }
      Group& added = lists.back().groups.emplace_back(Group{gemm.m, gemm.n, gemm.k, sizes[group]});
      for (std::size_t i = 0; i < added.strides.size(); ++i) {
        added.strides[i] = {gemm.matrices[i].row_stride, gemm.matrices[i].column_stride};
      }
    }
    return lists.empty() ? "no matrices" : nullptr;
  }
};

/// The body of an entry point. `to_cublas` gives a request to `next`.
template <class Int, class ToCublas>
cublasStatus_t intercept_groups(const Next& next, const GroupedRequest<Int>& request, const ToCublas& to_cublas) {
  Int first_left = 0;
  if (should_look()) {
    std::vector<Call> lists;
    std::vector<Int> starts;
    Obstacle obstacle = nullptr;
    try {
      obstacle = request.read_lists(lists, starts);
    } catch (const std::bad_alloc&) {
      return CUBLAS_STATUS_ALLOC_FAILED;
    }
    if (const std::optional<cublasStatus_t> status = dispatch(next.name(), lists, obstacle)) return *status;
    if (const auto done = std::ranges::count(lists, true, &Call::is_done); done > 0) first_left = starts[done];
  }
  const Forwarding forwarding;
  return to_cublas(request.from(first_left));
}

}  // namespace

// cuBLAS has had these since 12.4 and 12.5. They need nothing from its header, so one build serves every version.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
// clang-format off

#define GS_GROUPED_SHAPE(Int) cublasHandle_t handle, const cublasOperation_t* transa, const cublasOperation_t* transb, \
                              const Int* m, const Int* n, const Int* k

#define GS_GROUPED(name, Int, T, type, compute)                                                                        \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_GROUPED_SHAPE(Int), const T* alpha, const T* const* a,               \
                                               const Int* lda, const T* const* b, const Int* ldb, const T* beta,       \
                                               T* const* c, const Int* ldc, Int count, const Int* sizes) {             \
    static Next next(#name);                                                                                           \
    using Pointers = const void* const*;                                                                               \
    const GroupedRequest<Int> request{handle, transa, transb, m, n, k, alpha, beta, {Pointers(a), type, lda},          \
                                      {Pointers(b), type, ldb}, {Pointers(c), type, ldc}, count, sizes, compute};      \
    return intercept_groups(next, request, [](const GroupedRequest<Int>& r) {                                          \
      using Inputs = const T* const*;                                                                                  \
      return next(r.handle, r.transa, r.transb, r.m, r.n, r.k, static_cast<const T*>(r.alpha), Inputs(r.a.pointers),   \
                  r.a.lds, Inputs(r.b.pointers), r.b.lds, static_cast<const T*>(r.beta), (T* const*)r.c.pointers,      \
                  r.c.lds, r.count, r.sizes);                                                                          \
    });                                                                                                                \
  }

#define GS_GROUPED_EX(name, Int)                                                                                       \
  extern "C" GEMMSMITH_API cublasStatus_t name(GS_GROUPED_SHAPE(Int), const void* alpha, const void* const* a,         \
                                               cudaDataType ta, const Int* lda, const void* const* b, cudaDataType tb, \
                                               const Int* ldb, const void* beta, void* const* c, cudaDataType tc,      \
                                               const Int* ldc, Int count, const Int* sizes,                            \
                                               cublasComputeType_t compute) {                                          \
    static Next next(#name);                                                                                           \
    const GroupedRequest<Int> request{handle, transa, transb, m, n, k, alpha, beta, {a, ta, lda}, {b, tb, ldb},        \
                                      {c, tc, ldc}, count, sizes, compute};                                            \
    return intercept_groups(next, request, [](const GroupedRequest<Int>& r) {                                          \
      return next(r.handle, r.transa, r.transb, r.m, r.n, r.k, r.alpha, r.a.pointers, r.a.type, r.a.lds, r.b.pointers, \
                  r.b.type, r.b.lds, r.beta, const_cast<void* const*>(r.c.pointers), r.c.type, r.c.lds, r.count,       \
                  r.sizes, r.compute);                                                                                 \
    });                                                                                                                \
  }

GS_BOTH_WIDTHS(GS_GROUPED, cublasSgemmGroupedBatched, float, CUDA_R_32F, CUBLAS_COMPUTE_32F)
GS_BOTH_WIDTHS(GS_GROUPED, cublasDgemmGroupedBatched, double, CUDA_R_64F, CUBLAS_COMPUTE_64F)
GS_BOTH_WIDTHS(GS_GROUPED_EX, cublasGemmGroupedBatchedEx)

// clang-format on
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)

}  // namespace gemmsmith::cublas
