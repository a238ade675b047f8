#include "generator/emit/instructions.hpp"

#include <fmt/format.h>

#include "generator/model/types.hpp"

namespace gemmsmith {

std::string wgmma_wrapper(Type a, Type b, int n) {
  const int sums = n / 2;
  const bool integers = a == Type::i8;
  const auto spelling = [&](Type type) { return integers ? "s8" : type == Type::f32 ? "tf32" : name_of(type); };
  const std::string form =
      fmt::format("m64n{}k{}.{}.{}.{}", n, 32 / bytes_of(a), integers ? "s32" : "f32", spelling(a), spelling(b));
  std::string modifiers = integers ? "" : fmt::format(", %{}, 1", sums + 3);
  if (bytes_of(a) == 2) modifiers += fmt::format(", %{}, %{}", sums + 4, sums + 5);
  std::string registers;
  for (int i = 0; i < sums; ++i) {
    registers += fmt::format("{}{}%{}", i == 0 ? "" : ",", i % 22 == 21 ? "\"\n        \"" : "", i);
  }
  std::string operands;
  for (int i = 0; i < sums; i += 4) {
    operands += fmt::format("{}GS_SUMS({})", i == 0 ? "" : i % 32 == 0 ? ",\n          " : ", ", i);
  }
  const std::string from_registers =
      bytes_of(a) == 1 ? ""
                       : fmt::format(R"(
  template <bool TransposeB = false>
  static GS_DEVICE void issue_from_registers(float (&d)[{0}], const u32 (&a)[4], u64 descriptor_b) {{
    asm volatile(
        "wgmma.mma_async.sync.aligned.{form} "
        "{{{registers}}}, {{%{0}, %{1}, %{2}, %{3}}}, %{4}, 1, 1, 1{transpose};"
        : {operands}
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor_b), "n"(int{{TransposeB}}));
  }})",
                                     sums, sums + 1, sums + 2, sums + 3, sums + 4, fmt::arg("form", form),
                                     fmt::arg("transpose", a == Type::f32 ? "" : fmt::format(", %{}", sums + 5)),
                                     fmt::arg("registers", registers), fmt::arg("operands", operands));
  return fmt::format(R"(#if GS_CUDA
#define GS_SUMS(i) "+{kind}"(d[i]), "+{kind}"(d[i + 1]), "+{kind}"(d[i + 2]), "+{kind}"(d[i + 3])
template <>
struct gemmsmith::kernels::Wgmma<gemmsmith::Type::{a}, gemmsmith::Type::{b}, {n}> {{
  template <bool TransposeA, bool TransposeB, int Sign>
  static GS_DEVICE void issue({sum} (&d)[{sums}], u64 descriptor_a, u64 descriptor_b, bool accumulate) {{
    asm volatile(
        "{{.reg .pred p; setp.ne.b32 p, %{2}, 0; wgmma.mma_async.sync.aligned.{form} "
        "{{{registers}}}, %{0}, %{1}, p{modifiers};}}"
        : {operands}
        : "l"(descriptor_a), "l"(descriptor_b), "r"(int{{accumulate}}), "n"(Sign), "n"(int{{TransposeA}}),
          "n"(int{{TransposeB}}));
  }}{from_registers}
}};
#endif
)",
                     sums, sums + 1, sums + 2, fmt::arg("a", name_of(a)), fmt::arg("b", name_of(b)), fmt::arg("n", n),
                     fmt::arg("kind", integers ? 'r' : 'f'), fmt::arg("sum", integers ? "u32" : "float"),
                     fmt::arg("sums", sums), fmt::arg("form", form), fmt::arg("registers", registers),
                     fmt::arg("modifiers", modifiers), fmt::arg("from_registers", from_registers),
                     fmt::arg("operands", operands));
}

}  // namespace gemmsmith
