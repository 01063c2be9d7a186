// Pools, channels-last, over any number of spatial axes.

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/window.h"

namespace lanewise {
namespace {

enum class Pool : uint8_t { kMax, kAverage, kNorm };

Window window_of(const OpCall& call) {
  return resolve_window(call.attributes(), call.input(0).shape, Shape(call.attributes()[attr::kernel]));
}

void sketch_pool(const Sketch& sketch) {
  expect_real(sketch);
  if (sketch.outputs.size() > 1) sketch.output(1).type = ElementType::kInt64;
  sketch_with_rank(sketch, std::ssize(sketch.attributes()[attr::kernel]) + 2);
}

void infer_pool(const OpCall& call) {
  const Window window = window_of(call);
  const Shape& input = call.input(0).shape;
  for (Tensor* output : call.outputs) output->shape = windowed_shape(input[0], window, input.back());
}

/// The maximum of a window that lies wholly in the padding.
double lowest_of(ElementType type) {
  if (is_float(type)) return -INFINITY;
  return is_unsigned(type) ? 0 : -std::ldexp(0.5, static_cast<int>(8 * size_of(type)));
}

void evaluate_pool(const OpCall& call, Pool pool) {
  const Tensor& input = call.input(0);
  const Window window = window_of(call);
  const auto channels = static_cast<size_t>(input.shape.back());
  const auto pixels = static_cast<size_t>(window.input.count());
  const double power = call.attributes()[attr::p];
  const bool counts_padding = call.attributes()[attr::count_include_pad];
  const Scratch<double> values(channels);
  const Scratch<double> results(channels);
  const Scratch<int64_t> winners(channels);
  std::vector<WindowTap> taps;
  Shape position = Shape::filled(window.output.rank(), 0);
  for (size_t first = 0, image = 0, count = call.output().count(); first < count; first += channels) {
    list_taps(window, position, taps);
    std::fill_n(results.data(), channels, pool == Pool::kMax ? lowest_of(input.type) : 0);
    std::fill_n(winners.data(), channels, -1);
    for (const WindowTap& tap : taps) {
      const size_t source = (image * pixels + tap.input) * channels;
      read_run(input, run_of(source, channels), values.data());
      for (size_t c = 0; c < channels; ++c) {
        if (pool != Pool::kMax) {
          results[c] += pool == Pool::kAverage ? values[c] : std::pow(std::fabs(values[c]), power);
        } else if (values[c] > results[c] || winners[c] < 0) {
          // As in the formats' own reference kernels, a NaN never wins.
          results[c] = std::max(results[c], values[c]);
          winners[c] = static_cast<int64_t>(source) + static_cast<int64_t>(c);
        }
      }
    }
    if (pool != Pool::kMax) {
      const double divisor = counts_padding ? padded_tap_count(window, position) : static_cast<double>(taps.size());
      for (size_t c = 0; c < channels; ++c) {
        results[c] = pool == Pool::kAverage ? results[c] / std::max(divisor, 1.0) : std::pow(results[c], 1 / power);
      }
    }
    write_run(call.output(), run_of(first, channels), results.data());
    if (call.outputs.size() > 1) write_run(call.output(1), run_of(first, channels), winners.data());
    if (!next_index(position, window.output)) ++image;
  }
}

double count_operations(const OpCall& call) {
  auto operations = static_cast<double>(call.output().count());
  for (const int64_t size : call.attributes()[attr::kernel]) operations *= static_cast<double>(size);
  return operations;
}

template <Pool Kind>
constexpr OpDef pool_op(OpRef op) {
  return {.type = op,
          .max_outputs = Kind == Pool::kMax ? 2 : 1,
          .sketch = sketch_pool,
          .infer = infer_pool,
          .evaluate = [](const OpCall& call) { evaluate_pool(call, Kind); },
          .operations = count_operations};
}

constexpr OpDef kOps[] = {
    pool_op<Pool::kMax>(ops::MaxPool),
    pool_op<Pool::kAverage>(ops::AveragePool),
    pool_op<Pool::kNorm>(ops::LpPool),
};

}  // namespace

std::span<const OpDef> pool_ops() { return kOps; }

}  // namespace lanewise
