// The integer operators that take one element at a time, and DynamicQuantize.

#include <algorithm>

#include "backends/simd/int8/compilers.h"
#include "backends/simd/int8/stored_bytes.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "kernels/copy.h"
#include "ops/quantized/ops.h"
#include "quant/dynamic_range.h"

namespace lanewise::simd_int8 {
namespace {

/// Threads share no cache line of an output.
constexpr size_t kLine = 64;

using Conversion = std::function<void(const OpCall&, size_t first, size_t count)>;

KernelPtr elementwise_kernel(std::string_view name, double element_cost, uint32_t may_overwrite, Conversion convert) {
  return kernel_of([=, convert = std::move(convert)](const OpCall& call, int threads) {
    const WorkSplit split = WorkSplit::of(call.output().count(), element_cost, threads, kLine);
    const auto run = [split, &convert](const RunContext& context) {
      split.run(context.threads,
                [&](size_t begin, size_t end, const ThreadInfo&) { convert(context.call, begin, end - begin); });
    };
    return Task{.name = name, .run = run, .may_overwrite = may_overwrite};
  });
}

/// Short rows would leave most of each vector idle. Where one operand is the same row each time, as a value for each
/// channel is, sixteen copies of it make one long row.
void combine_rows(const int8::BinaryRule& rule, size_t rows, size_t columns, std::array<int8::OperandRows, 2> operands,
                  uint8_t* output) {
  constexpr size_t kCopies = 16;
  constexpr size_t kShortRow = 64;
  const size_t fixed = operands[0].stride == 0 ? 0 : 1;
  int8::OperandRows& other = operands[1 - fixed];
  if (columns < kShortRow && rows >= 2 * kCopies && operands[fixed].stride == 0 && other.stride == columns &&
      !operands[0].repeats && !operands[1].repeats) {
    uint8_t copies[kCopies * kShortRow];
    for (size_t i = 0; i < kCopies; ++i) kernels::copy_bytes(operands[fixed].data, copies + i * columns, columns);
    std::array<int8::OperandRows, 2> joined;
    joined[fixed] = {copies};
    joined[1 - fixed] = {other.data, kCopies * columns};
    int8::combine(rule, rows / kCopies, kCopies * columns, joined[0], joined[1], output, kCopies * columns);
    const size_t done = rows / kCopies * kCopies * columns;
    other.data += done;
    output += done;
    rows %= kCopies;
  }
  int8::combine(rule, rows, columns, operands[0], operands[1], output, columns);
}

/// A broadcast with neighbouring axes merged wherever both operands allow it. It has at least two axes.
struct Broadcast {
  Shape dims;
  Shape a_strides;
  Shape b_strides;

  static Broadcast of(const Shape& a, const Shape& b, const Shape& output) {
    const Shape a_strides = broadcast_strides(a, output);
    const Shape b_strides = broadcast_strides(b, output);
    Broadcast merged;
    for (int axis = 0; axis < output.rank(); ++axis) {
      const int64_t size = output[axis];
      if (size == 1) continue;
      if (merged.dims.rank() > 0 && merged.a_strides.back() == a_strides[axis] * size &&
          merged.b_strides.back() == b_strides[axis] * size) {
        merged.dims.back() *= size;
        merged.a_strides.back() = a_strides[axis];
        merged.b_strides.back() = b_strides[axis];
      } else {
        merged.insert(merged.dims.rank(), size, a_strides[axis], b_strides[axis]);
      }
    }
    while (merged.dims.rank() < 2) merged.insert(0, 1, 0, 0);
    return merged;
  }

  void insert(int axis, int64_t size, int64_t a_stride, int64_t b_stride) {
    dims.insert(axis, size);
    a_strides.insert(axis, a_stride);
    b_strides.insert(axis, b_stride);
  }

  int8::OperandRows rows_at(const Tensor& operand, const Shape& strides, size_t position) const {
    const uint8_t* data = operand.as<uint8_t>();
    for (int axis = dims.rank() - 1; axis >= 0; --axis) {
      data += position % static_cast<size_t>(dims[axis]) * static_cast<size_t>(strides[axis]);
      position /= static_cast<size_t>(dims[axis]);
    }
    return {data, static_cast<size_t>(strides[dims.rank() - 2]), strides.back() == 0};
  }

  /// Computes the outputs in [begin, end), in as many whole rows at a time as lie evenly.
  void apply(const int8::BinaryRule& rule, const OpCall& call, size_t begin, size_t end) const {
    const auto width = static_cast<size_t>(dims.back());
    const auto height = static_cast<size_t>(dims[dims.rank() - 2]);
    while (begin < end) {
      const size_t columns = std::min(width - begin % width, end - begin);
      const size_t rows = columns < width ? 1 : std::min(height - begin / width % height, (end - begin) / width);
      combine_rows(rule, rows, columns,
                   {rows_at(call.input(0), a_strides, begin), rows_at(call.input(1), b_strides, begin)},
                   call.output().as<uint8_t>() + begin);
      begin += rows * columns;
    }
  }
};

int8::QuantizeRule quantize_rule(const DynamicRange& range) {
  if (range.rule == DynamicRule::kUnsigned) return {.scale = range.scale, .output = {{range.zero_point}}};
  const uint8_t min = range.rule == DynamicRule::kSymmetric ? 1 : 0;
  return {.scale = range.inverse_scale,
          .multiplies = true,
          .offset = static_cast<float>(range.zero_point),
          .ties_away = true,
          .output = {{int8::kTopBit, min}, int8::kTopBit}};
}

/// Stores the quantization that `bounds` give group number `group`, and returns how to apply it.
int8::QuantizeRule choose_range(const OpCall& call, DynamicRule rule, size_t group, int8::RealBounds bounds) {
  const DynamicRange range = DynamicRange::of(rule, bounds.min, bounds.max);
  call.output(1).as<float>()[group] = range.scale;
  call.output(2).as<uint8_t>()[group] = static_cast<uint8_t>(range.zero_point);
  return quantize_rule(range);
}

Task quantize_each_group(const OpCall& call, DynamicRule rule, int threads) {
  const size_t length = call.input(0).count() / call.output(1).count();
  const WorkSplit split = WorkSplit::of(call.output(1).count(), 3.5 * static_cast<double>(length) + 100, threads);
  return {.name = "dynamic_quantize_i8", .run = [=](const RunContext& context) {
            split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo&) {
              for (size_t group = begin; group < end; ++group) {
                const float* reals = context.call.input(0).as<float>() + group * length;
                int8::quantize(choose_range(context.call, rule, group, int8::widen_bounds({}, reals, length)), reals,
                               length, context.call.output().as<uint8_t>() + group * length);
              }
            });
          }};
}

