#include <algorithm>

#include "base/interrupt.h"
#include "ops/quantized/ops.h"
#include "ops/quantized/parameters.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "ops/window.h"
#include "quant/per_axis_iterator.h"

// The reference QuantizedConv, QuantizedConvTranspose and QuantizedMatMul.

namespace lanewise {
namespace {

constexpr size_t kBias = 2;
constexpr size_t kScales = 3;
constexpr size_t kZeroPoints = 4;

void sketch_product(const Sketch& sketch) {
  require_stored_type(sketch.input(0).type, "input");
  require_stored_type(sketch.input(1).type, "weights' type");
  const ElementType type = QuantizedOutput::of(sketch.attributes()).type;
  const bool gives_reals = type == ElementType::kFloat32;
  if (const Value* bias = sketch.optional(kBias)) {
    if (bias->type != ElementType::kInt32 && bias->type != (gives_reals ? type : ElementType::kInt64)) {
      fail(ErrorCode::kUnsupported, "a ", bias->type, " bias cannot be added to a ", type, " result");
    }
  }
  if (sketch.optional(kScales) && (!gives_reals || sketch.input(kScales).type != type)) {
    fail(ErrorCode::kUnsupported, "scales that come from the run need float32 for them and for the result");
  }
  if (sketch.optional(kZeroPoints) && sketch.input(kZeroPoints).type != sketch.input(0).type) {
    fail(ErrorCode::kModelInvalid, "its zero point is ", sketch.input(kZeroPoints).type, ", but its input is ",
         sketch.input(0).type);
  }
  sketch_like_twin(sketch, 2, 2);
  sketch.output().type = type;
}

/// The output as rows of channels, and how many of those rows' sources can have a scale of their own.
struct LayerLayout {
  int64_t channels = 1;
  int64_t sources = 1;

  static LayerLayout of(const OpCall& call) {
    const Shape& x = call.input(0).shape;
    const Shape& w = call.input(1).shape;
    if (!call.node.is(ops::QuantizedMatMul)) return {w[0], x[0]};
    return {w.rank() == 1 ? 1 : w[w.rank() - (call.attributes()[attr::transpose_b] ? 2 : 1)], x.count(0, x.rank() - 1)};
  }
};

OpCall twin_call(const OpCall& call) { return {call.node, call.inputs.first(2), call.outputs}; }

void infer_product(const OpCall& call) {
  float_definition(call.node).infer(twin_call(call));
  const LayerLayout layout = LayerLayout::of(call);
  const Quantization& weights = *call.attributes()[attr::weights];
  if (weights.is_per_axis() && static_cast<int64_t>(weights.scales.size()) != layout.channels) {
    fail(ErrorCode::kShapeMismatch, "its weights have ", weights.scales.size(), " scales for ", layout.channels,
         " channels");
  }
  expect_count(call.optional(kBias), layout.channels, "the bias");
  for (const Tensor* numbers : {call.optional(kScales), call.optional(kZeroPoints)}) {
    if (numbers && numbers->count() != 1 && numbers->shape.count() != layout.sources) {
      fail(ErrorCode::kShapeMismatch, "its input's scales or zero points have dims ", numbers->shape,
           ", but there must be 1 or ", layout.sources);
    }
  }
}

double count_operations(const OpCall& call) { return float_definition(call.node).operations(twin_call(call)); }

/// A tensor's values less their zero points, as int32.
Tensor centered(const Tensor& tensor, const Quantization& quantization) {
  Tensor result = Tensor::allocate(ElementType::kInt32, tensor.shape);
  Decoder decoder(tensor, quantization);
  for (int32_t& value : std::span(result.as<int32_t>(), result.count())) {
    value = static_cast<int32_t>(decoder.centered());
    ++decoder;
  }
  return result;
}

/// The operands of one call, and the way from a sum of their products to an output element.
class LayerSums {
 public:
  LayerSums(const OpCall& call, int weights_axis)
      : layout_(LayerLayout::of(call)),
        parameters_(LayerParameters::of(call.attributes(), layout_.channels)),
        bias_(call.optional(kBias)),
        scales_(call.optional(kScales)),
        has_wide_sums_(size_of(call.input(0).type) > 1 && (!bias_ || bias_->type == ElementType::kInt64)),
        output_(call.output()) {
    Tensor sources = call.input(0);
    sources.shape = {layout_.sources, sources.shape.count() / layout_.sources};
    Quantization input{{1}, {parameters_.input_zero_point}};
    if (const Tensor* zero_points = call.optional(kZeroPoints)) {
      const std::vector<int64_t> values = zero_points->to_ints();
      input = {std::vector<float>(values.size(), 1), {values.begin(), values.end()}};
    }
    x_ = centered(sources, input);
    Quantization weights = *call.attributes()[attr::weights];
    weights.axis = weights_axis;
    w_ = centered(call.input(1), weights);
  }

