#pragma once

#include <optional>

#include "backends/simd/int8/compilers.h"
#include "backends/simd/int8/stored_bytes.h"
#include "kernels/int8/finishing.h"

namespace lanewise::simd_int8 {

/// The inputs of the integer products. Only a fused one has a residual.
enum GemmInput : uint8_t { kActivations, kWeights, kBias, kRunScales, kRunZeroPoints, kResidual };

/// One image of a convolution or one matrix of a MatMul, in one run.
struct GemmImage {
  const uint8_t* input = nullptr;
  std::byte* output = nullptr;
  const uint8_t* residual = nullptr;
  /// The quantization of the first row, when it comes from the run. A step is 1 when each row has its own.
  const float* scales = nullptr;
  const uint8_t* zero_points = nullptr;
  size_t scale_step = 0;
  size_t zero_point_step = 0;
  /// What to add to each channel's sums, when that comes from the run.
  const int32_t* bias = nullptr;

  /// `source` counts the images or rows of the input before this one. Offsets are in elements.
  static GemmImage of(const OpCall& call, size_t input_offset, size_t output_offset, size_t source, bool by_row);
};

/// A rectangle of an image's output. Its rows are pixels.
struct OutputBlock {
  size_t first_row = 0;
  size_t rows = 0;
  size_t first_channel = 0;
  size_t channels = 0;
  /// In elements: where the block starts, and from one row to the next.
  size_t offset = 0;
  size_t stride = 0;
};

/// What a product needs of its node besides the weights. A MatMul whose columns are not known at load keeps it.
struct GemmOperands {
  ElementType input_type = ElementType::kNone;
  ElementType weights_type = ElementType::kNone;
  std::shared_ptr<const Epilogue> epilogue;
  /// Only a constant one.
  Tensor bias;
  bool has_run_bias = false;
  bool has_run_zero_points = false;
  SimdSettings settings;

  static GemmOperands of(const KernelRequest& request);
};

/// Everything between a product's sums and its output: zero points, bias, rescaling, and what is fused after them.
class GemmOutput {
 public:
  /// `depth` is the count of products in each sum.
  GemmOutput(const Attributes& attributes, const GemmOperands& operands, size_t channels, size_t depth);

  size_t element_size() const { return kind_ == Kind::kReals || kind_ == Kind::kSums ? 4 : 1; }
  uint8_t input_flip() const { return input_.flip; }
  /// The stored value that pads this image.
  uint8_t padding(const GemmImage& image) const;
  /// For each channel, the zero point of its stored weights.
  const std::vector<int32_t>& weight_zero_points() const { return weight_zero_points_; }

  /// What a channel's sum starts from, given that the kernel sums (unsigned input - `input_offset`) * weight.
  /// `weight_sum` adds the channel's weights as the kernel holds them, and `centered_sum` less their zero point.
  int32_t start_of_sum(size_t channel, int32_t input_offset, int32_t weight_sum, int32_t centered_sum) const;

  /// Whether kernels may round their own sums, by `scales` and into `range`. Otherwise those go through `finish`.
  bool rounds_in_kernel() const { return rounds_in_kernel_; }
  const float* scales() const { return scales_.as<float>(); }
  const int8::ByteRange& range() const { return range_; }

  bool gives_reals() const { return kind_ == Kind::kReals; }
  /// How the sums of a block become floats.
  int8::RealScaling real_scaling(const GemmImage& image, const OutputBlock& block) const;
  /// The zero point of the image's first row, as an unsigned byte.
  uint8_t center(const GemmImage& image) const { return padding(image) ^ input_.flip; }

  /// Adds to a block's sums what the zero points and the bias that come from the run contribute.
  void add_run_terms(const GemmImage& image, const OutputBlock& block, const int8::SumBlock& sums,
                     const int32_t* centered_sums) const;
  /// Writes a block from its sums, which lack those terms. `centered_sums` has an entry for each channel of the
  /// product.
  void finish(const GemmImage& image, const OutputBlock& block, const int8::SumBlock& sums,
              const int32_t* centered_sums) const;
  /// Applies the fused residual and table to a block that has just been written.
  void apply_fused(const GemmImage& image, const OutputBlock& block) const;

 private:
  enum class Kind : uint8_t { kBytes, kFixedPointBytes, kReals, kSums };

  void prepare_fixed_point(const std::vector<Multiplier>& multipliers);
  void prepare_fused(const Epilogue& epilogue, ElementType type);

  Kind kind_ = Kind::kBytes;
  size_t channels_;
  int8::ByteInput input_;
  std::vector<int32_t> weight_zero_points_;
  /// One is added to the sums, and the other to float results.
  Tensor bias_;
  Tensor real_bias_;
  bool has_run_bias_;
  Buffer scales_;
  /// The integer arrays of `int8::FixedPointColumns`; `scales_` then holds its units.
  Buffer fixed_point_;
  int8::ByteRange range_;
  float real_min_ = 0;
  float real_max_ = 0;
  bool rounds_in_kernel_ = false;
  std::optional<int8::BinaryRule> residual_;
  std::optional<int8::ByteTable> table_;
};

}  // namespace lanewise::simd_int8