/// With one group, the threads first find the bounds together.
Task quantize_one_group(const OpCall& call, DynamicRule rule, int threads) {
  const WorkSplit split = WorkSplit::of(call.input(0).count(), 1.5, threads, kLine);
  const auto run = [=](const RunContext& context) {
    const float* reals = context.call.input(0).as<float>();
    const std::span found(reinterpret_cast<int8::RealBounds*>(context.scratch), split.threads);
    std::ranges::fill(found, int8::RealBounds{});
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      found[thread.index] = int8::widen_bounds(found[thread.index], reals + begin, end - begin);
    });
    int8::RealBounds bounds;
    for (const int8::RealBounds& part : found) {
      bounds = int8::widen_bounds(int8::widen_bounds(bounds, &part.min, 1), &part.max, 1);
    }
    const int8::QuantizeRule chosen = choose_range(context.call, rule, 0, bounds);
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo&) {
      int8::quantize(chosen, reals + begin, end - begin, context.call.output().as<uint8_t>() + begin);
    });
  };
  return {
      .name = "dynamic_quantize_i8", .run = run, .scratch_bytes = split.threads * int64_t{sizeof(int8::RealBounds)}};
}

}  // namespace

KernelPtr compile_binary(const KernelRequest& request) {
  const std::optional<int8::BinaryRule> rule =
      binary_rule(request.node.type, request.attributes(), request.input(0).type, request.input(1).type,
                  request.settings.exact_rounding);
  if (!rule) return nullptr;
  return kernel_of([rule = *rule](const OpCall& call, int threads) {
    const Broadcast layout = Broadcast::of(call.input(0).shape, call.input(1).shape, call.output().shape);
    const WorkSplit split = WorkSplit::of(call.output().count(), 3, threads, kLine);
    const auto run = [=](const RunContext& context) {
      split.run(context.threads,
                [&](size_t begin, size_t end, const ThreadInfo&) { layout.apply(rule, context.call, begin, end); });
    };
    const auto is_whole = [&](size_t input) { return call.input(input).count() == call.output().count() ? 1U : 0U; };
    return Task{.name = call.node.is(ops::QuantizedMul) ? "multiply_i8" : "add_i8",
                .run = run,
                .may_overwrite = is_whole(0) | is_whole(1) << 1};
  });
}

KernelPtr compile_lookup(const KernelRequest& request) {
  if (size_of(request.output().type) != 1) return nullptr;
  const auto table = int8::ByteTable::of(request.attributes()[attr::table].as<uint8_t>());
  return elementwise_kernel(table.is_flip ? "flip_i8" : "lookup_i8", table.is_flip ? 0.2 : 3, 1,
                            [table](const OpCall& call, size_t first, size_t count) {
                              table.apply(call.input(0).as<uint8_t>() + first, count,
                                          call.output().as<uint8_t>() + first);
                            });
}

KernelPtr compile_quantize(const KernelRequest& request) {
  const QuantizedOutput output = QuantizedOutput::of(request.attributes());
  if (!is_byte(output.type)) return nullptr;
  const int8::QuantizeRule rule{.scale = output.affine.scale,
                                .ties_away = output.rounding == Rounding::kFixedPoint,
                                .output = byte_output(output)};
  return elementwise_kernel("quantize_i8", 3, 0, [rule](const OpCall& call, size_t first, size_t count) {
    int8::quantize(rule, call.input(0).as<float>() + first, count, call.output().as<uint8_t>() + first);
  });
}

KernelPtr compile_dequantize(const KernelRequest& request) {
  const Affine affine = Affine::of(request.attributes(), attr::input);
  const int8::ByteInput input = byte_input(request.input(0).type, affine.zero_point);
  return elementwise_kernel("dequantize_i8", 1.5, 0, [=](const OpCall& call, size_t first, size_t count) {
    int8::dequantize(input, affine.scale, call.input(0).as<uint8_t>() + first, count,
                     call.output().as<float>() + first);
  });
}

KernelPtr compile_dynamic_quantize(const KernelRequest& request) {
  return kernel_of([rule = request.attributes()[attr::rule]](const OpCall& call, int threads) {
    return (call.output(1).count() == 1 ? quantize_one_group : quantize_each_group)(call, rule, threads);
  });
}

}  // namespace lanewise::simd_int8