  const int32_t* x() const { return x_.as<int32_t>(); }
  const int32_t* w() const { return w_.as<int32_t>(); }
  size_t channels() const { return static_cast<size_t>(layout_.channels); }

  /// Writes one row of the output. `source` is the image or the row of the input that it comes from.
  void store(size_t row, size_t source, std::span<const int64_t> sums) const {
    for (size_t channel = 0; channel < sums.size(); ++channel) {
      const size_t index = row * sums.size() + channel;
      if (output_.type == ElementType::kFloat32) {
        output_.as<float>()[index] = real_result(sums[channel], source, channel);
      } else {
        output_.set_int(index, stored_result(sums[channel], channel));
      }
    }
  }

 private:
  float real_result(int64_t sum, size_t source, size_t channel) const {
    const float run_scale = scales_ ? scales_->as<float>()[scales_->count() == 1 ? 0 : source] : 1;
    const bool has_real_bias = bias_ && bias_->type == ElementType::kFloat32;
    // It wraps, as the int32 Add that it stands for does.
    if (bias_ && !has_real_bias) sum = static_cast<int32_t>(sum + bias_->int_at(channel));
    float real = static_cast<float>(sum) * (run_scale * parameters_.scales[channel]);
    if (has_real_bias) real += bias_->as<float>()[channel];
    return std::min(std::max(real, parameters_.real_min), parameters_.real_max);
  }

  int64_t stored_result(int64_t sum, size_t channel) const {
    // Sums wrap, so that an absurd bias is no overflow.
    if (bias_) sum = static_cast<int64_t>(static_cast<uint64_t>(sum) + static_cast<uint64_t>(bias_->int_at(channel)));
    const QuantizedOutput& output = parameters_.output;
    if (output.type == ElementType::kInt32) return sum;
    if (output.rounding == Rounding::kNearestEven) {
      return output.store(round_to_integer(static_cast<float>(sum) * parameters_.scales[channel], output.rounding));
    }
    return has_wide_sums_ ? output.store(multiply_wide(sum, parameters_.multipliers[channel]))
                          : parameters_.requantize(static_cast<int32_t>(sum), channel);
  }

