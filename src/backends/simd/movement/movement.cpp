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

/// The borders are copied from the output itself, one axis at a time, each over all that is filled by then.
Task plan_repeating_pad(const Tensor& input, const PadAmounts& pad, int threads) {
  const size_t size = size_of(input.type);
  BoxView filled{pad.output.strides()};
  for (int axis = 0; axis < input.rank(); ++axis) filled.first += pad.begin[axis] * filled.strides[axis];
  Shape box = input.shape;
  std::vector<BoxCopy> copies{{box, {box.strides()}, filled, size, threads}};
  const int64_t step = pad.mode == PadMode::kEdge ? 0 : pad.mode == PadMode::kWrap ? 1 : -1;
  for (int axis = input.rank() - 1; axis >= 0; --axis) {
    const int64_t length = input.shape[axis];
    const int64_t stride = filled.strides[axis];
    for (const int64_t start : {-pad.begin[axis], length}) {
      box[axis] = start < length ? -start : pad.end[axis];
      if (box[axis] == 0) continue;
      // A border this wide repeats the input more than once.
      if (step != 0 && box[axis] >= length) return {};
      BoxView from{filled.strides, filled.first + padded_source(start, length, pad.mode) * stride};
      from.strides[axis] *= step;
      copies.emplace_back(box, from, BoxView{filled.strides, filled.first + start * stride}, size, threads);
    }
    box[axis] = pad.output[axis];
    filled.first -= pad.begin[axis] * stride;
  }
  return {"pad", [copies = std::move(copies)](const RunContext& context) {
            void* out = context.call.output().data;
            for (const BoxCopy& copy : copies) {
              copy.run(&copy == copies.data() ? context.call.input(0).data : out, out, context.threads);
            }
          }};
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

Task plan_tile(const OpCall& call, int threads) {
  // Each axis is two: the repeats, and within them the input's own.
  const Shape input = call.input(0).shape.padded_to(call.output().rank());
  Shape box;
  BoxView from;
  for (int axis = 0; axis < 2 * input.rank(); ++axis) {
    const bool repeats = axis % 2 == 0;
    const int64_t size = repeats ? call.output().shape[axis / 2] / input[axis / 2] : input[axis / 2];
    if (size == 1) continue;
    if (box.rank() == limits::kMaxRank) return {};
    box.push_back(size);
    from.strides.push_back(repeats ? 0 : input.strides()[axis / 2]);
  }
  return extraction("expand", {{box, from, {box.strides()}, size_of(call.output().type), threads}});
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
  if (input.rank() == 0 || crops(pad.begin) || crops(pad.end)) return {};
  if (pad.mode != PadMode::kConstant) return plan_repeating_pad(input, pad, threads);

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

Task plan_trilu(const OpCall& call, int threads) {
  const Shape& shape = call.output().shape;
  const int64_t columns = shape.back();
  const int64_t rows = shape[shape.rank() - 2];
  const size_t size = size_of(call.output().type);
  const auto row_bytes = static_cast<size_t>(columns) * size;
  const bool upper = call.attributes()[attr::upper];
  const WorkSplit split = WorkSplit::of(shape.count() / columns, 20 + static_cast<double>(row_bytes) / 8, threads);
  return {"triangle", [=](const RunContext& context) {
            const int64_t diagonal = std::clamp(int_of(context.call.optional(1), 0, "the diagonal"), -rows, columns);
            split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
              for (size_t row = begin; row < end; ++row) {
                const size_t left =
                    size *
                    std::clamp<int64_t>(static_cast<int64_t>(row) % rows + diagonal + (upper ? 0 : 1), 0, columns);
                const size_t kept = row * row_bytes + (upper ? left : 0);
                auto* out = context.call.output().as<std::byte>();
                kernels::copy_bytes(context.call.input(0).as<std::byte>() + kept, out + kept,
                                    upper ? row_bytes - left : left);
                kernels::zero_bytes(out + row * row_bytes + (upper ? 0 : left), upper ? left : row_bytes - left);
              }
            });
          }};
}

}  // namespace lanewise
