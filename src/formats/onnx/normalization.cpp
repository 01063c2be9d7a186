#include <algorithm>

#include "formats/onnx/converters.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

constexpr double kEpsilon = 1e-5F;

Term mean_of(const Term& x, const Term& axes) { return reduce(ops::ReduceMean, x, axes); }
Term inverse_deviation(const Term& variance, double epsilon) {
  return emit(ops::Reciprocal, {emit(ops::Sqrt, {variance + epsilon})});
}

Term layer_norm(const Term& x, const Term& scale, const Term& bias, int64_t axis, double epsilon, bool rms = false) {
  return emit(ops::LayerNorm, {x, cast(scale, x.type()), cast(bias, x.type())},
              {{attr::line_axis, axis}, {attr::epsilon, epsilon}, {attr::rms, rms}});
}

Term scale_channels(const Term& x, const Term& scale, const Term& bias) {
  return x * along_axis(cast(scale, x.type()), x, 1) + along_axis(cast(bias, x.type()), x, 1);
}

Term convert_batch_norm(SourceNode& node) {
  node.ignore({"is_test"});
  const Term& x = node.input();
  const double momentum = node.real("momentum", 0.9F);
  Term mean = cast(node.input(3), x.type());
  Term variance = cast(node.input(4), x.type());
  if (node.flag("training_mode")) {
    const Term axes = sizes(x, {0, axes_from(x, 2)});
    const Term centred = x - mean_of(x, axes);
    const Term batch_mean = reduce(ops::ReduceMean, x, axes, false);
    const Term batch_variance = reduce(ops::ReduceMean, centred * centred, axes, false);
    node.set_output(1, cast(mean * momentum + batch_mean * (1 - momentum), node.input(3).type()));
    node.set_output(2, cast(variance * momentum + batch_variance * (1 - momentum), node.input(4).type()));
    mean = batch_mean;
    variance = batch_variance;
  }
  const Term scale = cast(node.input(1), x.type()) / emit(ops::Sqrt, {variance + node.real("epsilon", kEpsilon)});
  const Term bias = cast(node.input(2), x.type()) - mean * scale;
  // Without `spatial`, the parameters have all the axes but the batch.
  const bool is_spatial = node.integer("spatial", 1) != 0 || scale.rank() == 1;
  return is_spatial && x.rank() != 1 ? scale_channels(x, scale, bias) : x * scale + bias;
}

Term convert_instance_norm(SourceNode& node) {
  const Term normalized = layer_norm(node.input(), {}, {}, 2, node.real("epsilon", kEpsilon));
  return scale_channels(normalized, node.input(1), node.input(2));
}

Term convert_group_norm(SourceNode& node) {
  node.ignore({"stash_type"});
  const Term& x = node.input();
  const Term groups = reshape(x, {dim_of(x, 0), node.integer("num_groups"), -1});
  const Term normalized = layer_norm(groups, {}, {}, 2, node.real("epsilon", kEpsilon));
  // Before opset 21 there is one scale for each group, not for each channel.
  const Term& scale = node.input(1);
  if (node.opset() < 21 && dims_agree(scale.dim(0), node.integer("num_groups"))) {
    const Term parts = reshape(normalized, {dim_of(x, 0), dim_of(scale, 0), -1});
    return reshape(scale_channels(parts, scale, node.input(2)), {dims_of(x)});
  }
  return scale_channels(reshape(normalized, {dims_of(x)}), scale, node.input(2));
}

/// Sets the optional outputs that training keeps: the mean, unless `rms`, and the inverse standard deviation.
void set_statistics(SourceNode& node, const Term& x, int64_t axis, double epsilon, bool rms, size_t deviation_index) {
  if (!node.wants_output(1) && !node.wants_output(2)) return;
  const Term axes = axes_from(x, axis);
  const Term mean = mean_of(x, axes);
  const Term centred = rms ? x : x - mean;
  node.set_output(1, cast(rms ? mean * 0 : mean, kFloat32));
  node.set_output(deviation_index, cast(inverse_deviation(mean_of(centred * centred, axes), epsilon), kFloat32));
}

Term convert_layer_norm(SourceNode& node) {
  node.ignore({"stash_type"});
  const bool rms = !node.is("LayerNormalization");
  const int64_t axis = node.integer("axis", -1);
  const double epsilon = node.real("epsilon", kEpsilon);
  set_statistics(node, node.input(), axis, epsilon, rms, rms ? 1 : 2);
  return layer_norm(node.input(), node.input(1), node.optional(2), axis, epsilon, rms);
}

