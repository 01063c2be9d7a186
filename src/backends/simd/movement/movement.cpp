#include "backends/simd/movement/movement.h"

#include <algorithm>

#include "backends/simd/movement/box_copy.h"
#include "backends/simd/stateless_kernel.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/standard/pad.h"
#include "ops/standard/slice.h"
#include "ops/standard/transpose.h"

namespace lanewise {
namespace {

/// Each output is a box of the first input. If all are consecutive there, nothing needs to move.
Task extraction(std::string_view name, std::vector<BoxCopy> copies) {
  Task task{.name = name};
  if (std::all_of(copies.begin(), copies.end(), [](const BoxCopy& copy) { return copy.is_contiguous(); })) {
    for (const BoxCopy& copy : copies) task.output_offsets_in_input.push_back(copy.from_offset());
  }
  task.run = [copies = std::move(copies)](const RunContext& context) {
    for (size_t i = 0; i < copies.size(); ++i) {
      copies[i].run(context.call.input(0).data, context.call.output(i).data, context.threads);
    }
  };
  return task;
}

BoxCopy copy_into(const Tensor& output, const BoxView& from, int threads) {
  return {output.shape, from, {output.shape.strides()}, size_of(output.type), threads};
}

}  // namespace

Task plan_transpose(const OpCall& call, int threads) {
  const Shape& shape = call.input(0).shape;
  const Shape strides = shape.strides().permuted(resolve_permutation(call.attributes(), shape.rank()));
  return extraction("transpose", {copy_into(call.output(), {strides}, threads)});
}

Task plan_expand(const OpCall& call, int threads) {
  const Shape strides = broadcast_strides(call.input(0).shape, call.output().shape);
  return extraction("expand", {copy_into(call.output(), {strides}, threads)});
}

Task plan_slice(const OpCall& call, int threads) {
  const Slicing slicing = resolve_slice(call);
  BoxView from{call.input(0).shape.strides()};
  for (int axis = 0; axis < from.strides.rank(); ++axis) {
    from.first += slicing.starts[axis] * from.strides[axis];
    from.strides[axis] *= slicing.steps[axis];
  }
  return extraction("slice", {copy_into(call.output(), from, threads)});
}

Task plan_split(const OpCall& call, int threads) {
  const int axis = axis_of(call, call.input(0).shape, attr::axis);
  BoxView from{call.input(0).shape.strides()};
  std::vector<BoxCopy> copies;
  for (const Tensor* output : call.outputs) {
    copies.push_back(copy_into(*output, from, threads));
    from.first += output->shape[axis] * from.strides[axis];
  }
  return extraction("split", std::move(copies));
}

Task plan_concat(const OpCall& call, int threads) {
  const Tensor& output = call.output();
  const int axis = axis_of(call, output.shape, attr::axis);
  BoxView to{output.shape.strides()};
  Task task{.name = "concat"};
  std::vector<BoxCopy> copies;
  for (const Tensor* input : call.inputs) {
    copies.emplace_back(input->shape, BoxView{input->shape.strides()}, to, size_of(output.type), threads);
    if (output.shape.count(0, axis) == 1) task.input_offsets_in_output.push_back(copies.back().to_offset());
    if (input->count() > 0) to.first += input->shape[axis] * to.strides[axis];
  }
  task.run = [copies = std::move(copies)](const RunContext& context) {
    for (size_t i = 0; i < copies.size(); ++i) {
      copies[i].run(context.call.input(i).data, context.call.output().data, context.threads);
    }
  };
  return task;
}

Task plan_pad(const OpCall& call, int threads) {
  const PadAmounts pad = resolve_pad(call);
  const Tensor& input = call.input(0);
  const auto crops = [](const Shape& amounts) {
    return std::any_of(amounts.begin(), amounts.end(), [](int64_t n) { return n < 0; });
  };
  if (pad.mode != PadMode::kConstant || input.rank() == 0 || crops(pad.begin) || crops(pad.end)) return {};

  // The borders are copied from one row of the value. Each is cut down to what earlier axes' borders leave.
  const size_t size = size_of(input.type);
  BoxView row{Shape::filled(input.rank(), 0)};
  row.strides.back() = 1;
  BoxView to{pad.output.strides()};
  Shape box = pad.output;
  std::vector<BoxCopy> borders;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const auto add_border = [&](int64_t start, int64_t width) {
      box[axis] = width;
      if (width > 0)
        borders.emplace_back(box, row, BoxView{to.strides, to.first + start * to.strides[axis]}, size, threads);
    };
    add_border(0, pad.begin[axis]);
    add_border(pad.begin[axis] + input.shape[axis], pad.end[axis]);
    box[axis] = input.shape[axis];
    to.first += pad.begin[axis] * to.strides[axis];
  }
  const size_t row_bytes = pad.output.back() * size;
  const auto run = [=, borders = std::move(borders),
                    middle = BoxCopy(box, {box.strides()}, to, size, threads)](const RunContext& context) {
    const Tensor* value = context.call.optional(2);
    const uint64_t zero = 0;
    kernels::fill_bytes(value && value->count() > 0 ? value->data : &zero, size, context.scratch, row_bytes);
    middle.run(context.call.input(0).data, context.call.output().data, context.threads);
    for (const BoxCopy& border : borders) border.run(context.scratch, context.call.output().data, context.threads);
  };
  return {.name = "pad", .run = run, .scratch_bytes = static_cast<int64_t>(row_bytes)};
}

}  // namespace lanewise
