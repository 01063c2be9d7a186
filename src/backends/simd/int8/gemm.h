#pragma once

#include "backends/simd/int8/gemm_output.h"
#include "kernels/int8/packing.h"

namespace lanewise::simd_int8 {

/// Up to here a sum of byte products cannot leave int32.
inline constexpr int64_t kMaxDepth = 32'768;

const int8::GemmKernel& gemm_kernel(int8::Dot dot);

/// The weights of a product, as a list of windows that each give one output channel.
struct FilterShape {
  size_t outputs = 1;
  size_t groups = 1;
  size_t rows = 1;
  size_t columns = 1;
  /// The input channels of one group.
  size_t channels = 1;
  /// Whether neighbouring columns of the window are neighbours in the input too.
  bool has_dense_columns = true;

  /// For the weights of a convolution over one or two axes.
  static FilterShape of(const Shape& weights, const Attributes& attributes);
  size_t depth() const { return rows * columns * channels; }
};

/// Where the parts of packed weights lie. Each list has an entry for every output channel.
struct PackedWeights {
  int32_t* bias = nullptr;
  int32_t* centered_sums = nullptr;
  int8_t* panels = nullptr;
  /// As in `int8::GemmCall`, for all groups.
  const int8::ExtraStep* extra_steps = nullptr;
  const uint32_t* extra_bounds = nullptr;
};

/// A convolution or matrix product as GEMM tiles: the kernel, the form of its weights, and its output.
class Gemm {
 public:
  Gemm(const Attributes& attributes, const GemmOperands& operands, const FilterShape& filter);

  const FilterShape& filter() const { return filter_; }
  /// Of one group.
  const int8::PanelLayout& layout() const { return layout_; }
  const int8::GemmKernel& kernel() const { return *layout_.kernel; }
  const GemmOutput& output() const { return output_; }

  /// Kernels multiply by the weights as signed bytes, whose zero point is this.
  int32_t signed_zero_point(size_t channel) const { return output_.weight_zero_points()[channel] - weights_flip_; }
  /// This, times a window's sum, makes up for a zero point that all channels share.
  int32_t shared_weight_offset() const { return is_bounded() ? 0 : shared_weight_offset_; }
  /// The same for each channel, where they differ; otherwise null.
  const int32_t* weight_offsets() const { return is_bounded() ? nullptr : weight_offsets_.as<int32_t>(); }
  /// Bounded weights have their zero point taken off.
  bool is_bounded() const { return kernel().dot == int8::Dot::kBoundedQuads; }
  void set_dot(int8::Dot dot) { layout_.kernel = &gemm_kernel(dot); }

  /// A multiple of 64.
  int64_t packed_bytes() const;
  PackedWeights packed_at(std::byte* memory) const;
  PackedWeights pack(const uint8_t* weights, int8::WeightOrder order, std::byte* memory) const;

 private:
  size_t list_length() const { return round_up(filter_.outputs, size_t{16}) + int8::kMaxPanelColumns; }

  FilterShape filter_;
  int8::PanelLayout layout_;
  GemmOutput output_;
  uint8_t weights_flip_;
  int32_t shared_weight_offset_ = 0;
  Buffer weight_offsets_;
};

/// A product with constant weights.
class PackedGemm {
 public:
  /// It takes the bounded dot product if its weights then need at most `extra_share` extra steps for each plain one.
  PackedGemm(Gemm product, const uint8_t* stored, int8::WeightOrder order, float extra_share);

  const Gemm& product() const { return product_; }
  const PackedWeights& weights() const { return weights_; }

 private:
  void pack(const uint8_t* stored, int8::WeightOrder order);
  bool bound(float extra_share);

  Gemm product_;
  Buffer memory_;
  Buffer extra_steps_;
  Buffer extra_bounds_;
  PackedWeights weights_;
};

/// The `extra_share` up to which the bounded dot product pays; negative where it is absent, or there is a better one.
float affordable_extra_share(const SimdSettings& settings);

/// The `Kernel::packed_inputs` of a product with constant weights.
inline constexpr uint32_t kPackedGemmInputs = 1U << kWeights | 1U << kBias;

}  // namespace lanewise::simd_int8
