#include "generator/emit/instructions.hpp"

#include <fmt/format.h>

#include "generator/model/types.hpp"

namespace gemmsmith {

std::string wgmma_wrapper(Type input, int n) {
  const int sums = n / 2;
  std::string registers;
  for (int i = 0; i < sums; ++i) {
    registers += fmt::format("{}{}%{}", i == 0 ? "" : ",", i % 22 == 21 ? "\"\n        \"" : "", i);
  }
  std::string operands;
  for (int i = 0; i < sums; i += 4) {
    operands += fmt::format("{}GS_SUMS({})", i == 0 ? "" : i % 32 == 0 ? ",\n          " : ", ", i);
  }
  return fmt::format(R"(#if GS_CUDA
#define GS_SUMS(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
template <>
struct gemmsmith::kernels::Wgmma<gemmsmith::Type::{type}, {n}> {{
  template <bool TransposeA, bool TransposeB>
  static GS_DEVICE void issue(float (&d)[{sums}], u64 descriptor_a, u64 descriptor_b, bool accumulate) {{
    asm volatile(
        "{{.reg .pred p; setp.ne.b32 p, %{2}, 0; wgmma.mma_async.sync.aligned.m64n{n}k16.f32.{type}.{type} "
        "{{{registers}}}, %{0}, %{1}, p, 1, 1, %{3}, %{4};}}"
        : {operands}
        : "l"(descriptor_a), "l"(descriptor_b), "r"(int{{accumulate}}), "n"(int{{TransposeA}}), "n"(int{{TransposeB}}));
  }}
}};
#endif
)",
                     sums, sums + 1, sums + 2, sums + 3, sums + 4, fmt::arg("type", name_of(input)), fmt::arg("n", n),
                     fmt::arg("sums", sums), fmt::arg("registers", registers), fmt::arg("operands", operands));
}

}  // namespace gemmsmith
