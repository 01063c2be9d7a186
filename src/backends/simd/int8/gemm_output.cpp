#include "backends/simd/int8/gemm_output.h"

#include <cfloat>
#include <cmath>

#include "backends/simd/lowering/epilogue.h"
#include "kernels/copy.h"
#include "ops/quantized/ops.h"
#include "quant/table.h"

namespace lanewise::simd_int8 {

GemmImage GemmImage::of(const OpCall& call, size_t input_offset, size_t output_offset, size_t source, bool by_row) {
  GemmImage image{.input = call.inputs[kActivations]->as<uint8_t>() + input_offset,
                  .output = call.output().as<std::byte>() + output_offset * size_of(call.output().type)};
  if (const Tensor* residual = call.optional(kResidual)) image.residual = residual->as<uint8_t>() + output_offset;
  if (const Tensor* scales = call.optional(kRunScales)) {
    const bool varies = scales->count() > 1;
    image.scales = scales->as<float>() + (varies ? source : 0);
    image.scale_step = varies && by_row ? 1 : 0;
  }
  if (const Tensor* zero_points = call.optional(kRunZeroPoints)) {
    const bool varies = zero_points->count() > 1;
    image.zero_points = zero_points->as<uint8_t>() + (varies ? source : 0);
    image.zero_point_step = varies && by_row ? 1 : 0;
  }
  const Tensor* bias = call.optional(kBias);
  if (bias && bias->type == ElementType::kInt32) image.bias = bias->as<int32_t>();
  return image;
}

GemmOperands GemmOperands::of(const KernelRequest& request) {
  const Value* bias = request.optional(kBias);
  return {.input_type = request.input(kActivations).type,
          .weights_type = request.input(kWeights).type,
          .epilogue = request.node.epilogue,
          .bias = bias && bias->constant ? bias->constant->load().owned() : Tensor{},
          .has_run_bias = bias && !bias->constant,
          .has_run_zero_points = request.optional(kRunZeroPoints) != nullptr,
          .settings = request.settings};
}

GemmOutput::GemmOutput(const Attributes& attributes, const GemmOperands& operands, size_t channels, size_t depth)
    : channels_(channels), has_run_bias_(operands.has_run_bias), scales_(static_cast<int64_t>(channels) * 4) {
  LayerParameters parameters = LayerParameters::of(attributes, static_cast<int64_t>(channels));
  const ElementType type = parameters.output.type;
  input_ = byte_input(operands.input_type, parameters.input_zero_point);
  if (operands.has_run_zero_points) input_.zero_point = 0;
  weight_zero_points_ = std::move(parameters.weight_zero_points);
  std::copy(parameters.scales.begin(), parameters.scales.end(), scales_.as<float>());
  const Tensor zeros = Tensor::zeros(ElementType::kInt32, {static_cast<int64_t>(channels)});
  bias_ = operands.bias.type == ElementType::kInt32 ? operands.bias : zeros;
  real_bias_ = operands.bias.type == ElementType::kFloat32 ? operands.bias : zeros;
  if (!is_byte(type)) {
    kind_ = type == ElementType::kFloat32 ? Kind::kReals : Kind::kSums;
    real_min_ = parameters.real_min;
    real_max_ = parameters.real_max;
    return;
  }

  range_ = byte_output(parameters.output).range;
  prepare_fused(operands.epilogue ? *operands.epilogue : Epilogue{}, type);
  if (operands.settings.exact_rounding && parameters.output.rounding == Rounding::kFixedPoint) {
    prepare_fixed_point(parameters.multipliers);
    return;
  }
  rounds_in_kernel_ = !operands.has_run_zero_points && !has_run_bias_;
  const float largest_sum = static_cast<float>(depth) * UINT8_MAX * UINT8_MAX;
  for (size_t channel = 0; channel < channels; ++channel) {
    float& scale = scales_.as<float>()[channel];
    // These give the reference's results without a NaN on the way.
    scale = std::isnan(scale) ? 0 : std::min(scale, FLT_MAX);
    const float bias = std::fabs(static_cast<float>(bias_.as<int32_t>()[channel]));
    if ((largest_sum + bias) * scale > int8::kLargestUnboundedResult) rounds_in_kernel_ = false;
  }
}

void GemmOutput::prepare_fixed_point(const std::vector<Multiplier>& multipliers) {
  kind_ = Kind::kFixedPointBytes;
  fixed_point_ = Buffer(static_cast<int64_t>(channels_) * 3 * 4);
  auto* values = fixed_point_.as<int32_t>();
  for (size_t channel = 0; channel < channels_; ++channel) {
    const Multiplier multiplier = multipliers[channel];
    const int right = std::max(-multiplier.shift, 0);
    values[channel] = multiplier.value;
    values[channels_ + channel] = 1 << std::max(multiplier.shift, 0);
    values[2 * channels_ + channel] = static_cast<int32_t>((1U << right) - 1);
    scales_.as<float>()[channel] = std::ldexp(1.0F, -right);
  }
}

// The kernels write unsigned bytes, so the first fused step reads them as such, or else a table flips them.
void GemmOutput::prepare_fused(const Epilogue& epilogue, ElementType type) {
  uint8_t flip = unsigned_flip(type);
  residual_ = epilogue.residual;
  if (residual_) {
    residual_->a.flip = 0;
    flip = 0;
  }
  if (!epilogue.table && flip == 0) return;
  const Tensor table = epilogue.table ? epilogue.table : all_stored_values(type);
  std::array<uint8_t, 256> entries{};
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = table.as<uint8_t>()[i ^ flip];
  table_ = int8::ByteTable::of(entries.data());
}

uint8_t GemmOutput::padding(const GemmImage& image) const {
  return image.zero_points ? *image.zero_points : static_cast<uint8_t>(input_.zero_point ^ input_.flip);
}

int32_t GemmOutput::start_of_sum(size_t channel, int32_t input_offset, int32_t weight_sum, int32_t centered_sum) const {
  const int64_t bias = bias_.as<int32_t>()[channel];
  return static_cast<int32_t>(bias + int64_t{input_offset} * weight_sum - int64_t{input_.zero_point} * centered_sum);
}

int8::RealScaling GemmOutput::real_scaling(const GemmImage& image, const OutputBlock& block) const {
  static constexpr float kOne = 1;
  return {image.scales ? image.scales + block.first_row * image.scale_step : &kOne,
          image.scale_step,
          scales_.as<float>() + block.first_channel,
          real_bias_.as<float>() + block.first_channel,
          real_min_,
          real_max_};
}

void GemmOutput::add_run_terms(const GemmImage& image, const OutputBlock& block, const int8::SumBlock& sums,
                               const int32_t* centered_sums) const {
  static constexpr int32_t kOnce = 1;
  if (has_run_bias_) int8::add_outer_product(sums, &kOnce, 0, image.bias + block.first_channel);
  if (!image.zero_points) return;
  const size_t rows_each = image.zero_point_step == 0 ? sums.rows : 1;
  for (size_t row = 0; row < sums.rows; row += rows_each) {
    const int32_t factor = -(image.zero_points[(block.first_row + row) * image.zero_point_step] ^ input_.flip);
    if (factor == 0) continue;
    int8::add_outer_product({sums.data + row * sums.stride, sums.stride, rows_each, sums.columns}, &factor, 0,
                            centered_sums + block.first_channel);
  }
}

void GemmOutput::finish(const GemmImage& image, const OutputBlock& block, const int8::SumBlock& sums,
                        const int32_t* centered_sums) const {
  add_run_terms(image, block, sums, centered_sums);
  std::byte* first = image.output + block.offset * element_size();
  const int8::OutputRows output{first, block.stride * element_size()};
  const float* scales = scales_.as<float>() + block.first_channel;
  switch (kind_) {
    case Kind::kBytes:
      return int8::requantize_sums(sums, scales, range_, output);
    case Kind::kFixedPointBytes: {
      const int32_t* values = fixed_point_.as<int32_t>() + block.first_channel;
      return int8::requantize_sums_exactly(sums, {values, values + channels_, values + 2 * channels_, scales}, range_,
                                           output);
    }
    case Kind::kReals:
      return int8::dequantize_sums(sums, real_scaling(image, block), output);
    case Kind::kSums:
      for (size_t row = 0; row < sums.rows; ++row) {
        kernels::copy_bytes(sums.data + row * sums.stride, first + row * output.stride, sums.columns * sizeof(int32_t));
      }
  }
}

void GemmOutput::apply_fused(const GemmImage& image, const OutputBlock& block) const {
  if (!residual_ && !table_) return;
  const bool is_dense = block.channels == block.stride;
  const size_t rows = is_dense ? 1 : block.rows;
  const size_t length = is_dense ? block.rows * block.channels : block.channels;
  uint8_t* bytes = reinterpret_cast<uint8_t*>(image.output) + block.offset;
  if (residual_) {
    int8::combine(*residual_, rows, length, {bytes, block.stride}, {image.residual + block.offset, block.stride}, bytes,
                  block.stride);
  }
  for (size_t row = 0; table_ && row < rows; ++row, bytes += block.stride) table_->apply(bytes, length, bytes);
}

}  // namespace lanewise::simd_int8
