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
  /// A `ShortSumTable` for each panel, or null.
  const std::byte* short_sum_tables = nullptr;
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
  int32_t shared_weight_offset() const { return is_centered_ ? 0 : shared_weight_offset_; }
  /// The same for each channel, where they differ; otherwise null.
  const int32_t* weight_offsets() const { return is_centered_ ? nullptr : weight_offsets_.as<int32_t>(); }
  /// With `is_centered`, kernels get the weights less their zero points, which `fit` must then take off.
  void set_form(int8::Dot dot, bool is_centered);
  size_t panel_count() const { return filter_.groups * ceil_div(layout_.columns, kernel().panel_columns); }

  /// A multiple of 64.
  int64_t packed_bytes() const;
  PackedWeights packed_at(std::byte* memory) const;
  PackedWeights pack(const uint8_t* weights, int8::WeightOrder order, std::byte* memory) const;

  /// Whether the dot product cannot take these packed weights as they are.
  bool needs_fitting(const PackedWeights& weights) const;
  /// The room for `share` extra steps to each plain one, and for the bounds of all.
  int64_t extra_step_bytes(float share) const;
  int64_t extra_bound_bytes() const;
  /// Fits the panels to the dot product, and returns the count of extra steps. Absent, with the panels spoilt, when
  /// that is more than `share` of the plain ones. Weights that are not centred never need a share above 1.
  std::optional<size_t> fit(int8_t* panels, float share, int8::ExtraStep* steps, uint32_t* bounds) const;

 private:
  size_t step_count(size_t panels, float share) const;
  size_t list_length() const { return round_up(filter_.outputs, size_t{16}) + int8::kMaxPanelColumns; }

  FilterShape filter_;
  int8::PanelLayout layout_;
  GemmOutput output_;
  uint8_t weights_flip_;
  bool is_centered_ = false;
  int32_t shared_weight_offset_ = 0;
  Buffer weight_offsets_;
};

/// A product with constant weights.
class PackedGemm {
 public:
  /// With `keeps_weights`, the panels hold the stored weights, for another algorithm to read. Not for
  /// `Dot::kSignedQuads`.
  PackedGemm(Gemm gemm, const uint8_t* stored, int8::WeightOrder order, const SimdSettings& settings,
             bool keeps_weights = false);

  const Gemm& gemm() const { return gemm_; }
  const PackedWeights& weights() const { return weights_; }

 private:
  void pack(const uint8_t* stored, int8::WeightOrder order);
  bool fit(float share);
  void tabulate_short_sums();

  Gemm gemm_;
  Buffer memory_;
  Buffer extra_steps_;
  Buffer extra_bounds_;
  Buffer short_sum_tables_;
  PackedWeights weights_;
};

/// Whether the bounded dot product is there, and no better one.
bool offers_bounded_dot(const CpuModel& cpu);

/// The `Kernel::packed_inputs` of a product with constant weights.
uint32_t packed_gemm_inputs(const KernelRequest& request);

}  // namespace lanewise::simd_int8
