// The baseline on AMD GPUs: rocBLAS's general GEMM. Its few functions and constants are declared here, so that a build
// needs no rocBLAS to use it.
#include "client/harness/gemm_list.hpp"
#include "client/harness/vendor.hpp"
#include "client/harness/vendor_library.hpp"
#include "generator/model/types.hpp"
#include "generator/support/error.hpp"

namespace gemmsmith::harness {
namespace {

enum class Status : int { success = 0, not_implemented = 2, invalid_size = 4, invalid_value = 11 };
enum class Operation : int { none = 111, transpose = 112, conjugate_transpose = 113 };
enum class DataType : int { f16 = 150, f32 = 151, f64 = 152, c64 = 154, c128 = 155, i8 = 160, i32 = 162, bf16 = 168 };

DataType data_type(Type type) {
  switch (type) {
    case Type::f16: return DataType::f16;
    case Type::bf16: return DataType::bf16;
    case Type::f32: return DataType::f32;
    case Type::f64: return DataType::f64;
    case Type::c64: return DataType::c64;
    case Type::c128: return DataType::c128;
    case Type::i8: return DataType::i8;
    case Type::i32: return DataType::i32;
    default: throw Error(ErrorKind::unsupported, "rocBLAS has no type " + std::string(name_of(type)));
  }
}

int narrow(i64 size) { return narrow_for("rocBLAS", size); }

/// One operand in rocBLAS's terms.
struct Matrix {
  Matrix(const Problem& problem, const GemmMatrix& matrix)
      : operand(matrix.operand),
        type(data_type(problem.tensors[operand].type)),
        operation(matrix.conjugated   ? Operation::conjugate_transpose
                  : matrix.transposed ? Operation::transpose
                                      : Operation::none),
        leading(narrow(matrix.leading)),
        batch_stride(matrix.batch_stride) {}

  Operand operand;
  DataType type;
  Operation operation;
  int leading;
  i64 batch_stride;
};

class Rocblas final : public Vendor {
 public:
  Rocblas() {
    const VendorLibrary library("rocBLAS", rocm_paths("librocblas", {5, 4, 3, 0}));
    Status (*create)(void**) = nullptr;
    Status (*destroy)(void*) = nullptr;
    library.bind("rocblas_create_handle", create);
    library.bind("rocblas_destroy_handle", destroy);
    library.bind("rocblas_status_to_string", status_text_);
    library.bind("rocblas_set_stream", set_stream_);
    library.bind("rocblas_set_workspace", set_workspace_);
    library.bind("rocblas_gemm_strided_batched_ex", gemm_);
    void* handle = nullptr;
    check(create(&handle), "rocblas_create_handle");
    handle_.reset(handle, destroy);
  }

  std::vector<Contender> contenders(Testbed& testbed, const client::Case& the_case) override {
    const Structure& structure = the_case.problem.structure;
    if (structure.nonzeros) throw Error(ErrorKind::unsupported, "rocSPARSE is not opened");
    if (structure.triangular || structure.triangle) {
      throw Error(ErrorKind::unsupported, "of rocBLAS only the general GEMM is called, and it takes no triangles");
    }
    if (!structure.ragged && !structure.members) {
      const auto run = [this, gemm = run_of(the_case, as_gemm_call(the_case))](const Call& call) {
        enter(call);
        gemm(call);
      };
      return {{"rocBLAS", run, vendor_workspace_bytes}};
    }
    const auto list = std::make_shared<GemmList>(testbed, the_case);
    std::vector<Run> gemms;
    for (const GemmList::Entry& entry : list->entries()) gemms.push_back(run_of(the_case, entry.gemm));
    const auto run = [this, list, gemms](const Call& call) {
      enter(call);
      for (std::size_t i = 0; i < gemms.size(); ++i) gemms[i](list->call_of(i, call));
    };
    return {{"rocBLAS loop", run, vendor_workspace_bytes}};
  }

 private:
  using Run = std::function<void(const Call&)>;

  /// With a workspace of ours rocBLAS allocates nothing in a graph.
  void enter(const Call& call) const {
    check(set_stream_(handle_.get(), call.stream), "rocblas_set_stream");
    check(set_workspace_(handle_.get(), call.workspace, vendor_workspace_bytes), "rocblas_set_workspace");
  }

  [[nodiscard]] Run run_of(const client::Case& the_case, const GemmCall& gemm) const {
    const Problem& problem = the_case.problem;
    return [this, m = narrow(gemm.m), n = narrow(gemm.n), k = narrow(gemm.k), batches = narrow(gemm.batches),
            a = Matrix(problem, gemm.left), b = Matrix(problem, gemm.right), c = Matrix(problem, gemm.c),
            d = Matrix(problem, gemm.d), compute = data_type(problem.scalar_type()),
            alpha = the_case.scalar(the_case.alpha), beta = the_case.scalar(the_case.beta)](const Call& call) {
      check(gemm_(handle_.get(), a.operation, b.operation, m, n, k, &alpha, call.operand(a.operand), a.type, a.leading,
                  a.batch_stride, call.operand(b.operand), b.type, b.leading, b.batch_stride, &beta,
                  call.operand(c.operand), c.type, c.leading, c.batch_stride, call.d, d.type, d.leading, d.batch_stride,
                  batches, compute, 0, 0, 0),
            "rocblas_gemm_strided_batched_ex");
    };
  }

  void check(Status status, const char* call) const {
    if (status == Status::success) return;
    fail_call(call, status_text_(status),
              status == Status::not_implemented || status == Status::invalid_size || status == Status::invalid_value);
  }

  const char* (*status_text_)(Status) = nullptr;
  Status (*set_stream_)(void* handle, void* stream) = nullptr;
  Status (*set_workspace_)(void* handle, void* memory, std::size_t bytes) = nullptr;
  Status (*gemm_)(void* handle, Operation, Operation, int m, int n, int k, const void* alpha,  //
                  const void* a, DataType, int, i64,                                           //
                  const void* b, DataType, int, i64, const void* beta,                         //
                  const void* c, DataType, int, i64,                                           //
                  void* d, DataType, int, i64,                                                 //
                  int batches, DataType compute, int algorithm, int solution, unsigned flags) = nullptr;
  std::shared_ptr<void> handle_;
};

}  // namespace

std::unique_ptr<Vendor> open_rocblas() { return std::make_unique<Rocblas>(); }

}  // namespace gemmsmith::harness
