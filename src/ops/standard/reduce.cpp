// Reductions, and the running sums and products along one axis.

#include "ops/standard/reduce.h"

#include <algorithm>
#include <cmath>

#include "ops/shape_rules.h"
#include "ops/standard/arithmetic.h"
#include "ops/standard/ops.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

bool keeps_dims(const Attributes& attributes) { return attributes[attr::keepdims] != 0; }

void sketch_reduction(const Sketch& sketch) {
  expect_real(sketch);
  const int rank = sketch.input(0).rank();
  if (keeps_dims(sketch.attributes())) return sketch_with_rank(sketch, rank);
  // Of several unknown axes, two may be the same.
  sketch_with_rank(sketch, sketched_count(sketch, 1) == 1 ? rank - 1 : -1);
}

void infer_reduction(const OpCall& call) { call.output().shape = resolve_reduction(call).output; }

/// What a reduction of no elements gives.
int64_t integer_identity(const Arithmetic& function, ElementType type) {
  if (&function == &kAddition) return 0;
  if (&function == &kMultiplication) return 1;
  const size_t unused_bits = 64 - 8 * size_of(type) + (is_unsigned(type) ? 0 : 1);
  const auto highest = static_cast<int64_t>(UINT64_MAX >> unused_bits);
  if (&function == &kMinimum) return highest;
  return is_unsigned(type) ? 0 : ~highest;
}

double real_identity(const Arithmetic& function) {
  if (&function == &kMinimum) return INFINITY;
  if (&function == &kMaximum) return -INFINITY;
  return &function == &kAddition ? 0 : 1;
}

template <class Wide, class Function>
void reduce_as(const OpCall& call, const Function& function, Wide identity, bool averages) {
  const Tensor& input = call.input(0);
  const size_t count = call.output().count();
  const Scratch<Wide> totals(count);
  std::fill_n(totals.data(), count, identity);
  for_each_run(input.shape, {input.shape.strides(), broadcast_strides(resolve_reduction(call).kept, input.shape)},
               [&](const ElementRun* runs) {
                 Wide values[kRunLength];
                 read_run(input, runs[0], values);
                 Wide* total = &totals[runs[1].first];
                 for (size_t i = 0; i < runs[0].count; ++i, total += runs[1].step) *total = function(*total, values[i]);
               });
  const size_t terms = input.count() / count;
  if (averages && (terms > 0 || is_float(input.type))) {
    for (size_t i = 0; i < count; ++i) totals[i] /= static_cast<Wide>(terms);
  }
  write_run(call.output(), run_of(0, count), totals.data());
}

[[gnu::noinline]] void evaluate_reduction(const OpCall& call, const Arithmetic& function, bool averages) {
  const ElementType type = call.input(0).type;
  if (is_float(type)) return reduce_as<double>(call, function.real, real_identity(function), averages);
  reduce_as<int64_t>(
      call, [&](int64_t a, int64_t b) { return function.on_integers(type, a, b); }, integer_identity(function, type),
      averages);
}

double count_inputs(const OpCall& call) { return static_cast<double>(call.input(0).count()); }

template <const Arithmetic& Function, bool Averages = false>
constexpr OpDef reduction(OpRef op) {
  return {.type = op,
          .max_inputs = 2,
          .sketch = sketch_reduction,
          .infer = infer_reduction,
          .evaluate = [](const OpCall& call) { evaluate_reduction(call, Function, Averages); },
          .value_inputs = 0b10,
          .operations = count_inputs};
}

void sketch_arg_extreme(const Sketch& sketch) {
  expect_real(sketch);
  sketch.output().type = ElementType::kInt64;
  sketch_by_infer(sketch);
}

void infer_arg_extreme(const OpCall& call) {
  Shape shape = call.input(0).shape;
  const int axis = axis_of(call, shape, attr::axis);
  if (shape[axis] == 0) fail(ErrorCode::kShapeMismatch, "axis ", axis, " of dims ", shape, " has no element to choose");
  shape[axis] = 1;
  if (!keeps_dims(call.attributes())) shape.erase(axis);
  call.output().shape = shape;
}

