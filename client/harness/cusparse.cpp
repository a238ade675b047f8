// The baseline for a sparse A on NVIDIA GPUs: each of cuSPARSE's algorithms for CSR times dense.
#include "client/harness/vendor.hpp"
#include "generator/support/error.hpp"

#if GEMMSMITH_WITH_CUSPARSE

#include <cusparse.h>

#include <map>

#include "client/harness/cuda_types.hpp"
#include "client/harness/geometry.hpp"
#include "client/harness/vendor_library.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::harness {
namespace cusparse {
namespace {

// clang-format off
#define GS_CUSPARSE_FUNCTIONS(X)                                                                                    \
  X(cusparseCreate) X(cusparseDestroy) X(cusparseSetStream) X(cusparseGetErrorName) X(cusparseCreateCsr)            \
  X(cusparseDestroySpMat) X(cusparseCreateDnMat) X(cusparseDestroyDnMat) X(cusparseSpMM) X(cusparseSpMM_bufferSize) \
  X(cusparseSpMM_preprocess)
// clang-format on

struct Functions {
  GS_CUSPARSE_FUNCTIONS(GS_VENDOR_FUNCTION)
};

Functions open_functions() {
  // Its own version is not CUDA's: it is 12 under both 12 and 13.
  const VendorLibrary library("cuSPARSE", cuda_paths("libcusparse", {CUSPARSE_VER_MAJOR}));
  Functions functions;
#define GS_BIND(name) library.bind(#name, functions.name);
  GS_CUSPARSE_FUNCTIONS(GS_BIND)
#undef GS_BIND
  return functions;
}

const Functions& functions() {
  static const Functions opened = open_functions();
  return opened;
}

void check(cusparseStatus_t status, const char* call) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  fail_call(call, functions().cusparseGetErrorName(status),
            status == CUSPARSE_STATUS_NOT_SUPPORTED || status == CUSPARSE_STATUS_INVALID_VALUE);
}

#define GS_CUSPARSE_CALL(name, ...) check(functions().name(__VA_ARGS__), #name)

[[noreturn]] void refuse(const std::string& why) { throw Error(ErrorKind::unsupported, "not one SpMM: " + why); }

cudaDataType data_type(Type type) {
  const std::optional<cudaDataType> known = cuda_type(type);
  if (!known || bytes_of(type) == 1 || type == Type::i32) refuse("it has the type " + std::string(name_of(type)));
  return *known;
}

/// B or D, whose rows are along `label`.
struct Dense {
  Dense(const Problem& problem, Operand operand, Label label)
      : type(data_type(problem.tensors[operand].type)), rows(problem.extents.at(label)) {
    const std::vector<Label>& labels = problem.tensors[operand].labels;
    if (labels.size() > 2) refuse("B and D are not matrices");
    const i64 row_stride = stride_of(problem, operand, label);
    i64 column_stride = 1;
    for (const Label other : labels) {
      if (other == label || problem.extents.at(other) == 1) continue;
      columns = problem.extents.at(other);
      column_stride = stride_of(problem, operand, other);
    }
    order = column_stride == 1 ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL;
    leading = column_stride == 1 ? row_stride : column_stride;
    if (column_stride == 1 ? leading < columns : row_stride != 1 || leading < rows) {
      refuse("cuSPARSE has no form with these strides");
    }
  }

  [[nodiscard]] std::shared_ptr<cusparseDnMatDescr> describe(const void* origin) const {
    cusparseDnMatDescr_t matrix = nullptr;
    GS_CUSPARSE_CALL(cusparseCreateDnMat, &matrix, rows, columns, leading, const_cast<void*>(origin), type, order);
    return {matrix, functions().cusparseDestroyDnMat};
  }

  cudaDataType type;
  i64 rows, columns = 1, leading = 0;
  cusparseOrder_t order = CUSPARSE_ORDER_ROW;
};

/// One algorithm. It studies each set of operands once, as a program that reuses its matrix would have it do.
class Product {
 public:
  Product(cusparseHandle_t handle, Testbed& testbed, const client::Case& the_case, cusparseSpMMAlg_t algorithm)
      : handle_(handle),
        testbed_(testbed),
        algorithm_(algorithm),
        b_(the_case.problem, operand_b, the_case.problem.tensors[operand_a].labels[1]),
        d_(the_case.problem, operand_d, the_case.problem.tensors[operand_a].labels[0]),
        nonzeros_(*the_case.problem.structure.nonzeros),
        index_type_(the_case.problem.tensor(operand_columns).type == Type::i32 ? CUSPARSE_INDEX_32I
                                                                               : CUSPARSE_INDEX_64I),
        value_type_(data_type(the_case.problem.tensors[operand_a].type)),
        compute_(data_type(the_case.problem.scalar_type())),
        alpha_(the_case.scalar(the_case.alpha)),
        beta_(the_case.scalar(the_case.beta)) {}