Term convert_skip_layer_norm(SourceNode& node) {
  const bool rms = node.is("SkipSimplifiedLayerNormalization");
  const double epsilon = node.real("epsilon", 1e-12F);
  // The bias goes first, so that it can join the product that gave the input.
  const Term sum = add_optional(node.input(), node.optional(rms ? 3 : 4)) + node.input(1);
  set_statistics(node, sum, -1, epsilon, rms, 2);
  node.set_output(3, sum);
  return layer_norm(sum, node.input(2), rms ? Term{} : node.optional(3), -1, epsilon, rms);
}

Term convert_embed_layer_norm(SourceNode& node) {
  enum Input : uint8_t { kIds, kSegmentIds, kWords, kPositions, kSegments, kGamma, kBeta, kMask, kPositionIds };
  node.ignore({"mask_index_type"});
  const Term& ids = node.input(kIds);
  const Term positions = node.optional(kPositionIds) ? node.input(kPositionIds) : count_to(dim_of(ids, 1));
  Term sum = emit(ops::Gather, {node.input(kWords), ids}) + emit(ops::Gather, {node.input(kPositions), positions});
  if (node.optional(kSegmentIds)) sum = sum + emit(ops::Gather, {node.input(kSegments), node.input(kSegmentIds)});
  const Term mask = node.optional(kMask) ? node.input(kMask) : ids * 0;
  node.set_output(1,
                  reduce(ops::ReduceSum, cast(emit(ops::Equal, {mask, mask.scalar(1)}), kInt32), ids.ints({1}), false));
  node.set_output(2, sum);
  return layer_norm(sum, node.input(kGamma), node.input(kBeta), -1, node.real("epsilon", 1e-12F));
}

Term convert_lp_norm(SourceNode& node) {
  const Term& x = node.input();
  const Term axes = x.ints({node.integer("axis", -1)});
  const int64_t p = node.integer("p", 2);
  if (p != 1 && p != 2) fail(ErrorCode::kUnsupported, "the attribute p is ", p, ", but must be 1 or 2");
  const Term norm = p == 1 ? reduce(ops::ReduceSum, emit(ops::Abs, {x}), axes)
                           : emit(ops::Sqrt, {reduce(ops::ReduceSum, x * x, axes)});
  return x / where(emit(ops::Equal, {norm, x.scalar(0)}), x.scalar(1), norm);
}

Term convert_mean_variance_norm(SourceNode& node) {
  const Term& x = node.input();
  const Term usual_axes = node.flag("across_channels") ? x.ints({0, 1, 2, 3}) : x.ints({0, 2, 3});
  const Term axes = node.has("axes") ? x.ints(node.ints("axes")) : usual_axes;
  const Term centred = x - mean_of(x, axes);
  if (node.integer("normalize_variance", 1) == 0) return centred;
  return centred / (emit(ops::Sqrt, {mean_of(centred * centred, axes)}) + node.real("epsilon", 1e-9));
}

/// The mean over neighbouring channels is a pool in which the channels are the rows of a picture.
Term convert_lrn(SourceNode& node) {
  const Term& x = node.input();
  const int64_t size = node.integer("size");
  if (size < 1) fail(ErrorCode::kModelInvalid, "the attribute size is ", size, ", but must be positive");
  const Term squares = reshape(x * x, {dims_of(x, 0, 2), 1, -1});
  const Term mean = emit(ops::AveragePool, {squares},
                         {{attr::kernel, Shape{size, 1}},
                          {attr::pads, Shape{(size - 1) / 2, 0, size / 2, 0}},
                          {attr::count_include_pad, 1}});
  const Term base = reshape(mean, {dims_of(x)}) * node.real("alpha", 1e-4F) + node.real("bias", 1);
  return x * emit(ops::Pow, {base, x.scalar(-node.real("beta", 0.75))});
}

constexpr Converter kConverters[] = {
    {"BatchNormalization", convert_batch_norm},
    {"GroupNormalization", convert_group_norm},
    {"InstanceNormalization", convert_instance_norm},
    {"LRN", convert_lrn},
    {"LayerNormalization", convert_layer_norm},
    {"LpNormalization", convert_lp_norm},
    {"MeanVarianceNormalization", convert_mean_variance_norm},
    {"RMSNormalization", convert_layer_norm},
    {"SimplifiedLayerNormalization", convert_layer_norm},
    {"com.microsoft.EmbedLayerNormalization", convert_embed_layer_norm},
    {"com.microsoft.SimplifiedLayerNormalization", convert_layer_norm},
    {"com.microsoft.SkipLayerNormalization", convert_skip_layer_norm},
    {"com.microsoft.SkipSimplifiedLayerNormalization", convert_skip_layer_norm},
};

}  // namespace

std::span<const Converter> normalization_converters() { return kConverters; }

}  // namespace lanewise::onnx
