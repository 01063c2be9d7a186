// Normalisations and the forms of softmax.

#include "formats/formulas.h"
#include "formats/mxnet/operator.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {
namespace {

using enum Kind;

Term scale_and_shift(Term x, Term scale, Term shift, int64_t axis) {
  const Term scaled = x * along_axis(scale, x, axis);
  return scaled + along_axis(shift, x, axis);
}

Term map_batch_norm(Operator& op, OpRef) {
  op.ignore({"momentum", "use_global_stats", "output_mean_var", "ndev", "key", "min_calib_range", "max_calib_range"});
  // The first generation of symbols does not list the running statistics.
  if (op.inputs.size() == 3) {
    for (const char* suffix : {"_moving_mean", "_moving_var"}) {
      const auto array = op.params.find(op.node.name + suffix);
      if (array == op.params.end()) fail_missing_weight(op.node.name + suffix);
      op.inputs.push_back(add_array(op.builder, array->first, array->second));
    }
  }
  const int64_t axis = op.integer("axis", 1);
  const Term gamma = op.weight(1, {op.size(0, axis)});
  const Shape channels{op.size(1, 0)};
  const Term beta = op.weight(2, channels);
  const Term mean = op.weight(3, channels);
  const Term deviation = emit(ops::Sqrt, {op.weight(4, channels) + op.real("eps", 1e-3)});
  const Term scale = (op.flag("fix_gamma", true) ? gamma.scalar(1) : gamma) / deviation;
  const Term shift = beta - mean * scale;
  const Term y = scale_and_shift(op.input(0), scale, shift, axis);
  return op.node.op.ends_with("ReLU") ? emit(ops::Clip, {y}, {{attr::min, 0}}) : y;
}

Term map_instance_norm(Operator& op, OpRef) {
  const Term gamma = op.weight(1, {op.size(0, 1)});
  const Term y = emit(ops::LayerNorm, {op.input(0)}, {{attr::line_axis, 2}, {attr::epsilon, op.real("eps", 1e-3)}});
  return scale_and_shift(y, gamma, op.weight(2, {op.size(1, 0)}), 1);
}

/// Up to MXNet 1.9 the weights have an entry for each group, and later for each channel.
Term map_group_norm(Operator& op, OpRef) {
  op.ignore({"output_mean_var"});
  const Term gamma = op.weight(1, {kUnknownDim});
  const Term groups = reshape_to(op.input(0), {0, op.integer("num_groups", 1), -1});
  const Term normal = emit(ops::LayerNorm, {groups}, {{attr::line_axis, 2}, {attr::epsilon, op.real("eps", 1e-5)}});
  const Term by_weight = reshape_to(normal, {0, op.size(1, 0), -1});
  const Term y = scale_and_shift(by_weight, gamma, op.weight(2, {op.size(1, 0)}), 1);
  return reshape(y, {dims_of(op.input(0))});
}

Term map_layer_norm(Operator& op, OpRef) {
  op.ignore({"output_mean_var"});
  const int64_t axis = op.integer("axis", -1);
  const auto swapped = [&](Term x) { return swap_axes(x, axis, -1); };
  const Shape size{op.size(0, axis)};
  return swapped(emit(ops::LayerNorm, {swapped(op.input(0)), op.weight(1, size), op.weight(2, size)},
                      {{attr::line_axis, -1}, {attr::epsilon, op.real("eps", 1e-5)}}));
}

Term map_l2_normalization(Operator& op, OpRef) {
  enum : uint8_t { kInstance, kChannel, kSpatial };
  const Term x = op.input(0);
  const int mode = op.choice("mode", {"instance", "channel", "spatial"});
  const Term axes = mode == kChannel ? op.builder.ints({1}) : axes_from(x, mode == kSpatial ? 2 : 1);
  const Term squares = emit(ops::ReduceSum, {x * x, axes});
  return x / emit(ops::Sqrt, {squares + op.real("eps", 1e-10)});
}

Term map_local_response(Operator& op, OpRef) {
  const int64_t size = op.integer("nsize");
  if (size % 2 != 1) fail(ErrorCode::kModelInvalid, "its nsize is ", size, ", but must be odd");
  const Term y = local_response_norm(transpose(op.input(0), {0, 2, 3, 1}), size, op.real("knorm", 2),
                                     op.real("alpha", 1e-4), op.real("beta", 0.75));
  return transpose(y, {0, 3, 1, 2});
}

Term map_softmax(Operator& op, OpRef graph_op) {
  op.type("dtype");
  if (op.flag("use_length")) fail(ErrorCode::kUnsupported, "Lanewise lacks its use_length. Mask the input instead.");
  const double factor = (op.node.op == "softmin" ? -1 : 1) / op.real("temperature", 1);
  const Term x = factor == 1 ? op.input(0) : op.input(0) * factor;
  return emit(graph_op, {x}, {{attr::line_axis, op.integer("axis", -1)}});
}

/// Over all of each example.
Term instance_softmax(Term x) {
  if (x.rank() == 2) return emit(ops::Softmax, {x});
  const Term rows = emit(ops::Softmax, {emit(ops::Flatten, {x}, {{attr::flatten_axis, 1}})});
  return reshape(rows, {dims_of(x)});
}

Term map_softmax_activation(Operator& op, OpRef) {
  return emit(ops::Softmax, {op.input(0)},
              {{attr::line_axis, op.choice("mode", {"instance", "channel"}) == 0 ? -1 : 1}});
}

Term map_softmax_output(Operator& op, OpRef) {
  op.ignore({"grad_scale", "ignore_label", "use_ignore", "normalization", "out_grad", "smooth_alpha"});
  const bool keeps_shape = op.flag("preserve_shape");
  if (op.flag("multi_output")) return emit(ops::Softmax, {op.input(0)}, {{attr::line_axis, 1}});
  return keeps_shape ? emit(ops::Softmax, {op.input(0)}) : instance_softmax(op.input(0));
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