  LayerLayout layout_;
  LayerParameters parameters_;
  const Tensor* bias_;
  const Tensor* scales_;
  bool has_wide_sums_;
  Tensor output_;
  Tensor x_;
  Tensor w_;
};

int64_t dot(const int32_t* a, const int32_t* b, size_t b_stride, size_t length) {
  int64_t sum = 0;
  for (size_t i = 0; i < length; ++i) sum += int64_t{a[i]} * b[i * b_stride];
  return sum;
}

/// The pixel within one image that an output position reads at a kernel position, or -1 for none.
int64_t source_pixel(const Window& window, bool transposed, const Shape& position, const Shape& tap) {
  int64_t pixel = 0;
  for (int axis = 0; axis < position.rank(); ++axis) {
    const int64_t reach = tap[axis] * window.dilations[axis] - window.pads_begin[axis];
    const int64_t stride = window.strides[axis];
    if (transposed && (position[axis] - reach) % stride != 0) return -1;
    const int64_t at = transposed ? (position[axis] - reach) / stride : position[axis] * stride + reach;
    if (at < 0 || at >= window.input[axis]) return -1;
    pixel = pixel * window.input[axis] + at;
  }
  return pixel;
}

void convolve(const OpCall& call) {
  const Shape& x = call.input(0).shape;
  const Shape& w = call.input(1).shape;
  const bool transposed = call.node.is(ops::QuantizedConvTranspose);
  const Shape kernel = w.slice(1, w.rank() - 1);
  const Window window = (transposed ? resolve_transposed_window : resolve_window)(call.attributes(), x, kernel);
  const LayerSums product(call, 0);
  const auto depth = static_cast<size_t>(w.back());
  const auto filter_size = static_cast<size_t>(w.count(1, w.rank()));
  const size_t group_size = product.channels() / static_cast<size_t>(call.attributes()[attr::groups]);
  std::vector<int64_t> sums(product.channels());
  size_t row = 0;
  for (int64_t image = 0; image < x[0]; ++image) {
    const int32_t* pixels = product.x() + image * x.count(1, x.rank());
    Shape position = Shape::filled(kernel.rank(), 0);
    do {
      std::fill(sums.begin(), sums.end(), 0);
      Shape tap = Shape::filled(kernel.rank(), 0);
      for (size_t offset = 0; offset < filter_size; offset += depth, next_index(tap, kernel)) {
        const int64_t pixel = source_pixel(window, transposed, position, tap);
        count_steps(pixel < 0 ? 1 : sums.size() * depth);
        if (pixel < 0) continue;
        for (size_t channel = 0; channel < sums.size(); ++channel) {
          const int32_t* group = pixels + pixel * x.back() + channel / group_size * depth;
          sums[channel] += dot(group, product.w() + channel * filter_size + offset, 1, depth);
        }
      }
      product.store(row++, image, sums);
    } while (next_index(position, window.output));
  }
}

void multiply_matrices(const OpCall& call) {
  const Shape& a = call.input(0).shape;
  const Shape& b = call.input(1).shape;
  const bool transposed = call.attributes()[attr::transpose_b] || b.rank() == 1;
  const LayerSums product(call, transposed ? -2 : -1);
  const auto depth = static_cast<size_t>(a.back());
  const size_t columns = product.channels();

  // Each row of the output is a position among these, and pairs one row of `a` with one matrix of `b`.
  const Shape a_rows = a.slice(0, a.rank() - 1);
  Shape b_matrices = b.slice(0, std::max(b.rank() - 2, 0));
  b_matrices.push_back(1);
  const Shape rows = broadcast(a_rows, b_matrices);
  const Shape a_strides = broadcast_strides(a_rows, rows);
  const Shape b_strides = broadcast_strides(b_matrices, rows);
  std::vector<int64_t> sums(columns);
  Shape position = Shape::filled(rows.rank(), 0);
  size_t row = 0;
  do {
    size_t source = 0;
    size_t matrix = 0;
    for (int axis = 0; axis < rows.rank(); ++axis) {
      source += position[axis] * a_strides[axis];
      matrix += position[axis] * b_strides[axis];
    }
    count_steps(columns * depth);
    for (size_t column = 0; column < columns; ++column) {
      const int32_t* weights = product.w() + matrix * depth * columns + (transposed ? column * depth : column);
      sums[column] = dot(product.x() + source * depth, weights, transposed ? 1 : columns, depth);
    }
    product.store(row++, source, sums);
  } while (next_index(position, rows));
}

constexpr OpDef kOps[] = {
    {ops::QuantizedConv, 2, 5, 1, sketch_product, infer_product, convolve, 0, count_operations},
    {ops::QuantizedConvTranspose, 2, 5, 1, sketch_product, infer_product, convolve, 0, count_operations},
    {ops::QuantizedMatMul, 2, 5, 1, sketch_product, infer_product, multiply_matrices, 0, count_operations},
};

}  // namespace

std::span<const OpDef> quantized_layer_ops() { return kOps; }

}  // namespace lanewise
