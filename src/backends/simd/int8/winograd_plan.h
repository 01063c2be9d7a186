#pragma once

#include "backends/simd/int8/gemm_plan.h"
#include "kernels/int8/winograd.h"

namespace lanewise::simd_int8 {

/// Runs a 3x3 convolution by Winograd's algorithm, from the same packed weights and with the same results as a
/// `GemmPlan`.
class WinogradPlan {
 public:
  /// Whether it is exact for `product`, whose weights as the model stores them are `weights`.
  static bool is_exact(const Gemm& gemm, const Tensor& weights);
  /// Whether it is expected to be the faster for `window`, which has neither strides nor dilations.
  static bool pays(const Gemm& gemm, const PlaneWindow& window);

  /// `product` and `weights` must outlive the plan.
  WinogradPlan(const Gemm& gemm, const PackedWeights& weights, const PlaneWindow& window, size_t images, int threads);

  int64_t scratch_bytes() const { return offsets_.back() * split_.threads; }
  void run(std::byte* scratch, int threads, FunctionRef<GemmImage(size_t image)> image_of) const;

 private:
  enum Part : uint8_t { kBand, kInputs, kWeights, kProducts, kSums, kEnd };

  /// A rectangle of the output, in pixels.
  struct Region {
    int y;
    int x;
    int8::WinogradBlock block;
  };

  Region region(size_t index, std::byte* scratch) const;
  void transform(const GemmImage& image, const Region& region, uint8_t* band) const;
  void convolve(const GemmImage& image, const Region& region, size_t first_channel, int32_t* sums) const;

  const Gemm& gemm_;
  PackedWeights weights_;
  PlaneWindow window_;
  int8::WinogradBlock largest_;
  size_t regions_across_ = 1;
  size_t regions_ = 1;
  /// Where each part of a thread's scratch memory starts.
  std::array<int64_t, kEnd + 1> offsets_{};
  WorkSplit split_;
};

}  // namespace lanewise::simd_int8
