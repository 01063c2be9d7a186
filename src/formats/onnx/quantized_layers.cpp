#include "formats/onnx/quantized.h"
#include "formats/onnx/windows.h"
#include "ops/quantized/ops.h"
#include "quant/dynamic_range.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

bool is_one_number(const Term& term) { return term.value().is_static() && term.value().shape->count() == 1; }

/// The integer product of two operands in the graph's layouts.
struct IntegerLayer {
  OpRef op;
  Term x;
  Term w;
  Attributes attributes;

  static IntegerLayer of_matrices(const Term& a, const Term& b) { return {ops::QuantizedMatMul, a, b, {}}; }

  bool is_convolution() const { return op == ops::QuantizedConv; }
  int64_t channel_axis() const { return is_convolution() ? 0 : -1; }

  /// Shapes a scale or a zero point of `x` to broadcast over it, and over the result.
  Term for_rows(const Term& numbers) const {
    if (is_one_number(numbers)) return to_scalar(numbers);
    if (is_convolution() || numbers.rank() > 1) return numbers;
    if (numbers.rank() == 1) return unsqueeze(numbers, {1});
    const Term is_list = emit(ops::Equal, {dims_of(dims_of(numbers)), numbers.integer(1)});
    return reshape(numbers, {dims_of(numbers), expand(numbers.integer(1), {cast(is_list, kInt64)})});
  }

  /// The int32 sums of (x - x_zero) * (w - w_zero). Either zero point may be left out.
  Term sums(const Term& x_zero, const Term& w_zero) const {
    Attributes all = attributes;
    all.set({attr::to, kInt32});
    const QuantizationPtr weights = Scaling{{}, w_zero, channel_axis()}.known(w, w.type());
    all.set({attr::weights, weights ? weights : per_tensor(1, 0)});
    if (!weights) {
      const Term along_channels = is_convolution() && w_zero.rank() != 0 ? along_axis(w_zero, w, 0) : w_zero;
      return emit(op, {centered(x, x_zero ? for_rows(x_zero) : x_zero), centered(w, along_channels)}, all);
    }
    if (!x_zero) return emit(op, {x, w}, all);
    if (x_zero.known_scalar()) {
      all.set({attr::input, Scaling{{}, x_zero}.known(x, x.type())});
      return emit(op, {x, w}, all);
    }
    const bool as_given = is_one_number(x_zero) || is_convolution();
    return emit(op, {x, w, {}, {}, as_given ? x_zero : expand(for_rows(x_zero), {dims_of(x, 0, -1), 1})}, all);
  }

  /// The float32 result, in the form that `fuse_quantized` joins into one operator.
  Term reals(const Scaling& of_x, const Scaling& of_w, const Term& bias) const {
    of_w.known(w, w.type());
    const Term scales = for_rows(of_x.scale) * of_w.scale;
    return add_optional(cast(sums(of_x.zero_point, of_w.zero_point), kFloat32) * scales, bias);
  }

  /// The result of a QLinear operator, whose inputs all lie in the same places.
  Term requantized(const SourceNode& node, const Term& bias) const {
    const Scaling of_x = Scaling::at(node, 1, is_convolution() ? -1 : -2);
    const Scaling of_w = Scaling::at(node, 4, channel_axis());
    const Scaling of_y = Scaling::at(node, 6, of_x.axis);
    const DataType to = of_y.zero_point ? of_y.zero_point.data_type() : x.data_type();
    const QuantizationPtr input = of_x.known(x, x.type());
    const QuantizationPtr weights = of_w.known(w, w.type());
    const QuantizationPtr output = is_one_number(of_y.scale) ? of_y.known(of_y.scale, to.element) : nullptr;
    if (input && weights && output && !input->is_per_axis()) {
      Attributes all = attributes;
      for (const Attribute& attribute :
           {Attribute{attr::input, input}, {attr::weights, weights}, {attr::output, output}, {attr::to, to.element}}) {
        all.set(attribute);
      }
      return emit(op, {x, w, bias}, all);
    }
    const Term total = add_optional(sums(of_x.zero_point, of_w.zero_point), bias);
    const Term scaled = cast(total, kFloat32) * (for_rows(of_x.scale) * of_w.scale / for_rows(of_y.scale));
    const Term rounded = emit(ops::Round, {scaled});
    const Term shifted = of_y.zero_point ? rounded + cast(for_rows(of_y.zero_point), kFloat32) : rounded;
    return Scaling{shifted.scalar(1), {}}.quantize(shifted, to);
  }

 private:
  /// Stored bytes less a zero point that comes from the run, as int16.
  static Term centered(const Term& stored, const Term& zero_point) {
    if (size_of(stored.type()) != 1) fail(ErrorCode::kUnsupported, "its operands must be int8 or uint8");
    const Term reals = zero_point ? cast(stored, kFloat32) - cast(zero_point, kFloat32) : cast(stored, kFloat32);
    return emit(ops::Cast, {reals}, {{attr::to, kInt16}, {attr::exact, true}});
  }
};

Term convert_mat_mul_integer(SourceNode& node) {
  return IntegerLayer::of_matrices(node.input(), node.input(1)).sums(node.optional(2), node.optional(3));
}

Term convert_linear_mat_mul(SourceNode& node) {
  return IntegerLayer::of_matrices(node.input(), node.input(3)).requantized(node, {});
}

Term convert_mat_mul_to_float(SourceNode& node) {
  return IntegerLayer::of_matrices(node.input(), node.input(1))
      .reals({node.input(2), node.optional(4)}, {node.input(3), node.optional(5), -1}, node.optional(6));
}

Term convert_dynamic_mat_mul(SourceNode& node) {
  const std::vector<Term> a =
      emit_outputs(ops::DynamicQuantize, {node.input()}, 3, {{attr::rule, DynamicRule::kUnsigned}});
  return IntegerLayer::of_matrices(a[0], node.input(1)).reals({a[1], a[2]}, Scaling::at(node, 2, -1), node.optional(4));
}

Term convert_conv(SourceNode& node) {
  const bool gives_sums = node.is("ConvInteger");
  const bool is_last = !gives_sums && node.flag("channels_last");
  const Term& weights = node.input(gives_sums ? 1 : 3);
  const int rank = convolution_rank(node, weights);
  const IntegerLayer product{ops::QuantizedConv, is_last ? node.input() : channels_last(node.input(), rank),
                             channels_last(weights, rank), convolution_attributes(node, weights)};
  // Checked first as the file has them, so that a fault is reported under the weights' name.
  (gives_sums ? Scaling{{}, node.optional(3), 0} : Scaling::at(node, 4, 0)).known(weights, weights.type());
  const Term y =
      gives_sums ? product.sums(node.optional(2), node.optional(3)) : product.requantized(node, node.optional(8));
  return is_last ? y : channels_first(y, rank);
}

constexpr Converter kConverters[] = {
    {"ConvInteger", convert_conv},
    {"MatMulInteger", convert_mat_mul_integer},
    {"QLinearConv", convert_conv},
    {"QLinearMatMul", convert_linear_mat_mul},
    {"com.microsoft.DynamicQuantizeMatMul", convert_dynamic_mat_mul},
    {"com.microsoft.MatMulIntegerToFloat", convert_mat_mul_to_float},
    {"com.microsoft.QLinearConv", convert_conv},
};

}  // namespace

std::span<const Converter> quantized_layer_converters() { return kConverters; }

}  // namespace lanewise::onnx
