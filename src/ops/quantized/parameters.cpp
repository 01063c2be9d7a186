#include "ops/quantized/parameters.h"

#include <cmath>

#include "base/error.h"
#include "ops/quantized/ops.h"
#include "ops/registry.h"

namespace lanewise {

Affine Affine::of(const Attributes& attributes, const Key<QuantizationPtr>& key) {
  if (!attributes.has(key)) return {};
  const Quantization& quantization = *attributes[key];
  if (quantization.is_per_axis()) {
    fail(ErrorCode::kUnsupported, "its ", key.name, " has ", quantization.scales.size(),
         " scales, but may have only one");
  }
  return {quantization.scales[0], quantization.zero_points[0]};
}

QuantizedOutput QuantizedOutput::of(const Attributes& attributes) {
  QuantizedOutput output{.type = attributes[attr::to],
                         .affine = Affine::of(attributes, attr::output),
                         .rounding = attributes[attr::rounding]};
  if (output.type == ElementType::kFloat32) return output;
  output.range = StoredRange::of(output.type);
  if (attributes.has(attr::min)) output.range.min = output.quantize(static_cast<float>(attributes[attr::min]));
  if (attributes.has(attr::max)) output.range.max = output.quantize(static_cast<float>(attributes[attr::max]));
  return output;
}

LayerParameters LayerParameters::of(const Attributes& attributes, int64_t channels) {
  const Affine input = Affine::of(attributes, attr::input);
  const Quantization& weights = *attributes[attr::weights];
  if (weights.is_per_axis() && static_cast<int64_t>(weights.scales.size()) != channels) {
    fail(ErrorCode::kShapeMismatch, "its weights have ", weights.scales.size(), " scales for ", channels, " channels");
  }
  LayerParameters parameters{.input_zero_point = input.zero_point,
                             .output = QuantizedOutput::of(attributes),
                             .real_min = static_cast<float>(attributes[attr::min]),
                             .real_max = static_cast<float>(attributes[attr::max])};
  const float output_scale = parameters.output.affine.scale;
  const bool narrow_product = attributes[attr::narrow_scale_product];
  for (int64_t channel = 0; channel < channels; ++channel) {
    const size_t index = weights.is_per_axis() ? channel : 0;
    const float product = input.scale * weights.scales[index];
    const double wide_product = narrow_product ? product : double{input.scale} * weights.scales[index];
    parameters.weight_zero_points.push_back(weights.zero_points[index]);
    parameters.scales.push_back(product / output_scale);
    parameters.multipliers.push_back(Multiplier::from(wide_product / output_scale));
  }
  return parameters;
}

SumParameters SumParameters::of(const Attributes& attributes, bool subtract) {
  const Affine a = Affine::of(attributes, attr::input);
  const Affine b = Affine::of(attributes, attr::input2);
  const QuantizedOutput output = QuantizedOutput::of(attributes);
  const int left_shift = size_of(output.type) == 1 ? 20 : 15;
  const double shared_scale = 2.0 * std::max(a.scale, b.scale);
  return {.a_zero_point = a.zero_point,
          .b_zero_point = b.zero_point,
          .a_scale = a.scale / output.affine.scale,
          .b_scale = (subtract ? -b.scale : b.scale) / output.affine.scale,
          .left_shift = left_shift,
          .b_sign = subtract ? -1 : 1,
          .a_multiplier = Multiplier::from(a.scale / shared_scale),
          .b_multiplier = Multiplier::from(b.scale / shared_scale),
          .output_multiplier = Multiplier::from(std::ldexp(shared_scale / output.affine.scale, -left_shift)),
          .output = output};
}

int32_t SumParameters::apply(int32_t a, int32_t b) const {
  a -= a_zero_point;
  b -= b_zero_point;
  if (output.rounding == Rounding::kNearestEven) {
    const float a_part = static_cast<float>(a) * a_scale;
    const float b_part = static_cast<float>(b) * b_scale;
    return output.store(round_to_integer(a_part + b_part, output.rounding));
  }
  const int32_t a_part = multiply_rounding_twice(a << left_shift, a_multiplier);
  const int32_t b_part = multiply_rounding_twice(b << left_shift, b_multiplier);
  const auto sum = static_cast<int32_t>(a_part + int64_t{b_sign} * b_part);
  return output.store(multiply_rounding_twice(sum, output_multiplier));
}

MulParameters MulParameters::of(const Attributes& attributes) {
  const Affine a = Affine::of(attributes, attr::input);
  const Affine b = Affine::of(attributes, attr::input2);
  const QuantizedOutput output = QuantizedOutput::of(attributes);
  const float scale = a.scale * b.scale / output.affine.scale;
  return {a.zero_point, b.zero_point, scale, Multiplier::from(scale), output};
}

int32_t MulParameters::apply(int32_t a, int32_t b) const {
  const int64_t product = int64_t{a - a_zero_point} * (b - b_zero_point);
  return output.store(output.rounding == Rounding::kFixedPoint
                          ? multiply_rounding_twice(static_cast<int32_t>(product), multiplier)
                          : round_to_integer(static_cast<float>(product) * scale, output.rounding));
}

RequantizeParameters RequantizeParameters::of(const Attributes& attributes) {
  const Affine input = Affine::of(attributes, attr::input);
  const QuantizedOutput output = QuantizedOutput::of(attributes);
  return {input, Multiplier::from(double{input.scale} / output.affine.scale), output};
}

int32_t RequantizeParameters::apply(int32_t x) const {
  const auto centered = static_cast<int32_t>(int64_t{x} - input.zero_point);
  return output.rounding == Rounding::kFixedPoint ? output.store(multiply_rounding_twice(centered, multiplier))
                                                  : output.quantize(static_cast<float>(centered) * input.scale);
}

void require_stored_type(ElementType type, std::string_view role) {
  if (!is_integer(type) || size_of(type) > 2) {
    fail(ErrorCode::kUnsupported, "its ", role, " is ", type, ", but must be an integer type of 8 or 16 bits");
  }
}

const OpDef& float_definition(const Node& node) { return definition_of(*node.type->float_form); }

void sketch_like_twin(const Sketch& sketch, size_t stored_count, size_t input_count) {
  std::vector<const Value*> inputs(sketch.inputs.begin(), sketch.inputs.end());
  inputs.resize(std::min(input_count, inputs.size()));
  std::vector<Value> reals(stored_count);
  for (size_t i = 0; i < stored_count; ++i) {
    reals[i] = {.type = ElementType::kFloat32, .shape = inputs[i]->shape};
    inputs[i] = &reals[i];
  }
  const OpDef& twin = float_definition(sketch.node);
  const Node node{.op = &twin, .type = twin.type, .attributes = sketch.attributes()};
  Value result{.type = ElementType::kFloat32};
  Value* const outputs[] = {&result};
  node.op->sketch({node, inputs, outputs});
  sketch.output().shape = result.shape;
}

void sketch_stored_result(const Sketch& sketch) {
  require_stored_type(sketch.input(0).type, "input");
  Affine::of(sketch.attributes(), attr::input);
  sketch.output().type = QuantizedOutput::of(sketch.attributes()).type;
  require_stored_type(sketch.output().type, "output");
}

}  // namespace lanewise
