// Normalisations and the forms of softmax.

#include "formats/idioms.h"
#include "formats/mxnet/operator.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {
namespace {

using namespace idioms;
using enum Kind;

ValueId scale_and_shift(Builder& builder, ValueId x, ValueId scale, ValueId shift, int64_t axis) {
  const ValueId scaled = builder.add(ops::Mul, {x, along_axis(builder, scale, x, axis)});
  return builder.add(ops::Add, {scaled, along_axis(builder, shift, x, axis)});
}

ValueId map_batch_norm(Operator& op, OpRef) {
  Builder& builder = op.builder;
  op.ignore({"momentum", "use_global_stats", "output_mean_var", "ndev", "key", "min_calib_range", "max_calib_range"});
  // The first generation of symbols does not list the running statistics.
  if (op.inputs.size() == 3) {
    for (const char* suffix : {"_moving_mean", "_moving_var"}) {
      const auto array = op.params.find(op.node.name + suffix);
      if (array == op.params.end()) fail_missing_weight(op.node.name + suffix);
      op.inputs.push_back(add_array(builder, array->first, array->second));
    }
  }
  const int64_t axis = op.integer("axis", 1);
  const ValueId gamma = op.weight(1, {op.size(0, axis)});
  const Shape channels{op.size(1, 0)};
  const ValueId beta = op.weight(2, channels);
  const ValueId mean = op.weight(3, channels);
  const ValueId deviation =
      builder.add(ops::Sqrt, {with_number(builder, ops::Add, op.weight(4, channels), op.real("eps", 1e-3))});
  const ValueId scale =
      builder.add(ops::Div, {op.flag("fix_gamma", true) ? builder.scalar_like(gamma, 1) : gamma, deviation});
  const ValueId shift = builder.add(ops::Sub, {beta, builder.add(ops::Mul, {mean, scale})});
  const ValueId y = scale_and_shift(builder, op.input(0), scale, shift, axis);
  return op.node.op.ends_with("ReLU") ? builder.add(ops::Clip, {y}, {{attr::min, 0}}) : y;
}

ValueId map_instance_norm(Operator& op, OpRef) {
  const ValueId gamma = op.weight(1, {op.size(0, 1)});
  const ValueId y =
      op.builder.add(ops::LayerNorm, {op.input(0)}, {{attr::line_axis, 2}, {attr::epsilon, op.real("eps", 1e-3)}});
  return scale_and_shift(op.builder, y, gamma, op.weight(2, {op.size(1, 0)}), 1);
}

/// Up to MXNet 1.9 the weights have an entry for each group, and later for each channel.
ValueId map_group_norm(Operator& op, OpRef) {
  Builder& builder = op.builder;
  op.ignore({"output_mean_var"});
  const ValueId gamma = op.weight(1, {kUnknownDim});
  const ValueId groups = reshape_to(builder, op.input(0), {0, op.integer("num_groups", 1), -1});
  const ValueId normal =
      builder.add(ops::LayerNorm, {groups}, {{attr::line_axis, 2}, {attr::epsilon, op.real("eps", 1e-5)}});
  const ValueId by_weight = reshape_to(builder, normal, {0, op.size(1, 0), -1});
  const ValueId y = scale_and_shift(builder, by_weight, gamma, op.weight(2, {op.size(1, 0)}), 1);
  return reshape(builder, y, {builder.add(ops::Shape, {op.input(0)})});
}

ValueId map_layer_norm(Operator& op, OpRef) {
  Builder& builder = op.builder;
  op.ignore({"output_mean_var"});
  const int64_t axis = op.integer("axis", -1);
  const auto swapped = [&](ValueId x) { return swap_axes(builder, x, axis, -1); };
  const Shape size{op.size(0, axis)};
  return swapped(builder.add(ops::LayerNorm, {swapped(op.input(0)), op.weight(1, size), op.weight(2, size)},
                             {{attr::line_axis, -1}, {attr::epsilon, op.real("eps", 1e-5)}}));
}

ValueId map_l2_normalization(Operator& op, OpRef) {
  enum : uint8_t { kInstance, kChannel, kSpatial };
  Builder& builder = op.builder;
  const ValueId x = op.input(0);
  const int mode = op.choice("mode", {"instance", "channel", "spatial"});
  const ValueId axes = mode == kChannel ? builder.ints({1}) : axes_from(builder, x, mode == kSpatial ? 2 : 1);
  const ValueId squares = builder.add(ops::ReduceSum, {builder.add(ops::Mul, {x, x}), axes});
  return builder.add(ops::Div,
                     {x, builder.add(ops::Sqrt, {with_number(builder, ops::Add, squares, op.real("eps", 1e-10))})});
}

ValueId map_local_response(Operator& op, OpRef) {
  Builder& builder = op.builder;
  const int64_t size = op.integer("nsize");
  if (size % 2 != 1) fail(ErrorCode::kModelInvalid, "its nsize is ", size, ", but must be odd");
  const ValueId y = local_response_norm(builder, transpose(builder, op.input(0), {0, 2, 3, 1}), size,
                                        op.real("knorm", 2), op.real("alpha", 1e-4), op.real("beta", 0.75));
  return transpose(builder, y, {0, 3, 1, 2});
}

ValueId map_softmax(Operator& op, OpRef graph_op) {
  op.type("dtype");
  if (op.flag("use_length")) fail(ErrorCode::kUnsupported, "Lanewise lacks its use_length. Mask the input instead.");
  const double factor = (op.node.op == "softmin" ? -1 : 1) / op.real("temperature", 1);
  const ValueId x = factor == 1 ? op.input(0) : with_number(op.builder, ops::Mul, op.input(0), factor);
  return op.builder.add(graph_op, {x}, {{attr::line_axis, op.integer("axis", -1)}});
}

/// Over all of each example.
ValueId instance_softmax(Builder& builder, ValueId x) {
  if (builder[x].rank() == 2) return builder.add(ops::Softmax, {x});
  const ValueId rows = builder.add(ops::Softmax, {builder.add(ops::Flatten, {x}, {{attr::flatten_axis, 1}})});
  return reshape(builder, rows, {builder.add(ops::Shape, {x})});
}

ValueId map_softmax_activation(Operator& op, OpRef) {
  return op.builder.add(ops::Softmax, {op.input(0)},
                        {{attr::line_axis, op.choice("mode", {"instance", "channel"}) == 0 ? -1 : 1}});
}

ValueId map_softmax_output(Operator& op, OpRef) {
  op.ignore({"grad_scale", "ignore_label", "use_ignore", "normalization", "out_grad", "smooth_alpha"});
  const bool keeps_shape = op.flag("preserve_shape");
  if (op.flag("multi_output")) return op.builder.add(ops::Softmax, {op.input(0)}, {{attr::line_axis, 1}});
  return keeps_shape ? op.builder.add(ops::Softmax, {op.input(0)}) : instance_softmax(op.builder, op.input(0));
}

constexpr Mapping kMappings[] = {
    {"BatchNorm BatchNorm_v1 _contrib_BatchNormWithReLU _contrib_SyncBatchNorm", kKeepsShape, map_batch_norm},
    {"GroupNorm", kKeepsShape, map_group_norm},
    {"InstanceNorm", kKeepsShape, map_instance_norm},
    {"L2Normalization", kKeepsShape, map_l2_normalization},
    {"LRN", kKeepsShape, map_local_response},
    {"LayerNorm", kKeepsShape, map_layer_norm},
    {"SoftmaxActivation", kKeepsShape, map_softmax_activation},
    {"SoftmaxOutput Softmax", kLoss, map_softmax_output},
    {"log_softmax", kKeepsShape, map_softmax, ops::LogSoftmax},
    {"softmax softmin", kKeepsShape, map_softmax, ops::Softmax},
};

}  // namespace

std::span<const Mapping> normalization_mappings() { return kMappings; }

}  // namespace lanewise::mxnet
