// Softmax and layer normalisation.

#include <algorithm>
#include <cmath>

#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/standard/arithmetic.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

void sketch_normalization(const Sketch& sketch) {
  expect_float(sketch);
  expect_type_of_first(sketch, {1, 2});
  sketch_like_input(sketch);
}

void infer_normalization(const OpCall& call) {
  const Shape& shape = call.input(0).shape;
  axis_of(call, shape, attr::line_axis);
  if (const Tensor* scale = call.optional(1)) expect_broadcasts_to(scale->shape, shape, "the scale");
  if (const Tensor* bias = call.optional(2)) expect_broadcasts_to(bias->shape, shape, "the bias");
  call.output().shape = shape;
}

void evaluate_softmax(const OpCall& call, bool logarithm) {
  const Tensor& input = call.input(0);
  const Lines lines(input.shape, axis_of(call, input.shape, attr::line_axis));
  const Scratch<double> scratch(lines.length);
  const std::span<double> values(scratch.data(), lines.length);
  for (size_t line = 0; line < lines.count(); ++line) {
    read_run(input, lines[line], values.data());
    const double largest = *std::max_element(values.begin(), values.end());
    double sum = 0;
    for (double& value : values) {
      const double weight = std::exp(value - largest);
      sum += weight;
      value = logarithm ? value - largest : weight;
    }
    const double log_sum = std::log(sum);
    for (double& value : values) value = logarithm ? value - log_sum : value / sum;
    write_run(call.output(), lines[line], values.data());
  }
}

void evaluate_layer_norm(const OpCall& call) {
  const Tensor& input = call.input(0);
  const Tensor& output = call.output();
  const auto length = static_cast<size_t>(input.shape.count(axis_of(call, input.shape, attr::line_axis), input.rank()));
  const double epsilon = call.attributes()[attr::epsilon];
  const bool centres = !call.attributes()[attr::rms];
  const Scratch<double> scratch(length);
  const std::span<double> values(scratch.data(), length);
  for (size_t first = 0, count = input.count(); first < count; first += length) {
    read_run(input, run_of(first, length), values.data());
    double sum = 0;
    for (const double value : values) sum += value;
    const double mean = centres ? sum / static_cast<double>(length) : 0;
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    const double factor = 1 / std::sqrt(squares / static_cast<double>(length) + epsilon);
    for (double& value : values) value = (value - mean) * factor;
    write_run(output, run_of(first, length), values.data());
  }
  if (const Tensor* scale = call.optional(1)) combine(kMultiplication, output, *scale, output);
  if (const Tensor* bias = call.optional(2)) combine(kAddition, output, *bias, output);
}

constexpr OpDef kOps[] = {
    {.type = ops::Softmax,
     .sketch = sketch_normalization,
     .infer = infer_normalization,
     .evaluate = [](const OpCall& call) { evaluate_softmax(call, false); }},
    {.type = ops::LogSoftmax,
     .sketch = sketch_normalization,
     .infer = infer_normalization,
     .evaluate = [](const OpCall& call) { evaluate_softmax(call, true); }},
    {.type = ops::LayerNorm,
     .max_inputs = 3,
     .sketch = sketch_normalization,
     .infer = infer_normalization,
     .evaluate = evaluate_layer_norm},
};

}  // namespace

std::span<const OpDef> normalization_ops() { return kOps; }

}  // namespace lanewise
