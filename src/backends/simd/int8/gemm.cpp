#include "backends/simd/int8/gemm.h"

#include <algorithm>

#include "kernels/copy.h"
#include "kernels/int8/bounding.h"

namespace lanewise::simd_int8 {
namespace {

/// A window's whole reach is staged, and each phase of a transposed convolution is a product of its own.
constexpr int64_t kMaxWindowReach = int64_t{1} << 18;
constexpr int64_t kMaxPhases = 256;

int8::PanelLayout panel_layout(const FilterShape& filter, const SimdSettings& settings) {
  const bool joins_columns = filter.groups == 1 && filter.has_dense_columns;
  const size_t segments = joins_columns ? filter.rows : filter.rows * filter.columns;
  return {&gemm_kernel(dot_for(settings.cpu)), filter.outputs / filter.groups, segments, filter.depth() / segments};
}

/// Whether the bias and the scales fit. The reference backend reports it when they do not.
bool fits_channels(const Request& request, int64_t channels) {
  const Quantization& weights = *request.attributes().quantization("weights");
  const Value* bias = request.optional(kBias);
  return (!weights.is_per_axis() || std::ssize(weights.scales) == channels) &&
         (!bias || bias->constant->shape().count() == channels);
}

bool covers_window(const Request& request) {
  const ConstantPtr& weights = request.input(kWeights).constant;
  if (!weights || weights->shape().count() == 0) return false;
  const Shape& shape = weights->shape();
  const int64_t groups = request.attributes().integer("groups", 1);
  if (shape.rank() < 3 || shape.rank() > 4 || groups < 1 || shape[0] % groups != 0) return false;
  int64_t reach = 1;
  int64_t phases = 1;
  for (int from_end = 1; from_end <= shape.rank() - 2; ++from_end) {
    const int64_t stride = window_entry(request.attributes(), "strides", from_end);
    const int64_t dilation = window_entry(request.attributes(), "dilations", from_end);
    if (std::min(stride, dilation) < 1 || std::max(stride, dilation) > kMaxWindowReach) return false;
    reach *= (shape[shape.rank() - 1 - from_end] - 1) * dilation + 1;
    phases *= stride;
    if (reach > kMaxWindowReach) return false;
  }
  return shape.count(1, shape.rank()) <= kMaxDepth && fits_channels(request, shape[0]) &&
         (phases <= kMaxPhases || request.node.is("QuantizedConv"));
}

bool covers_matrix(const Request& request) {
  const ConstantPtr& weights = request.input(kWeights).constant;
  if (!weights || weights->shape().rank() != 2) return true;
  const int depth_axis = request.attributes().flag("transpose_b") ? 1 : 0;
  const Shape& shape = weights->shape();
  return shape.count() != 0 && shape[depth_axis] <= kMaxDepth && fits_channels(request, shape[1 - depth_axis]);
}

}  // namespace

const int8::GemmKernel& gemm_kernel(int8::Dot dot) {
  return *std::ranges::find(int8::gemm_kernels(), dot, &int8::GemmKernel::dot);
}

bool covers_gemm(const Request& request) {
  const auto type = request.attributes().choice<ElementType>("to");
  const Value* bias = request.optional(kBias);
  if (!is_byte(request.input(kActivations).type) || !is_byte(request.input(kWeights).type)) return false;
  if (size_of(type) == 2 || (bias && (!bias->constant || size_of(bias->type) != 4))) return false;
  return request.node.is("QuantizedMatMul") ? covers_matrix(request) : covers_window(request);
}

KernelPtr compile_gemm(const Request& request) {
  if (!covers_gemm(request)) return nullptr;
  if (request.node.is("QuantizedMatMul")) return compile_matmul(request);
  if (request.node.is("QuantizedConvTranspose")) return compile_transposed_convolution(request);
  const bool is_depthwise =
      request.attributes().integer("groups", 1) > 1 && request.input(kWeights).constant->shape().back() == 1;
  return is_depthwise ? compile_depthwise(request) : compile_convolution(request);
}

FilterShape FilterShape::of(const Shape& weights, const Attributes& attributes) {
  const Shape plane = weights.slice(1, weights.rank()).padded_to(3);
  return {.outputs = static_cast<size_t>(weights[0]),
          .groups = static_cast<size_t>(attributes.integer("groups", 1)),
          .rows = static_cast<size_t>(plane[0]),
          .columns = static_cast<size_t>(plane[1]),
          .channels = static_cast<size_t>(plane[2]),
          .has_dense_columns = window_entry(attributes, "dilations", 1) == 1};
}

Gemm::Gemm(const Attributes& attributes, const GemmOperands& operands, const FilterShape& filter)
    : filter_(filter),
      layout_(panel_layout(filter, operands.settings)),
      output_(attributes, operands, filter.outputs, filter.depth()),
      weights_flip_(int8::kTopBit ^ unsigned_flip(operands.weights_type)) {
  const std::vector<int32_t>& zero_points = output_.weight_zero_points();
  if (std::ranges::count(zero_points, zero_points[0]) == std::ssize(zero_points)) {
    shared_weight_offset_ = -signed_zero_point(0);
    return;
  }
  weight_offsets_ = Buffer(static_cast<int64_t>(filter.outputs) * 4);
  for (size_t c = 0; c < filter.outputs; ++c) weight_offsets_.as<int32_t>()[c] = -signed_zero_point(c);
}

int64_t Gemm::packed_bytes() const {
  const int64_t panels = checked_mul(layout_.bytes(), static_cast<int64_t>(filter_.groups));
  return 2 * static_cast<int64_t>(list_length()) * 4 + round_up<int64_t>(panels, Buffer::kAlignment);
}

PackedWeights Gemm::packed_at(std::byte* memory) const {
  auto* lists = reinterpret_cast<int32_t*>(memory);
  return {lists, lists + list_length(), reinterpret_cast<int8_t*>(lists + 2 * list_length())};
}

PackedWeights Gemm::pack(const uint8_t* weights, int8::WeightOrder order, std::byte* memory) const {
  const PackedWeights packed = packed_at(memory);
  for (size_t group = 0; group < filter_.groups; ++group) {
    const size_t first = group * layout_.columns;
    int8::pack_panels(layout_, weights + first * layout_.depth(), order, weights_flip_,
                      packed.panels + group * static_cast<size_t>(layout_.bytes()), packed.centered_sums + first);
  }
  for (size_t c = 0; c < filter_.outputs; ++c) {
    const int32_t sum = packed.centered_sums[c];
    packed.centered_sums[c] = static_cast<int32_t>(sum - static_cast<int64_t>(layout_.depth()) * signed_zero_point(c));
    packed.bias[c] = output_.start_of_sum(c, int8::flip_of(kernel().dot), sum, packed.centered_sums[c]);
  }
  return packed;
}

PackedGemm::PackedGemm(Gemm product, const uint8_t* stored, int8::WeightOrder order, float extra_share)
    : product_(std::move(product)) {
  if (extra_share >= 0) {
    const int8::Dot otherwise = product_.kernel().dot;
    product_.set_dot(int8::Dot::kBoundedQuads);
    pack(stored, order);
    if (bound(extra_share)) return;
    product_.set_dot(otherwise);
  }
  pack(stored, order);
}

void PackedGemm::pack(const uint8_t* stored, int8::WeightOrder order) {
  memory_ = {};
  memory_ = Buffer(product_.packed_bytes());
  weights_ = product_.pack(stored, order, memory_.as<std::byte>());
}

bool PackedGemm::bound(float extra_share) {
  const int8::PanelLayout& layout = product_.layout();
  const size_t width = layout.kernel->panel_columns;
  const size_t panels_each = ceil_div(layout.columns, width);
  const size_t panels = panels_each * product_.filter().groups;
  const size_t steps_each = layout.panel_bytes() / sizeof(int8::ExtraStep::weights);
  const auto allowed = [&](size_t count) {
    return static_cast<size_t>(extra_share * static_cast<float>(count * steps_each));
  };
  const Buffer steps(static_cast<int64_t>(allowed(panels) * sizeof(int8::ExtraStep)));
  const Buffer bounds = Buffer::zeroed(static_cast<int64_t>(panels) * static_cast<int64_t>(width) + 4);
  int8::ExtraSteps extras{steps.as<int8::ExtraStep>()};
  for (size_t panel = 0; panel < panels; ++panel) {
    const size_t column = panel % panels_each * width;
    const size_t columns = std::min(width, layout.columns - column);
    int32_t offsets[int8::kMaxPanelColumns] = {};
    for (size_t i = 0; i < columns; ++i) {
      offsets[i] = -product_.signed_zero_point(panel / panels_each * layout.columns + column + i);
    }
    // Weights that are far over the share show it early.
    extras.capacity = allowed(std::min(panel + 4 + panels / 16, panels));
    if (!int8::bound_panel(layout, weights_.panels + panel * layout.panel_bytes(), columns, offsets, extras,
                           bounds.as<uint32_t>() + 1 + panel * width / 4)) {
      return false;
    }
  }
  extra_steps_ = Buffer(static_cast<int64_t>(extras.count * sizeof(int8::ExtraStep)));
  kernels::copy_bytes(steps.data(), extra_steps_.data(), extra_steps_.size());
  extra_bounds_ = bounds;
  weights_.extra_steps = extra_steps_.as<int8::ExtraStep>();
  weights_.extra_bounds = extra_bounds_.as<uint32_t>();
  return true;
}

float affordable_extra_share(const SimdSettings& settings) {
  if (!settings.cpu.relaxed || settings.cpu.dot != DotProduct::kInexact || !int8::has_bounded_dot()) return -1;
  return settings.memory_policy == MemoryPolicy::kNormal ? 0.125F : 0.02F;
}

}  // namespace lanewise::simd_int8
