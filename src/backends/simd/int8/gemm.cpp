#include "backends/simd/int8/gemm.h"

#include <algorithm>

#include "kernels/copy.h"
#include "kernels/int8/fitting.h"
#include "kernels/int8/short_sums.h"
#include "ops/quantized/ops.h"

namespace lanewise::simd_int8 {
namespace {

/// A window's whole reach is staged, and each phase of a transposed convolution is a product of its own.
constexpr int64_t kMaxWindowReach = int64_t{1} << 18;
constexpr int64_t kMaxPhases = 256;

/// The extra steps for each plain one up to which the bounded dot product beats the 16-bit one.
constexpr float kBoundedShare = 0.125F;
/// The same where they only spare the sums of the windows, or where memory is scarce.
constexpr float kSmallShare = 0.02F;
/// With fewer, measuring the activations costs what 16-bit sums save.
constexpr size_t kShortSumColumns = 32;
constexpr size_t kShortSumLength = 32;

int8::PanelLayout panel_layout(const FilterShape& filter, const SimdSettings& settings) {
  const bool joins_columns = filter.groups == 1 && filter.has_dense_columns;
  const size_t segments = joins_columns ? filter.rows : filter.rows * filter.columns;
  return {&gemm_kernel(dot_for(settings.cpu)), filter.outputs / filter.groups, segments, filter.depth() / segments};
}

/// Whether the bias and the scales fit. The reference backend reports it when they do not.
bool fits_channels(const KernelRequest& request, int64_t channels) {
  const Quantization& weights = *request.attributes()[attr::weights];
  const Value* bias = request.optional(kBias);
  return (!weights.is_per_axis() || std::ssize(weights.scales) == channels) &&
         (!bias || !bias->constant || bias->constant->shape().count() == channels);
}

bool covers_window(const KernelRequest& request) {
  const ConstantPtr& weights = request.input(kWeights).constant;
  if (!weights || weights->shape().count() == 0) return false;
  const Shape& shape = weights->shape();
  const int64_t groups = request.attributes()[attr::groups];
  if (shape.rank() < 3 || shape.rank() > 4 || groups < 1 || shape[0] % groups != 0) return false;
  int64_t reach = 1;
  int64_t phases = 1;
  for (int from_end = 1; from_end <= shape.rank() - 2; ++from_end) {
    const int64_t stride = window_entry(request.attributes(), attr::strides, from_end);
    const int64_t dilation = window_entry(request.attributes(), attr::dilations, from_end);
    if (std::min(stride, dilation) < 1 || std::max(stride, dilation) > kMaxWindowReach) return false;
    reach *= (shape[shape.rank() - 1 - from_end] - 1) * dilation + 1;
    phases *= stride;
    if (reach > kMaxWindowReach) return false;
  }
  return shape.count(1, shape.rank()) <= kMaxDepth && fits_channels(request, shape[0]) &&
         (phases <= kMaxPhases || request.node.is(ops::QuantizedConv));
}

bool covers_matrix(const KernelRequest& request) {
  const ConstantPtr& weights = request.input(kWeights).constant;
  if (!weights || weights->shape().rank() != 2) return true;
  const int depth_axis = request.attributes()[attr::transpose_b] ? 1 : 0;
  const Shape& shape = weights->shape();
  return shape.count() != 0 && shape[depth_axis] <= kMaxDepth && fits_channels(request, shape[1 - depth_axis]);
}

}  // namespace

const int8::GemmKernel& gemm_kernel(int8::Dot dot) {
  return *std::ranges::find(int8::gemm_kernels(), dot, &int8::GemmKernel::dot);
}

bool covers_gemm(const KernelRequest& request) {
  const auto type = request.attributes()[attr::to];
  const Value* bias = request.optional(kBias);
  if (!is_byte(request.input(kActivations).type) || !is_byte(request.input(kWeights).type)) return false;
  if (size_of(type) == 2 || (bias && size_of(bias->type) != 4)) return false;
  if (bias && !bias->constant && bias->type != ElementType::kInt32) return false;
  return request.node.is(ops::QuantizedMatMul) ? covers_matrix(request) : covers_window(request);
}

KernelPtr compile_gemm(const KernelRequest& request) {
  if (!covers_gemm(request)) return nullptr;
  if (request.node.is(ops::QuantizedMatMul)) return compile_matmul(request);
  if (request.node.is(ops::QuantizedConvTranspose)) return compile_transposed_convolution(request);
  const bool is_depthwise =
      request.attributes()[attr::groups] > 1 && request.input(kWeights).constant->shape().back() == 1;
  return is_depthwise ? compile_depthwise(request) : compile_convolution(request);
}

FilterShape FilterShape::of(const Shape& weights, const Attributes& attributes) {
  const Shape plane = weights.slice(1, weights.rank()).padded_to(3);
  return {.outputs = static_cast<size_t>(weights[0]),
          .groups = static_cast<size_t>(attributes[attr::groups]),
          .rows = static_cast<size_t>(plane[0]),
          .columns = static_cast<size_t>(plane[1]),
          .channels = static_cast<size_t>(plane[2]),
          .has_dense_columns = window_entry(attributes, attr::dilations, 1) == 1};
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

void Gemm::set_form(int8::Dot dot, bool is_centered) {
  layout_.kernel = &gemm_kernel(dot);
  is_centered_ = is_centered;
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
    packed.bias[c] = output_.start_of_sum(c, int8::flip_of(kernel().dot), is_centered_ ? packed.centered_sums[c] : sum,
                                          packed.centered_sums[c]);
  }
  return packed;
}

bool Gemm::needs_fitting(const PackedWeights& weights) const {
  return kernel().dot == int8::Dot::kSignedQuads &&
         int8::has_extreme_pair(weights.panels, panel_count() * layout_.panel_bytes());
}

size_t Gemm::step_count(size_t panels, float share) const {
  const size_t plain = panels * (layout_.panel_bytes() / sizeof(int8::ExtraStep::weights));
  return static_cast<size_t>(double{share} * static_cast<double>(plain));
}

int64_t Gemm::extra_step_bytes(float share) const {
  return static_cast<int64_t>(step_count(panel_count(), share)) * int64_t{sizeof(int8::ExtraStep)};
}

int64_t Gemm::extra_bound_bytes() const {
  return static_cast<int64_t>(panel_count()) * static_cast<int64_t>(kernel().panel_columns) + 4;
}

std::optional<size_t> Gemm::fit(int8_t* panels, float share, int8::ExtraStep* steps, uint32_t* bounds) const {
  const size_t width = kernel().panel_columns;
  const size_t count = panel_count();
  const size_t panels_each = count / filter_.groups;
  int8::ExtraSteps extras{steps};
  bounds[0] = 0;
  for (size_t panel = 0; panel < count; ++panel) {
    const size_t column = panel % panels_each * width;
    const size_t columns = std::min(width, layout_.columns - column);
    int32_t offsets[int8::kMaxPanelColumns] = {};
    for (size_t i = 0; is_centered_ && i < columns; ++i) {
      offsets[i] = -signed_zero_point(panel / panels_each * layout_.columns + column + i);
    }
    // Weights that are far over the share show it early.
    extras.capacity = step_count(std::min(panel + 4 + count / 16, count), share);
    if (!int8::fit_panel(layout_, panels + panel * layout_.panel_bytes(), columns, offsets, extras,
                         bounds + 1 + panel * width / 4)) {
      return std::nullopt;
    }
  }
  return extras.count;
}

PackedGemm::PackedGemm(Gemm gemm, const uint8_t* stored, int8::WeightOrder order, const SimdSettings& settings,
                       bool keeps_weights)
    : gemm_(std::move(gemm)) {
  const int8::Dot usual = gemm_.kernel().dot;
  const bool is_bounded = offers_bounded_dot(settings.cpu);
  const bool has_zero_points = gemm_.shared_weight_offset() != 0 || gemm_.weight_offsets();
  if (!keeps_weights && (is_bounded || (usual != int8::Dot::kPairs && has_zero_points))) {
    const bool spends_memory = is_bounded && settings.memory_policy == MemoryPolicy::kNormal;
    gemm_.set_form(is_bounded ? int8::Dot::kBoundedQuads : usual, true);
    pack(stored, order);
    if (fit(spends_memory ? kBoundedShare : kSmallShare)) {
      if (spends_memory) tabulate_short_sums();
      return;
    }
    gemm_.set_form(usual, false);
  }
  pack(stored, order);
  if (gemm_.needs_fitting(weights_)) fit(1);
}

void PackedGemm::pack(const uint8_t* stored, int8::WeightOrder order) {
  memory_ = {};
  memory_ = Buffer(gemm_.packed_bytes());
  weights_ = gemm_.pack(stored, order, memory_.as<std::byte>());
}

bool PackedGemm::fit(float share) {
  const Buffer steps(gemm_.extra_step_bytes(share));
  const Buffer bounds(gemm_.extra_bound_bytes());
  const std::optional<size_t> count =
      gemm_.fit(weights_.panels, share, steps.as<int8::ExtraStep>(), bounds.as<uint32_t>());
  if (count.value_or(0) == 0) return count.has_value();
  extra_steps_ = Buffer(static_cast<int64_t>(*count * sizeof(int8::ExtraStep)));
  kernels::copy_bytes(steps.data(), extra_steps_.data(), extra_steps_.size());
  extra_bounds_ = bounds;
  weights_.extra_steps = extra_steps_.as<int8::ExtraStep>();
  weights_.extra_bounds = extra_bounds_.as<uint32_t>();
  return true;
}

void PackedGemm::tabulate_short_sums() {
  const int8::PanelLayout& layout = gemm_.layout();
  if (layout.columns < kShortSumColumns || layout.segment_length < kShortSumLength) return;
  const size_t bytes = int8::ShortSumTable::of(layout).bytes();
  short_sum_tables_ = Buffer(static_cast<int64_t>(gemm_.panel_count()) * static_cast<int64_t>(bytes));
  for (size_t panel = 0; panel < gemm_.panel_count(); ++panel) {
    int8::tabulate_panel(layout, weights_.panels + panel * layout.panel_bytes(),
                         short_sum_tables_.as<std::byte>() + panel * bytes);
  }
  weights_.short_sum_tables = short_sum_tables_.as<std::byte>();
}

bool offers_bounded_dot(const CpuModel& cpu) {
  return cpu.relaxed && cpu.dot == DotProduct::kInexact && cpu_info().has_bounded_dot;
}

uint32_t packed_gemm_inputs(const KernelRequest& request) {
  const Value* bias = request.optional(kBias);
  return 1U << kWeights | (bias && !bias->constant ? 0 : 1U << kBias);
}

}  // namespace lanewise::simd_int8
