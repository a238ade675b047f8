#include "generator/families/tiled/atoms.hpp"

#include <algorithm>

#include "generator/families/tiled/amd.hpp"
#include "generator/kernels/packing.hpp"

namespace gemmsmith {
namespace {

constexpr std::array wgmma_schedules{
    // Cooperative.
    Schedule{64, 4, 1, 1, 128}, Schedule{128, 8, 1, 1, 256}, Schedule{192, 12, 1, 1, 200}, Schedule{256, 8, 1, 1, 208},
    // Ping-pong.
    Schedule{64, 4, 1, 2, 256}, Schedule{128, 4, 1, 2, 208}, Schedule{192, 4, 1, 2, 128}, Schedule{256, 4, 1, 2, 96},
    // Tall.
    Schedule{384, 4, 1, 2, 48}, Schedule{512, 4, 1, 2, 48}, Schedule{384, 12, 1, 1, 72}, Schedule{768, 12, 1, 1, 32}};

constexpr std::array mma_schedules{Schedule{64, 4, 1, 1, 48},   Schedule{128, 4, 1, 1, 64},
                                   Schedule{64, 2, 2, 1, 128},  Schedule{128, 2, 2, 1, 128},
                                   Schedule{128, 2, 4, 1, 256}, Schedule{256, 4, 2, 1, 128}};

constexpr std::array f64_schedules{Schedule{32, 2, 2, 1, 64},   Schedule{64, 2, 2, 1, 64},  Schedule{64, 4, 1, 1, 72},
                                   Schedule{64, 2, 4, 1, 256},  Schedule{96, 2, 4, 1, 160}, Schedule{128, 4, 2, 1, 144},
                                   Schedule{128, 8, 1, 1, 120}, Schedule{192, 4, 2, 1, 96}, Schedule{256, 8, 1, 1, 72},
                                   Schedule{64, 4, 1, 2, 104},  Schedule{128, 4, 1, 2, 56}, Schedule{64, 4, 2, 2, 64},
                                   Schedule{128, 8, 1, 2, 32}};

constexpr std::array fma_schedules{Schedule{64, 2, 2, 1, 64}, Schedule{128, 4, 1, 1, 32}, Schedule{128, 2, 2, 1, 128},
                                   Schedule{128, 2, 4, 1, 128}, Schedule{256, 4, 2, 1, 128}};

/// What NVIDIA's tensor cores take as it is.
bool is_narrow(Type type) { return bytes_of(type) <= 2 && type != Type::e4m3fnuz && type != Type::e5m2fnuz; }

int components_of(Type type) { return is_complex(type) ? 2 : 1; }

/// `ready` are the planes of operands that an earlier pass has cut.
std::optional<Atom> wgmma_atom(Type a, Type b, Compute compute, const Target& target, kernels::Planes ready = {}) {
  const bool tf32 = compute != Compute::standard && bytes_of(a) == 4 * components_of(a);
  if (!target.has_wgmma || !(tf32 || (is_narrow(a) && is_narrow(b)))) return std::nullopt;
  const int bytes = tf32 ? 4 : bytes_of(a);
  const kernels::Planes planes =
      ready.count() > 1 ? ready : kernels::Planes{components_of(a), compute == Compute::split ? 2 : 1};
  const int products = planes.components * planes.components * (planes.levels == 2 ? 3 : 1);
  return Atom{.part = {"WgmmaAtom", "wgmma_atom"},
              .rows = 16,
              .columns = a == Type::i8 ? 16 : 8,
              .k = 32 / bytes,
              .products_per_clock = target.f16_rate * 2 / bytes / products,
              .schedules = wgmma_schedules,
              .sum_registers = planes.components,
              .in_warpgroups = true,
              .k_major_only = {bytes == 1 || planes.count() > 1, bytes != 2},
              .truncates_f32 = tf32 && planes.count() == 1,
              .planes = planes};
}

std::optional<Atom> mma_atom(Type a, Type b, Compute compute, const Target& target) {
  const bool tf32 = a == Type::f32 && compute == Compute::tf32;
  const double share_of_peak = tf32 ? 0.35 : 0.47;  // on Hopper, whose tensor cores only wgmma keeps busy
  if (target.capability < (is_fp8(a) ? 89 : 80) || !(tf32 || (is_narrow(a) && is_narrow(b)))) return std::nullopt;
  return Atom{.part = {"MmaAtom", "mma_atom"},
              .rows = 16,
              .columns = 8,
              .k = 32 / bytes_of(a),
              .products_per_clock = target.f16_rate * 2 / bytes_of(a) * (target.has_wgmma ? share_of_peak : 1),
              .schedules = mma_schedules,
              .sum_registers = is_fp8(a) ? 2 : 1,
              .row_registers = 0.25,
              .fragment_registers = is_fp8(a) ? 56 : 24,
              .k_major_only = {bytes_of(a) == 1, bytes_of(a) == 1},
              .usual_k = is_fp8(a) ? 32 : 0};
}

std::optional<Atom> f64_atom(Type type, const Target& target) {
  if (target.capability < 80 || bytes_of(type) < 4) return std::nullopt;
  const int components = components_of(type);
  const bool widens = bytes_of(type) / components == 4;
  // Refused and not just priced, or a library that was tuned on another card would choose it.
  if (widens && 2 * target.f64_rate < target.f32_rate) return std::nullopt;
  return Atom{.part = type == Type::c128 ? Part{"C128Atom", "c128_atom"} : Part{"F64Atom", "f64_atom"},
              .rows = 16,
              .columns = 8,
              .k = 8,
              .products_per_clock = target.f64_rate / (components * components),
              .schedules = f64_schedules,
              .sum_registers = 2 * components,
              .row_registers = 0.5 * components,
              .fragment_registers = 8 * components,
              .widened_components = widens ? components : 0};
}

Atom fma_atom(Type type, const Target& target) {
  const int components = components_of(type);
  // Where tensor cores take f64, ordinary arithmetic has half their rate.
  const double rate = bytes_of(type) / components == 8 ? std::max(target.f64_rate / 2, 2.0)
                                                       : target.f32_rate / (type == Type::i8 ? 2 : 1);
  return {.part = {"FmaAtom", "fma_atom"},
          .rows = 32,
          .columns = 16,
          .k = std::max(8, 16 / bytes_of(type)),
          .products_per_clock = rate / (components * components),
          .schedules = fma_schedules,
          .sum_registers = bytes_of(sum_type_of(type)) / 4,
          .row_registers = 0.5,
          .fragment_registers = 16,
          .matrix_map = false,
          .usual_k = 16};
}

std::optional<Atom> dense_atom(Family family, Type a, Type b, Compute compute, const Target& target) {
  if (family == Family::wgmma) return wgmma_atom(a, b, compute, target);
  if (is_amd(target.arch)) {
    return family == Family::fma ? fma_atom_for_amd(fma_atom(a, target), a, target) : matrix_core_atom(a, b, target);
  }
  if (family == Family::fma) return fma_atom(a, target);
  const std::optional<Atom> narrow = mma_atom(a, b, compute, target);
  return narrow ? narrow : f64_atom(a, target);
}

}  // namespace

std::optional<Atom> atom_for(Family family, const Contraction& contraction, const Target& target) {
  const Type a = contraction.operands[operand_a].type;
  const Type b = contraction.operands[operand_b].type;
  if (const kernels::Planes ready = contraction.operands[operand_a].planes; ready.count() > 1)
    return family == Family::wgmma ? wgmma_atom(a, b, contraction.compute, target, ready) : std::nullopt;
  std::optional<Atom> atom =
      dense_atom(family, is_packed(a) ? b : a, is_packed(b) ? a : b, contraction.compute, target);
  if (!atom || !contraction.source) return atom;
  atom->gates = contraction.gate_mode() < 0 ? 1 : 2;
  const bool decodes = is_packed(a) || is_packed(b);
  if (!decodes && std::ranges::none_of(contraction.extras, &Storage::within_sum)) return atom;
  // Only the atoms of NVIDIA's narrow tensor cores take scales along the sum, and decode.
  if (family == Family::fma || is_amd(target.arch) || bytes_of(a) > 2 || !is_narrow(a) || !is_narrow(b) ||
      target.capability < 80)
    return std::nullopt;
  if (decodes) {
    atom->k = atom->usual_k = kernels::packed_line_terms(is_packed(a) ? a : b);
    atom->k_major_only[operand_a] = true;
  } else if (!atom->in_warpgroups) {
    atom->sum_registers = 2;
  }
  return atom;
}

}  // namespace gemmsmith
