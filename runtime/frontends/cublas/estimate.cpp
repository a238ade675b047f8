// A roofline with the rates that cuBLAS 13 sustains on an H100, and the two things that keep it from them: operands
// that its TMA cannot address, and batches of matrices that are smaller than a tile.
#include "runtime/frontends/cublas/estimate.hpp"

#include <algorithm>

namespace gemmsmith::cublas {
namespace {

using gemm::Gemm;
using gemm::Matrix;

constexpr double launch_us = 4;  // 3.4 on the GPU, and a little for the 6 that it costs the host beyond ours
constexpr i64 least_batch_tile = 32;
constexpr double least_matrix_us = 0.39;  // of one SM's time

bool is_narrow(const Gemm& gemm) {
  return gemm::bytes_of(gemm.matrices[GEMMSMITH_A].type) <= 2 || gemm.compute == GEMMSMITH_COMPUTE_TF32;
}

double flops_per_sm_us(const Gemm& gemm) {
  if (gemm.compute == GEMMSMITH_COMPUTE_TF32) return 2.7e6;
  switch (gemm.matrices[GEMMSMITH_A].type) {
    case GEMMSMITH_F16:
    case GEMMSMITH_BF16: return 5.2e6;
    case GEMMSMITH_F32:
    case GEMMSMITH_C64: return 0.39e6;
    case GEMMSMITH_F64: return 0.42e6;
    case GEMMSMITH_C128: return 0.46e6;  // with Gauss's three products in place of four
    default: return 9.4e6;
  }
}

/// gemmsmith matches those rates, but for f32 and c64, which it widens for the FP64 tensor cores, and for splits.
double best_flops_per_sm_us(const Gemm& gemm) {
  if (gains_by_split(gemm)) return 2 * flops_per_sm_us(gemm);
  const gemmsmith_type type = gemm.matrices[GEMMSMITH_A].type;
  return !is_narrow(gemm) && (type == GEMMSMITH_F32 || type == GEMMSMITH_C64) ? 0.49e6 : flops_per_sm_us(gemm);
}

/// Other Hoppers have less of some arithmetic. The GH200 counts as an H200, and the emulator as an H100.
bool has_known_rates(const gemmsmith_device_info& device) {
  const auto is = [&](const char* name) { return std::strstr(device.model, name) != nullptr; };
  return is("H100") || is("H200") || (device.is_gpu == 0 && std::string_view(device.arch) == "sm_90a");
}

/// The alignment that every column of every matrix has.
std::uint64_t least_alignment_bytes(const Gemm& gemm) {
  std::uint64_t bits = gemm::full_alignment_bytes;
  for (const Matrix& matrix : gemm.matrices) {
    const i64 ld = std::max(matrix.row_stride, matrix.column_stride);
    const i64 strides = matrix.batch_stride | (ld == 1 ? 0 : ld);  // a vector has no second stride
    bits |= static_cast<std::uint64_t>(strides) * gemm::bytes_of(matrix.type);
    if (gemm.pointer_batch == 0) bits |= matrix.alignment_bytes;  // a batch's pointers are taken to suit cuBLAS
  }
  return bits & -bits;
}

struct Slowdown {
  double arithmetic = 1;
  double memory = 1;
};

/// The least that was measured, for the types that cuBLAS otherwise feeds to wgmma.
Slowdown slowdown_of(const Gemm& gemm) {
  const std::uint64_t alignment_bytes = least_alignment_bytes(gemm);
  if (!is_narrow(gemm) || alignment_bytes == gemm::full_alignment_bytes) return {};
  return {.arithmetic = alignment_bytes <= 2 ? 4.5 : 2.7, .memory = 2};
}

/// Of one product of the batch, with m and n rounded up to whole tiles.
double flops_of(const Gemm& gemm, i64 tile) {
  const auto padded = [&](i64 extent) {
    return static_cast<double>(extent) + static_cast<double>((tile - extent % tile) % tile);
  };
  const double term_flops = gemm::is_complex(gemm.matrices[GEMMSMITH_A].type) ? 8 : 2;
  return term_flops * padded(gemm.m) * padded(gemm.n) * static_cast<double>(gemm.k);
}

double distinct_bytes(const Gemm& gemm) {
  const auto bytes = [&](gemmsmith_operand operand, i64 rows, i64 columns) {
    const Matrix& matrix = gemm.matrices[operand];
    const i64 copies = matrix.batch_stride != 0 || gemm.pointer_batch != 0 ? gemm.batch : 1;
    return static_cast<double>(copies) * static_cast<double>(rows) * static_cast<double>(columns) *
           gemm::bytes_of(matrix.type);
  };
  return bytes(GEMMSMITH_A, gemm.m, gemm.k) + bytes(GEMMSMITH_B, gemm.k, gemm.n) + bytes(GEMMSMITH_D, gemm.m, gemm.n) +
         (gemm.reads_c != 0 ? bytes(GEMMSMITH_C, gemm.m, gemm.n) : 0);
}

}  // namespace

std::optional<Estimate> estimate(const Gemm& gemm, const gemmsmith_device_info& device) {
  if (!has_known_rates(device)) return std::nullopt;
  const double matrices_per_sm = static_cast<double>(gemm.batch) / device.sm_count;
  const double memory_us = distinct_bytes(gemm) / device.memory_bytes_per_us;
  const double matrix_us =
      std::max(flops_of(gemm, gemm.batch > 1 ? least_batch_tile : 1) / flops_per_sm_us(gemm), least_matrix_us);
  const Slowdown slowdown = slowdown_of(gemm);
  return Estimate{
      .cublas_us = launch_us + std::max(slowdown.arithmetic * matrices_per_sm * matrix_us, slowdown.memory * memory_us),
      .floor_us = launch_us + std::max(matrices_per_sm * flops_of(gemm, 1) / best_flops_per_sm_us(gemm), memory_us)};
}

bool is_expected_to_win(const Task& task, const gemmsmith_device_info& device) {
  return has_known_rates(device) && !is_narrow(task.gemm) && (task.gemm.has_triangular_a() || !task.groups.empty());
}

}  // namespace gemmsmith::cublas
