// Conv and ConvTranspose, channels-last, over any number of spatial axes.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/interrupt.h"
#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/window.h"

namespace lanewise {
namespace {

Window window_of(const OpCall& call, bool transposed) {
  const Shape& weights = call.input(1).shape;
  return (transposed ? resolve_transposed_window : resolve_window)(call.attributes(), call.input(0).shape,
                                                                   weights.slice(1, weights.rank() - 1));
}

void sketch_convolution(const Sketch& sketch, ElementType type) {
  expect_type(sketch, {0, 1, 2}, type);
  const std::optional<Shape>& weights = sketch.input(1).shape;
  if (try_sketch_by_infer(sketch) || !weights) return;
  expect_min_rank(*weights, 3, "the weight tensor");
  sketch.output().shape = Shape::filled(weights->rank(), kUnknownDim);
  sketch.output().shape->back() = (*weights)[0];
}

void infer_convolution(const OpCall& call, bool transposed) {
  const Shape& input = call.input(0).shape;
  const Shape& weights = call.input(1).shape;
  expect_min_rank(weights, 3, "the weight tensor");
  expect_rank(input, weights.rank(), "the input");
  const int64_t groups = positive_attribute(call.attributes(), attr::groups);
  if (!dims_agree(input.back(), dim_product(weights.back(), groups))) {
    fail(ErrorCode::kShapeMismatch, "the input has ", input.back(), " channels, but the weights expect ",
         weights.back() * groups);
  }
  if (weights[0] != kUnknownDim && weights[0] % groups != 0) {
    fail(ErrorCode::kShapeMismatch, "its ", weights[0], " output channels cannot be split into ", groups, " groups");
  }
  expect_count(call.optional(2), weights[0], "the bias");
  Window window;
  window.output = Shape::filled(weights.rank() - 2, kUnknownDim);
  if (weights.is_static()) window = window_of(call, transposed);
  call.output().shape = windowed_shape(input[0], window, weights[0]);
}

using lanewise::dot;

double dot(const double* a, const double* b, size_t count) {
  count_steps(count);
  return std::inner_product(a, a + count, b, 0.0);
}

/// Adds one input pixel's products with one tap of the kernel to one output pixel.
template <class T>
class PixelProduct {
 public:
  explicit PixelProduct(const OpCall& call)
      : weights_(call.input(1).as<T>()),
        outputs_(static_cast<size_t>(call.input(1).shape[0])),
        depth_(static_cast<size_t>(call.input(1).shape.back())),
        filter_size_(call.input(1).count() / outputs_),
        group_outputs_(outputs_ / static_cast<size_t>(call.attributes()[attr::groups])) {}

  void add(const T* input, size_t tap, T* output) const {
    count_steps(outputs_);
    const T* weights = weights_ + tap * depth_;
    for (size_t first = 0; first < outputs_; first += group_outputs_, input += depth_) {
      for (size_t channel = first; channel < first + group_outputs_; ++channel) {
        const T* filter = weights + channel * filter_size_;
        output[channel] += depth_ == 1 ? *input * *filter : dot(input, filter, depth_);
      }
    }
  }

 private:
  const T* weights_;
  size_t outputs_;
  size_t depth_;
  size_t filter_size_;
  size_t group_outputs_;
};

template <class T>
void evaluate_convolution(const OpCall& call, bool transposed) {
  const Tensor& input = call.input(0);
  const Tensor& output = call.output();
  const auto in_channels = static_cast<size_t>(input.shape.back());
  const auto out_channels = static_cast<size_t>(output.shape.back());
  std::memset(output.data, 0, output.bytes());
  if (const Tensor* bias = call.optional(2)) {
    for (size_t i = 0, count = output.count(); i < count; i += out_channels) {
      std::memcpy(output.as<T>() + i, bias->data, out_channels * sizeof(T));
    }
  }
  if (input.count() == 0) return;

  const Window window = transposed ? reversed(window_of(call, true)) : window_of(call, false);
  const auto tapped_pixels = static_cast<size_t>(window.input.count());
  const PixelProduct<T> product(call);
  // Zero times a weight adds nothing, unless the weight is not finite.
  const std::span weights(call.input(1).as<const T>(), call.input(1).count());
  const bool padding_counts = !transposed && !std::ranges::all_of(weights, [](T x) { return std::isfinite(x); });
  const std::vector<T> zeros(padding_counts ? in_channels : 0);
  std::vector<WindowTap> taps;
  Shape position = Shape::filled(window.output.rank(), 0);
  size_t pixel = 0;
  for (size_t image = 0; image < static_cast<size_t>(input.shape[0]); ++image) {
    do {
      list_taps(window, position, taps);
      for (const WindowTap& tap : taps) {
        const size_t tapped = image * tapped_pixels + tap.input;
        product.add(input.as<T>() + (transposed ? pixel : tapped) * in_channels, tap.kernel,
                    output.as<T>() + (transposed ? tapped : pixel) * out_channels);
      }
      for (size_t tap = 0, next = 0; padding_counts && std::cmp_less(tap, window.kernel.count()); ++tap) {
        if (next < taps.size() && taps[next].kernel == tap) {
          ++next;
        } else {
          product.add(zeros.data(), tap, output.as<T>() + pixel * out_channels);
        }
      }
      ++pixel;
    } while (next_index(position, window.output));
  }
}

/// Every pixel of `walked` meets every weight once.
double count_operations(const Tensor& walked, const Tensor& weights) {
  return 2.0 * static_cast<double>(walked.shape.count(0, walked.rank() - 1)) * static_cast<double>(weights.count());
}

template <class T, bool Transposed>
constexpr OpDef convolution_op(OpRef op) {
  constexpr ElementType kType = std::is_same_v<T, float> ? ElementType::kFloat32 : ElementType::kFloat64;
  return {.type = op,
          .min_inputs = 2,
          .max_inputs = 3,
          .sketch = [](const Sketch& sketch) { sketch_convolution(sketch, kType); },
          .infer = [](const OpCall& call) { infer_convolution(call, Transposed); },
          .evaluate = [](const OpCall& call) { evaluate_convolution<T>(call, Transposed); },
          .operations =
              [](const OpCall& call) {
                return count_operations(Transposed ? call.input(0) : call.output(), call.input(1));
              }};
}

constexpr OpDef kOps[] = {convolution_op<float, false>(ops::Conv), convolution_op<float, true>(ops::ConvTranspose)};
constexpr OpDef kFloat64Ops[] = {convolution_op<double, false>(ops::Float64Conv),
                                 convolution_op<double, true>(ops::Float64ConvTranspose)};

}  // namespace

std::span<const OpDef> conv_ops() { return kOps; }
std::span<const OpDef> float64_conv_ops() { return kFloat64Ops; }

}  // namespace lanewise