  void operator()(const Call& call) {
    GS_CUSPARSE_CALL(cusparseSetStream, handle_, static_cast<cudaStream_t>(call.stream));
    auto known = studied_.find(call.d);
    if (known == studied_.end()) known = studied_.emplace(call.d, study(call)).first;
    check(invoke(functions().cusparseSpMM, known->second, known->second.buffer.get()), "cusparseSpMM");
  }

 private:
  struct Studied {
    std::shared_ptr<cusparseSpMatDescr> a;
    std::shared_ptr<cusparseDnMatDescr> b, d;
    Memory buffer;
  };

  template <class Function, class Last>
  cusparseStatus_t invoke(Function function, const Studied& set, Last last) const {
    constexpr cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    return function(handle_, plain, plain, &alpha_, set.a.get(), set.b.get(), &beta_, set.d.get(), compute_, algorithm_,
                    last);
  }

  [[nodiscard]] Studied study(const Call& call) const {
    cusparseSpMatDescr_t a = nullptr;
    GS_CUSPARSE_CALL(cusparseCreateCsr, &a, d_.rows, b_.rows, nonzeros_,
                     const_cast<void*>(call.extras[operand_row_starts]),
                     const_cast<void*>(call.extras[operand_columns]), const_cast<void*>(call.a), index_type_,
                     index_type_, CUSPARSE_INDEX_BASE_ZERO, value_type_);
    Studied set{{a, functions().cusparseDestroySpMat}, b_.describe(call.b), d_.describe(call.d)};
    std::size_t bytes = 0;
    check(invoke(functions().cusparseSpMM_bufferSize, set, &bytes), "cusparseSpMM_bufferSize");
    set.buffer = testbed_.allocate(static_cast<i64>(bytes));
    // Not every algorithm has anything to prepare.
    const cusparseStatus_t status = invoke(functions().cusparseSpMM_preprocess, set, set.buffer.get());
    if (status != CUSPARSE_STATUS_NOT_SUPPORTED) check(status, "cusparseSpMM_preprocess");
    return set;
  }

  cusparseHandle_t handle_;
  Testbed& testbed_;
  cusparseSpMMAlg_t algorithm_;
  Dense b_, d_;
  i64 nonzeros_;
  cusparseIndexType_t index_type_;
  cudaDataType value_type_, compute_;
  Scalar alpha_, beta_;
  std::map<const void*, Studied> studied_;  // by a call's D
};

class Cusparse final : public Vendor {
 public:
  Cusparse() {
    cusparseHandle_t handle = nullptr;
    GS_CUSPARSE_CALL(cusparseCreate, &handle);
    handle_.reset(handle, functions().cusparseDestroy);
  }

  std::vector<Contender> contenders(Testbed& testbed, const client::Case& the_case) override {
    const Problem& problem = the_case.problem;
    const Usage usage(the_case);
    const auto& [a, b, c, d] = problem.tensors;
    if (problem.fusion() != Fusion{} || problem.epilogue) refuse("it has an epilogue, or scalars in device memory");
    if (!usage.used[operand_a] || problem.structure.nonzeros == 0) refuse("nothing is multiplied");
    if (usage.used[operand_c] && !the_case.in_place) refuse("C is not D");
    if (is_complex(a.type) && (a.conjugate || b.conjugate)) refuse("it has a conjugate");
    if (b.labels.size() != d.labels.size()) refuse("B and D have different columns");

    std::vector<Contender> found;
    for (const cusparseSpMMAlg_t algorithm :
         {CUSPARSE_SPMM_ALG_DEFAULT, CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3}) {
      const auto product = std::make_shared<Product>(handle_.get(), testbed, the_case, algorithm);
      found.push_back({"cuSPARSE", [product](const Call& call) { (*product)(call); }});
    }
    return found;
  }

 private:
  std::shared_ptr<cusparseContext> handle_;
};

}  // namespace
}  // namespace cusparse

std::unique_ptr<Vendor> open_cusparse() { return std::make_unique<cusparse::Cusparse>(); }

}  // namespace gemmsmith::harness

#else

std::unique_ptr<gemmsmith::harness::Vendor> gemmsmith::harness::open_cusparse() {
  throw Error(ErrorKind::unsupported, "gemmsmith was built without cuSPARSE's headers");
}

#endif
