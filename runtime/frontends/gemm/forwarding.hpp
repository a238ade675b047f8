// Marks the calls that a front end has left to the library that it stands in for.
#pragma once

namespace gemmsmith::gemm {

/// Held while a call is with the library that we stand in for. cuBLAS and many a BLAS call their own entry points
/// through the loader, and what was just left to them must not be taken back.
class Forwarding {
 public:
  Forwarding() { ++own_depth_; }
  Forwarding(const Forwarding&) = delete;
  Forwarding& operator=(const Forwarding&) = delete;
  ~Forwarding() { --own_depth_; }

  static bool is_under_way() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;
  int& own_depth_ = depth_;
};

}  // namespace gemmsmith::gemm
