#include "client/harness/gemm_call.hpp"

#include <optional>
#include <utility>

#include "generator/support/error.hpp"

namespace gemmsmith::harness {
namespace {

[[noreturn]] void refuse(const std::string& why) { throw Error(ErrorKind::unsupported, "not one GEMM: " + why); }

bool is_in(const Index& index, Operand input) { return input == operand_a ? index.in_a : index.in_b; }

/// Joins indices that belong to the same operands and continue one another in each. They come by rising stride.
Indices fold(const Geometry& geometry, const Indices& indices) {
  Indices folded;
  for (const Index& outer : indices) {
    const auto inner = std::ranges::find_if(folded, [&](const Index& index) {
      const auto continues = [&](Operand operand) {
        const auto next = static_cast<u64>(index.axis.strides.of(operand)) * static_cast<u64>(index.axis.extent);
        return !geometry.used[operand] || outer.axis.strides.of(operand) == static_cast<i64>(next);
      };
      return index.in_a == outer.in_a && index.in_b == outer.in_b &&
             std::ranges::all_of(std::array{operand_a, operand_b, operand_c, operand_d}, continues);
    });
    if (inner == folded.end()) {
      folded.push_back(outer);
    } else {
      inner->axis.extent *= outer.axis.extent;
    }
  }
  return folded;
}

/// The operand as a matrix with those rows and columns, if it is stored column by column.
std::optional<GemmMatrix> as_matrix(Operand operand, const Axis& rows, const Axis& columns, const Axis& batch) {
  const i64 leading = columns.extent == 1 ? rows.extent : columns.strides.of(operand);
  const i64 batch_stride = batch.strides.of(operand);
  if ((rows.extent > 1 && rows.strides.of(operand) != 1) || leading < rows.extent || batch_stride < 0) return {};
  return GemmMatrix{operand, false, false, rows.extent, columns.extent, leading, batch_stride};
}

/// A vector can be read either way. It is then taken along k, the only way that BLAS has for 8-bit types.
std::optional<GemmMatrix> as_input(const client::Case& the_case, Operand operand, const Axis& rows, const Axis& columns,
                                   const Axis& batch, bool prefer_transposed) {
  const Tensor& tensor = the_case.problem.tensors[operand];
  const bool conjugated = tensor.conjugate && is_complex(tensor.type);
  const std::optional<GemmMatrix> plain = conjugated ? std::nullopt : as_matrix(operand, rows, columns, batch);
  std::optional<GemmMatrix> transposed = as_matrix(operand, columns, rows, batch);
  if (!transposed || (plain && !prefer_transposed)) return plain;
  transposed->transposed = true;
  transposed->conjugated = conjugated;
  return transposed;
}

Uplo stored_uplo(Uplo uplo, bool turned) { return turned == (uplo == Uplo::lower) ? Uplo::upper : Uplo::lower; }

}  // namespace

GemmCall as_gemm_call(const client::Case& the_case) {
  const Problem& problem = the_case.problem;
  if (!problem.structure.windows.empty()) refuse("it has windows");
  if (problem.has(operand_indices_a) || problem.has(operand_indices_b)) refuse("it gathers");
  if (problem.pointer_batch) refuse("it is a batch of pointers");
  if (problem.fusion() != Fusion{} || problem.epilogue) refuse("it has an epilogue, or scalars in device memory");
  if (!problem.extras.empty() || problem.structure != Structure{}) refuse("it is more than a dense product");
  const Geometry geometry(the_case);
  if (!geometry.used[operand_a]) refuse("nothing is multiplied");
  Indices terms = fold(geometry, geometry.terms);
  Indices outputs = fold(geometry, geometry.outputs);
  if (terms.size() > 1) refuse("the summed indices do not fold into one");
  if (outputs.size() > 3) refuse("the indices of D do not fold into rows, columns and a batch");

  // Indices of extent 1 take the places that are left, and then every way of dealing out the three is tried.
  const Index unit{.axis = {.extent = 1}};
  terms.resize(1, unit);
  outputs.resize(5, unit);
  const Axis& k = terms[0].axis;
  const bool separate_c = geometry.used[operand_c] && !the_case.in_place;

  std::optional<GemmCall> best;
  const auto consider = [&](Operand left, Operand right, const Index& rows, const Index& columns,
                            const Index& batches) {
    const Axis& m = rows.axis;
    const Axis& n = columns.axis;
    const Axis& batch = batches.axis;
    if (is_in(rows, right) || is_in(columns, left)) return;
    // A matrix passed as a batch of vectors would make a baseline that is too easy to beat.
    if (batches.in_a != batches.in_b && (is_in(batches, left) ? m : n).extent == 1) return;
    if (m.extent * n.extent * batch.extent != size_of(outputs) || (best && best->batches <= batch.extent)) return;
    const auto a = as_input(the_case, left, m, k, batch, true);
    const auto b = as_input(the_case, right, k, n, batch, false);
    const auto c = as_matrix(separate_c ? operand_c : operand_d, m, n, batch);
    const auto d = as_matrix(operand_d, m, n, batch);
    if (a && b && c && d) best = {m.extent, n.extent, k.extent, batch.extent, *a, *b, *c, *d};
  };
  for (const Operand left : {operand_a, operand_b}) {
    std::array places{0, 1, 2, 3, 4};
    do {
      consider(left, left == operand_a ? operand_b : operand_a, outputs[places[0]], outputs[places[1]],
               outputs[places[2]]);
    } while (std::ranges::next_permutation(places).found);
  }
  if (!best) refuse("BLAS has no form with these strides or conjugates");
  return *best;
}

TriangularCall as_triangular_call(const client::Case& the_case) {
  client::Case dense = the_case;
  const Triangular triangular = *std::exchange(dense.problem.structure.triangular, std::nullopt);
  const GemmCall gemm = as_gemm_call(dense);
  const bool on_left = gemm.left.operand == operand_a;
  const GemmMatrix& a = on_left ? gemm.left : gemm.right;
  const GemmMatrix& b = on_left ? gemm.right : gemm.left;
  if (gemm.batches > 1 || b.transposed || a.rows != a.columns) {
    throw Error(ErrorKind::unsupported, "BLAS has no triangular call with such a batch or such strides");
  }
  // On the right, BLAS's operation on A is the transpose of the case's.
  return {
      triangular.solves, triangular.unit, on_left, stored_uplo(triangular.uplo, a.transposed == on_left), a, b, gemm.d};
}

RankUpdate as_rank_update(const client::Case& the_case) {
  client::Case dense = the_case;
  const Triangle triangle = *std::exchange(dense.problem.structure.triangle, std::nullopt);
  const GemmCall gemm = as_gemm_call(dense);
  const GemmMatrix& plain = gemm.left.transposed ? gemm.right : gemm.left;
  const GemmMatrix& turned = gemm.left.transposed ? gemm.left : gemm.right;
  const i64 order = the_case.problem.extents.at(triangle.row);
  if (gemm.batches > 1 || gemm.m != order || gemm.n != order || plain.transposed || !turned.transposed ||
      gemm.c.operand != operand_d) {
    throw Error(ErrorKind::unsupported, "BLAS updates a triangle only in place, from two matrices that lie alike");
  }
  return {stored_uplo(triangle.uplo, stride_of(the_case.problem, operand_d, triangle.row) != 1), turned.conjugated,
          gemm};
}

}  // namespace gemmsmith::harness
