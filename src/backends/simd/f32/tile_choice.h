#pragma once

#include <string_view>

#include "base/function_ref.h"
#include "kernels/f32/gemm.h"
#include "platform/cpu_info.h"

namespace lanewise {

/// Which tile float kernels use. The wide one wins where the engine widens wasm SIMD to 256 bits, and one of four rows
/// where it spills with more, and only a timing can tell. That waits until the first runs are over: start-up should not
/// pay for it, and the engine has not yet optimised the kernels. All tiles read the same packed weights and give the
/// same bits, so it can change any time.
class TileChoice {
 public:
  TileChoice() = default;
  /// `width` is "auto", "narrow" or "wide".
  TileChoice(const CpuModel& cpu, std::string_view width);

  /// What blocks of rows are best made a multiple of.
  size_t rows() const { return tile_.rows; }
  kernels::GemmTile now() const;
  /// The same for a product about to do `operations`, which count towards the next timing. Not for pool workers.
  kernels::GemmTile after(double operations) const;

 private:
  kernels::GemmTile tile_;
  bool is_timed_ = false;
};

/// The floating-point operations per second of a tile whose operands are in the first-level cache, measured now.
double measure_tile(kernels::GemmTile tile);
/// The same for any `work` of some microseconds that does this many `operations`.
double measure_work(FunctionRef<void()> work, double operations);

}  // namespace lanewise
