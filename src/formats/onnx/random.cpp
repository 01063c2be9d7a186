#include <bit>

#include "formats/onnx/converters.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

Term draw(SourceNode& node, OpRef op, const Term& shape, ElementType type, Attributes attributes = {}) {
  attributes.set({attr::to, type});
  if (node.has("seed")) {
    const auto seed = std::bit_cast<int64_t>(node.real("seed", 0));
    attributes.set({attr::state, Tensor::copy_of(kInt64, {}, &seed)});
  }
  return emit(op, {shape}, attributes);
}

Term convert_random(SourceNode& node) {
  const bool is_like = !node.inputs().empty();
  const Term shape = is_like ? dims_of(node.input()) : Term{&node.builder(), node.builder().ints(node.ints("shape"))};
  const DataType type = node.data_type("dtype", is_like ? node.input().data_type() : DataType{kFloat32});
  const Term numbers =
      node.graph_op() == ops::RandomNormal
          ? draw(node, ops::RandomNormal, shape, type.element, node.copy({attr::mean, attr::deviation}))
          : draw(node, ops::RandomUniform, shape, type.element, node.copy({attr::low, attr::high}));
  return cast(numbers, type);
}

Term convert_bernoulli(SourceNode& node) {
  const Term& chances = node.input();
  const Term numbers = draw(node, ops::RandomUniform, dims_of(chances), chances.type());
  return cast(emit(ops::Less, {numbers, chances}), node.data_type("dtype", chances.data_type()));
}

/// The largest of the logits after adding Gumbel noise is a draw from their softmax.
Term convert_multinomial(SourceNode& node) {
  const Term& logits = node.input();
  const Term shape = sizes(logits, {dim_of(logits, 0), node.integer("sample_size", 1), dim_of(logits, 1)});
  const Term noise =
      emit(ops::Log, {emit(ops::Neg, {emit(ops::Log, {draw(node, ops::RandomUniform, shape, logits.type())})})});
  const Term classes = emit(ops::ArgMax, {unsqueeze(logits, {1}) - noise}, {{attr::axis, 2}, {attr::keepdims, 0}});
  return cast(classes, node.data_type("dtype", {kInt32}));
}

Term convert_dropout(SourceNode& node) {
  node.ignore({"is_test", "ratio", "seed"});
  const Term& x = node.input();
  const Term is_training = node.optional(2);
  if (!is_training || is_training.known_scalar() == 0) {
    const Term kept = node.opset() < 10 ? x.scalar(1) : cast(x.scalar(1), kBool);
    if (node.wants_output(1)) node.set_output(1, expand(kept, {dims_of(x)}));
    return x;
  }
  const Term ratio = where(is_training, node.optional(1) ? cast(node.input(1), x.type()) : x.scalar(0.5), x.scalar(0));
  const Term is_kept = emit(ops::GreaterOrEqual, {draw(node, ops::RandomUniform, dims_of(x), x.type()), ratio});
  node.set_output(1, is_kept);
  return where(is_kept, x / (x.scalar(1) - ratio), x.scalar(0));
}

constexpr Converter kConverters[] = {
    {"Bernoulli", convert_bernoulli},  //
    {"Dropout", convert_dropout},
    {"Multinomial", convert_multinomial},
    {"RandomNormal", convert_random, ops::RandomNormal},
    {"RandomNormalLike", convert_random, ops::RandomNormal},
    {"RandomUniform", convert_random, ops::RandomUniform},
    {"RandomUniformLike", convert_random, ops::RandomUniform},
};

}  // namespace

std::span<const Converter> random_converters() { return kConverters; }

}  // namespace lanewise::onnx
