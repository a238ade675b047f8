// One of AMD's matrix instructions, on registers that each lane takes from A, B and D as they are.
#include "probe.hpp"

namespace gemmsmith::kernels {

struct MatrixCoreForm {
  Type a, b;
  int k;
  int factor_bytes, sums;  // of a lane
};

/// The setting picks one of the forms, which spares a kernel for each.
template <MatrixCoreForm... Forms>
struct MultiplyOnMatrixCores : Probe<int, 64> {
  static GS_DEVICE void run(const Arguments& args) {
    wait_for_prior_grid();
    int form = 0;
    ((form++ == args.settings ? multiply<Forms>(args) : void()), ...);
  }

  template <MatrixCoreForm Form>
  static GS_DEVICE void multiply(const Arguments& args) {
    if constexpr (Form.a == Type::f64) {
      multiply<Form, double>(args);
    } else if constexpr (Form.a == Type::i8) {
      multiply<Form, int>(args);
    } else {
      multiply<Form, float>(args);
    }
  }

  template <MatrixCoreForm Form, class Sum>
  static GS_DEVICE void multiply(const Arguments& args) {
    constexpr int words = Form.factor_bytes / 4;
    constexpr int sums = Form.sums;
    const int lane = thread_index();
    if (lane >= 256 / sums) return;
    Vector<u32, words> a;
    Vector<u32, words> b;
    Registers<Sum, sums> d;
    for (int i = 0; i < words; ++i) a.at[i] = get<u32>(args.a, lane * words + i);
    for (int i = 0; i < words; ++i) b.at[i] = get<u32>(args.b, lane * words + i);
    for (int i = 0; i < sums; ++i) d[i] = get<Sum>(args.d, lane * sums + i);
    multiply_16x16<Form.a, Form.b, Form.k>(d, a, b);
    for (int i = 0; i < sums; ++i) put<Sum>(args.d, lane * sums + i, d[i]);
  }
};

}  // namespace gemmsmith::kernels
