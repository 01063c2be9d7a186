// The integer operators that work along axes: sums, means, ArgMax and softmax.

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/simd/int8/compilers.h"
#include "backends/simd/int8/stored_bytes.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "kernels/int8/pooling.h"
#include "ops/quantized/ops.h"
#include "ops/quantized/pooling.h"
#include "ops/standard/reduce.h"

namespace lanewise::simd_int8 {
namespace {

/// Up to here a sum of bytes fits int32.
constexpr int64_t kMaxSummed = int64_t{1} << 23;
/// Channels are summed, and probabilities quantized, this many at a time.
constexpr size_t kSumChannels = 64;
constexpr size_t kSoftmaxElements = 2048;

bool is_along_last_axis(const KernelRequest& request) {
  const int64_t axis = request.attributes()[attr::line_axis];
  return axis == -1 || (axis >= 0 && axis == request.input(0).rank() - 1);
}

/// Whether the axes that a reduction names are known to be neighbours.
bool reduces_neighbours(const KernelRequest& request) {
  const Value* axes = request.optional(1);
  if (!axes) return true;
  const int rank = request.input(0).rank();
  if (!axes->constant || rank < 0) return false;
  uint32_t named = 0;
  for (const int64_t axis : axes->constant->load().to_ints()) {
    if (axis < -rank || axis >= rank) return false;
    named |= 1U << resolve_axis(axis, rank);
  }
  return named == 0 || std::has_single_bit((named >> std::countr_zero(named)) + 1);
}

Task plan_reduction(const OpCall& call, int threads) {
  const Shape& shape = call.input(0).shape;
  const Shape kept = resolve_reduction(call).kept;
  const int64_t summed = shape.count() / kept.count();
  if (summed == 0 || summed > kMaxSummed) return reference_task();
  int inner_axis = shape.rank();
  while (inner_axis > 0 && kept[inner_axis - 1] == shape[inner_axis - 1]) --inner_axis;
  const auto count = static_cast<size_t>(summed);
  const auto inner = static_cast<size_t>(shape.count(inner_axis, shape.rank()));
  const size_t pieces = ceil_div(inner, kSumChannels);
  const uint8_t flip = unsigned_flip(call.input(0).type);
  const auto parameters = ReductionParameters::of(call.attributes(), summed, call.node.is(ops::QuantizedMean));
  const double cost = static_cast<double>(std::min(inner, kSumChannels)) * (static_cast<double>(count) + 30);
  const WorkSplit split = WorkSplit::of(call.output().count() / inner * pieces, cost, threads);
  const auto reduce = [=](const uint8_t* input, uint8_t* output, size_t item) {
    const size_t channel = item % pieces * kSumChannels;
    const size_t channels = std::min(kSumChannels, inner - channel);
    input += item / pieces * count * inner + channel;
    output += item / pieces * inner + channel;
    int32_t sums[kSumChannels];
    if (inner == 1) {
      sums[0] = int8::sum_bytes(input, count, flip);
    } else {
      int8::sum_window({.first = input, .columns = count, .column_step = inner, .channels = channels, .flip = flip},
                       sums);
    }
    for (size_t c = 0; c < channels; ++c) output[c] = static_cast<uint8_t>(parameters.apply(sums[c] - summed * flip));
  };
  return {.name = "reduce_i8", .run = [=](const RunContext& context) {
            split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo&) {
              for (size_t item = begin; item < end; ++item) {
                reduce(context.call.input(0).as<uint8_t>(), context.call.output().as<uint8_t>(), item);
              }
            });
          }};
}