void evaluate_arg_extreme(const OpCall& call, bool largest) {
  const Tensor& input = call.input(0);
  const Lines lines(input.shape, axis_of(call, input.shape, attr::axis));
  const bool last = call.attributes()[attr::select_last_index];
  const Scratch<int64_t> keys(lines.length);
  for (size_t line = 0; line < lines.count(); ++line) {
    read_sort_keys(input, lines[line], keys.data());
    size_t best = 0;
    for (size_t i = 1; i < lines.length; ++i) {
      if (keys[i] == keys[best] ? last : (keys[i] > keys[best]) == largest) best = i;
    }
    call.output().as<int64_t>()[line] = static_cast<int64_t>(best);
  }
}

template <bool Largest>
constexpr OpDef arg_extreme(OpRef op) {
  return {.type = op,
          .sketch = sketch_arg_extreme,
          .infer = infer_arg_extreme,
          .evaluate = [](const OpCall& call) { evaluate_arg_extreme(call, Largest); },
          .operations = count_inputs};
}

void sketch_scan(const Sketch& sketch) {
  expect_real(sketch);
  sketch_like_input(sketch);
}

template <class Wide>
void scan_as(const OpCall& call, Wide (*function)(Wide, Wide), Wide identity) {
  const Tensor& input = call.input(0);
  const Lines lines(input.shape, resolve_axis(int_of(&call.input(1), 0, "the axis"), input.rank()));
  const bool exclusive = call.attributes()[attr::exclusive];
  const bool reverse = call.attributes()[attr::reverse];
  const Scratch<Wide> values(lines.length);
  for (size_t line = 0; line < lines.count(); ++line) {
    read_run(input, lines[line], values.data());
    Wide total = identity;
    for (size_t i = 0; i < lines.length; ++i) {
      Wide& value = values[reverse ? lines.length - 1 - i : i];
      const Wide before = total;
      total = function(total, value);
      value = exclusive ? before : total;
    }
    write_run(call.output(), lines[line], values.data());
  }
}

[[gnu::noinline]] void evaluate_scan(const OpCall& call, const Arithmetic& function) {
  const ElementType type = call.input(0).type;
  if (is_float(type)) return scan_as(call, function.real, real_identity(function));
  scan_as(call, function.integer, integer_identity(function, type));
}

template <const Arithmetic& Function>
constexpr OpDef scan(OpRef op) {
  return {.type = op,
          .min_inputs = 2,
          .max_inputs = 2,
          .sketch = sketch_scan,
          .infer = infer_like_input,
          .evaluate = [](const OpCall& call) { evaluate_scan(call, Function); }};
}

constexpr OpDef kOps[] = {
    reduction<kAddition>(ops::ReduceSum),
    reduction<kAddition, true>(ops::ReduceMean),
    reduction<kMaximum>(ops::ReduceMax),
    reduction<kMinimum>(ops::ReduceMin),
    reduction<kMultiplication>(ops::ReduceProd),
    arg_extreme<true>(ops::ArgMax),
    arg_extreme<false>(ops::ArgMin),
    scan<kAddition>(ops::CumSum),
    scan<kMultiplication>(ops::CumProd),
};

}  // namespace

Reduction resolve_reduction(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  Reduction reduction;
  if (const Tensor* axes = call.optional(1)) {
    // TensorFlow lets an axis be named twice.
    for (size_t i = 0; i < axes->count(); ++i) reduction.axes |= 1U << resolve_axis(axes->int_at(i), input.rank());
  }
  if (reduction.axes == 0 && !call.attributes()[attr::noop_with_empty_axes]) reduction.axes = (1U << input.rank()) - 1;
  const bool keeps = keeps_dims(call.attributes());
  for (int axis = 0; axis < input.rank(); ++axis) {
    reduction.kept.push_back(reduction.reduces(axis) ? 1 : input[axis]);
    if (keeps || !reduction.reduces(axis)) reduction.output.push_back(reduction.kept.back());
  }
  return reduction;
}

std::span<const OpDef> reduce_ops() { return kOps; }

}  // namespace lanewise
