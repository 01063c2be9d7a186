#include <algorithm>

#include "base/checked.h"
#include "base/function_ref.h"
#include "ops/quantized/ops.h"
#include "ops/quantized/parameters.h"
#include "ops/shape_rules.h"
#include "quant/per_axis_iterator.h"

// The operators that move between reals and stored values, and the elementwise ones on stored values.

namespace lanewise {
namespace {

void encode(const Tensor& reals, Encoder encoder) {
  for (const float real : std::span(reals.as<const float>(), reals.count())) {
    encoder.set_real(real);
    ++encoder;
  }
}

void decode(Decoder decoder, const Tensor& reals) {
  for (float& real : std::span(reals.as<float>(), reals.count())) {
    real = decoder.real();
    ++decoder;
  }
}

void sketch_quantize(const Sketch& sketch) {
  expect_type(sketch, {0}, ElementType::kFloat32);
  sketch_like_input(sketch);
  sketch.output().type = QuantizedOutput::of(sketch.attributes()).type;
  StoredRange::of(sketch.output().type);
}

void quantize(const OpCall& call) {
  const QuantizedOutput output = QuantizedOutput::of(call.attributes());
  encode(call.input(0), {call.output(), *call.attributes()[attr::output], output.range, output.rounding});
}

void sketch_to_reals(const Sketch& sketch) {
  StoredRange::of(sketch.input(0).type);
  sketch_like_input(sketch);
  sketch.output().type = ElementType::kFloat32;
}

void sketch_dequantize(const Sketch& sketch) {
  Affine::of(sketch.attributes(), attr::input);
  sketch_to_reals(sketch);
}

void dequantize(const OpCall& call) { decode({call.input(0), *call.attributes()[attr::input]}, call.output()); }

void sketch_requantize(const Sketch& sketch) {
  StoredRange::of(sketch.input(0).type);
  sketch_like_input(sketch);
  sketch.output().type = RequantizeParameters::of(sketch.attributes()).output.type;
  StoredRange::of(sketch.output().type);
}

void requantize(const OpCall& call) {
  const RequantizeParameters parameters = RequantizeParameters::of(call.attributes());
  Decoder input(call.input(0), *call.attributes()[attr::input]);
  const Tensor& output = call.output();
  for (size_t i = 0, count = output.count(); i < count; ++i) output.set_int(i, parameters.apply(input[i].stored()));
}

void sketch_lookup(const Sketch& sketch) {
  const ElementType type = sketch.input(0).type;
  require_stored_type(type, "input");
  const Tensor& table = sketch.attributes()[attr::table];
  if (table.count() != size_t{1} << 8 * size_of(type)) {
    fail(ErrorCode::kModelInvalid, "a table of ", table.count(), " entries does not cover ", type);
  }
  sketch_like_input(sketch);
  sketch.output().type = table.type;
}

void lookup(const OpCall& call) {
  const Tensor& input = call.input(0);
  const Tensor& table = call.attributes()[attr::table];
  const size_t width = size_of(table.type);
  for (size_t i = 0, count = input.count(); i < count; ++i) {
    const size_t entry = size_of(input.type) == 1 ? input.as<uint8_t>()[i] : input.as<uint16_t>()[i];
    std::copy_n(table.as<uint8_t>() + entry * width, width, call.output().as<uint8_t>() + i * width);
  }
}

void sketch_binary(const Sketch& sketch) {
  sketch_stored_result(sketch);
  require_stored_type(sketch.input(1).type, "second input");
  Affine::of(sketch.attributes(), attr::input2);
  const std::optional<Shape>& a = sketch.input(0).shape;
  const std::optional<Shape>& b = sketch.input(1).shape;
  if (a && b) sketch.output().shape = broadcast(*a, *b);
}

void infer_binary(const OpCall& call) { call.output().shape = broadcast(call.input(0).shape, call.input(1).shape); }

void combine(const OpCall& call, FunctionRef<int32_t(int32_t, int32_t)> apply) {
  Decoder a(call.input(0), *call.attributes()[attr::input]);
  Decoder b(call.input(1), *call.attributes()[attr::input2]);
  const Tensor& output = call.output();
  const Shape a_strides = broadcast_strides(call.input(0).shape, output.shape);
  const Shape b_strides = broadcast_strides(call.input(1).shape, output.shape);
  Shape position = Shape::filled(output.rank(), 0);
  size_t next = 0;
  do {
    a.reset();
    b.reset();
    for (int axis = 0; axis < output.rank(); ++axis) {
      a += position[axis] * a_strides[axis];
      b += position[axis] * b_strides[axis];
    }
    output.set_int(next++, apply(a.stored(), b.stored()));
  } while (next_index(position, output.shape));
}

void add_or_subtract(const OpCall& call) {
  const SumParameters parameters = SumParameters::of(call.attributes(), call.node.is(ops::QuantizedSub));
  combine(call, [&](int32_t a, int32_t b) { return parameters.apply(a, b); });
}

void multiply(const OpCall& call) {
  const MulParameters parameters = MulParameters::of(call.attributes());
  combine(call, [&](int32_t a, int32_t b) { return parameters.apply(a, b); });
}

void leak(const OpCall& call) {
  const MulParameters below_zero = MulParameters::of(call.attributes());
  const QuantizedOutput& output = below_zero.output;
  const Multiplier above_zero =
      Multiplier::from(Affine::of(call.attributes(), attr::input).scale / output.affine.scale);
  combine(call, [&](int32_t x, int32_t slope) {
    const int32_t centered = x - below_zero.a_zero_point;
    return centered < 0 ? below_zero.apply(x, slope) : output.store(multiply_rounding_twice(centered, above_zero));
  });
}

void square_difference(const OpCall& call) {
  constexpr int kLeftShift = 7;
  const SumParameters sum = SumParameters::of(call.attributes(), true);
  const double shared_scale = 2.0 * std::max(Affine::of(call.attributes(), attr::input).scale,
                                             Affine::of(call.attributes(), attr::input2).scale);
  const Multiplier to_output =
      Multiplier::from(shared_scale * shared_scale / (1 << 2 * kLeftShift) / sum.output.affine.scale);
  combine(call, [&](int32_t a, int32_t b) {
    const int64_t difference = multiply_rounding_twice((a - sum.a_zero_point) << kLeftShift, sum.a_multiplier) -
                               multiply_rounding_twice((b - sum.b_zero_point) << kLeftShift, sum.b_multiplier);
    return sum.output.store(multiply_rounding_twice(static_cast<int32_t>(difference * difference), to_output));
  });
}

/// The shape of DynamicQuantize's scales and zero points.
Shape group_shape(const Attributes& attributes, const Shape& input) {
  const int64_t axis = attributes[attr::axis];
  return input.slice(0, axis == 0 ? 0 : resolve_axis(axis, input.rank()));
}

void sketch_dynamic(const Sketch& sketch) {
  expect_type(sketch, {0}, ElementType::kFloat32);
  if (sketch.outputs.size() != 3) fail(ErrorCode::kModelInvalid, "it must have 3 outputs");
  const bool is_unsigned = sketch.attributes()[attr::rule] == DynamicRule::kUnsigned;
  sketch.output(0).type = sketch.output(2).type = is_unsigned ? ElementType::kUint8 : ElementType::kInt8;
  sketch.output(0).shape = sketch.input(0).shape;
  if (!sketch.input(0).shape && sketch.attributes()[attr::axis]) return;
  sketch.output(1).shape = group_shape(sketch.attributes(), sketch.input(0).shape.value_or(Shape{}));
  sketch.output(2).shape = sketch.output(1).shape;
}

void infer_dynamic(const OpCall& call) {
  call.output(0).shape = call.input(0).shape;
  call.output(1).shape = call.output(2).shape = group_shape(call.attributes(), call.input(0).shape);
}

void quantize_dynamically(const OpCall& call) {
  const size_t groups = call.output(1).count();
  const size_t length = call.input(0).count() / groups;
  for (size_t group = 0; group < groups; ++group) {
    const std::span<const float> reals(call.input(0).as<float>() + group * length, length);
    const DynamicRange range = DynamicRange::of(call.attributes()[attr::rule], reals);
    uint8_t* stored = call.output(0).as<uint8_t>() + group * length;
    for (const float real : reals) *stored++ = static_cast<uint8_t>(range.quantize(real));
    call.output(1).as<float>()[group] = range.scale;
    call.output(2).set_int(group, range.zero_point);
  }
}

void sketch_quantize_linear(const Sketch& sketch) {
  expect_type(sketch, {0, 1}, ElementType::kFloat32);
  sketch_like_input(sketch);
  const Value* zero_point = sketch.optional(2);
  sketch.output().type = zero_point ? zero_point->type : sketch.attributes()[attr::to];
  StoredRange::of(sketch.output().type);
}

void sketch_dequantize_linear(const Sketch& sketch) {
  expect_type(sketch, {1}, ElementType::kFloat32);
  if (sketch.optional(2)) StoredRange::of(sketch.input(2).type);
  sketch_to_reals(sketch);
}

void infer_linear(const OpCall& call) {
  const Shape& shape = call.input(0).shape;
  const Tensor& scales = call.input(1);
  call.output().shape = shape;
  if (call.optional(2) && call.input(2).count() != scales.count()) {
    fail(ErrorCode::kShapeMismatch, "it has ", scales.count(), " scales, but ", call.input(2).count(), " zero points");
  }
  if (scales.count() == 1) return;
  const int axis = resolve_axis(call.attributes()[attr::scale_axis], shape.rank());
  const int64_t block_size = call.attributes()[attr::block_size];
  Shape expected = block_size > 0 ? shape : Shape{shape[axis]};
  if (block_size > 0) expected[axis] = ceil_div(shape[axis], block_size);
  if (scales.shape != expected) {
    fail(ErrorCode::kShapeMismatch, "its scales have dims ", scales.shape, ", but axis ", axis, " of ", shape,
         " needs ", expected);
  }
}

/// Calls `convert` for each element of QuantizeLinear or DequantizeLinear, with its scale and zero point.
void for_each_linear(const OpCall& call, FunctionRef<void(size_t, float, int64_t)> convert) {
  const Tensor& input = call.input(0);
  const Tensor& scales = call.input(1);
  const bool per_axis = scales.count() != 1;
  const int axis = per_axis ? resolve_axis(call.attributes()[attr::scale_axis], input.rank()) : 0;
  const int64_t block_size = per_axis ? call.attributes()[attr::block_size] : 0;
  const int64_t inner = per_axis ? input.shape.count(axis + 1, input.rank()) : 1;
  const size_t count = input.count();
  for (PerAxisIterator at = per_axis ? PerAxisIterator(input.shape, axis) : PerAxisIterator(); at.index() < count;
       ++at) {
    const auto index = static_cast<int64_t>(at.index());
    auto pair = static_cast<int64_t>(at.channel());
    if (block_size > 0) {
      const int64_t outer = index / inner / input.shape[axis];
      pair = (outer * scales.shape[axis] + pair / block_size) * inner + index % inner;
    }
    convert(at.index(), scales.as<float>()[pair], call.optional(2) ? call.input(2).int_at(pair) : 0);
  }
}

void quantize_linear(const OpCall& call) {
  const Tensor& output = call.output();
  const StoredRange range = StoredRange::of(output.type);
  const auto rounding = call.attributes()[attr::rounding];
  for_each_linear(call, [&](size_t i, float scale, int64_t zero_point) {
    const int32_t rounded = round_to_integer(call.input(0).as<float>()[i] / scale, rounding);
    output.set_int(i, range.clamp(rounded + zero_point));
  });
}

void dequantize_linear(const OpCall& call) {
  for_each_linear(call, [&](size_t i, float scale, int64_t zero_point) {
    call.output().as<float>()[i] = static_cast<float>(call.input(0).int_at(i) - zero_point) * scale;
  });
}

constexpr OpDef kOps[] = {
    {ops::Quantize, 1, 1, 1, sketch_quantize, infer_like_input, quantize},
    {ops::Dequantize, 1, 1, 1, sketch_dequantize, infer_like_input, dequantize},
    {ops::Requantize, 1, 1, 1, sketch_requantize, infer_like_input, requantize},
    {ops::Lookup, 1, 1, 1, sketch_lookup, infer_like_input, lookup},
    {ops::QuantizedAdd, 2, 2, 1, sketch_binary, infer_binary, add_or_subtract},
    {ops::QuantizedSub, 2, 2, 1, sketch_binary, infer_binary, add_or_subtract},
    {ops::QuantizedMul, 2, 2, 1, sketch_binary, infer_binary, multiply},
    {ops::QuantizedPRelu, 2, 2, 1, sketch_binary, infer_binary, leak},
    {ops::QuantizedSquaredDifference, 2, 2, 1, sketch_binary, infer_binary, square_difference},
    {ops::DynamicQuantize, 1, 1, 3, sketch_dynamic, infer_dynamic, quantize_dynamically},
    {ops::QuantizeLinear, 2, 3, 1, sketch_quantize_linear, infer_linear, quantize_linear},
    {ops::DequantizeLinear, 2, 3, 1, sketch_dequantize_linear, infer_linear, dequantize_linear},
    {ops::DequantizeWeights, 1, 1, 1, sketch_to_reals, infer_like_input, dequantize},
};

}  // namespace

std::span<const OpDef> quantize_ops() { return kOps; }

}  // namespace lanewise