Task plan_argmax(const OpCall& call, int threads) {
  const Shape& shape = call.input(0).shape;
  const int axis = resolve_axis(call.attributes()[attr::axis], shape.rank());
  const auto length = static_cast<size_t>(shape[axis]);
  const auto inner = static_cast<size_t>(shape.count(axis + 1, shape.rank()));
  const uint8_t flip = unsigned_flip(call.input(0).type) ^ (call.node.is(ops::ArgMax) ? 0 : UINT8_MAX);
  const WorkSplit split = WorkSplit::of(call.output().count(), static_cast<double>(length) / 3 + 20, threads);
  return {.name = "argmax_i8", .run = [=](const RunContext& context) {
            split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo&) {
              const auto* input = context.call.input(0).as<uint8_t>();
              auto* positions = context.call.output().as<int64_t>();
              if (inner == 1)
                return int8::argmax_rows(input + begin * length, end - begin, length, flip, positions + begin);
              for (size_t at = begin, count = 0; at < end; at += count) {
                count = std::min({size_t{16}, inner - at % inner, end - at});
                int8::argmax_columns(input + at / inner * length * inner + at % inner, length, inner, count, flip,
                                     positions + at);
              }
            });
          }};
}

class Softmax final : public Kernel {
 public:
  Softmax(const KernelRequest& request, const QuantizedOutput& output, float scale)
      : flip_(unsigned_flip(request.input(0).type)),
        rule_{.scale = output.affine.scale, .output = byte_output(output)} {
    for (size_t distance = 0; distance < exponentials_.size(); ++distance) {
      exponentials_[distance] = std::exp(-static_cast<float>(distance) * scale);
    }
    if (output.rounding != Rounding::kFixedPoint) return;
    // TFLite's output spans its whole type, whatever its quantization says.
    rule_.scale = UINT8_MAX + 1;
    rule_.multiplies = rule_.ties_away = true;
    rule_.output.range.zero_point = rule_.output.range.min;
  }

  Task plan(const OpCall& call, int threads) const override {
    const auto length = static_cast<size_t>(call.input(0).shape.back());
    const size_t rows_each = ceil_div(kSoftmaxElements, length);
    const int64_t thread_bytes = round_up<int64_t>(static_cast<int64_t>(rows_each * length) * 4, Buffer::kAlignment);
    const WorkSplit split =
        WorkSplit::of(call.output().count() / length, 10 * static_cast<double>(length) + 20, threads);
    const auto run = [=, this](const RunContext& context) {
      split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
        auto* probabilities = reinterpret_cast<float*>(context.scratch + thread.index * thread_bytes);
        for (size_t row = begin; row < end; row += rows_each) {
          const size_t rows = std::min(rows_each, end - row);
          int8::softmax_rows(context.call.input(0).as<uint8_t>() + row * length, rows, length, flip_,
                             exponentials_.data(), probabilities);
          int8::quantize(rule_, probabilities, rows * length, context.call.output().as<uint8_t>() + row * length);
        }
      });
    };
    return {.name = "softmax_i8", .run = run, .scratch_bytes = thread_bytes * split.threads, .may_overwrite = 1};
  }

 private:
  uint8_t flip_;
  int8::QuantizeRule rule_;
  std::array<float, UINT8_MAX + 1> exponentials_{};
};

}  // namespace

KernelPtr compile_reduction(const KernelRequest& request) {
  return is_byte(request.output().type) && reduces_neighbours(request) ? kernel_of(plan_reduction) : nullptr;
}

KernelPtr compile_argmax(const KernelRequest& request) {
  return request.attributes()[attr::select_last_index] ? nullptr : kernel_of(plan_argmax);
}

KernelPtr compile_softmax(const KernelRequest& request) {
  const QuantizedOutput output = QuantizedOutput::of(request.attributes());
  const auto scale =
      static_cast<float>(request.attributes()[attr::beta] * Affine::of(request.attributes(), attr::input).scale);
  // TFLite's own exponential and reciprocal are left to the reference kernel.
  const bool needs_fixed_point = request.settings.exact_rounding && output.rounding == Rounding::kFixedPoint;
  if (!is_byte(output.type) || !is_along_last_axis(request) || needs_fixed_point || !(scale > 0)) return nullptr;
  return std::make_unique<Softmax>(request, output, scale);
}

}  // namespace lanewise::simd_int8
