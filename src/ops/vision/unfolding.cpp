// Operators that put the elements of windows back into a channels-first image: Col2Im and MaxUnpool.

#include <cstring>

#include "base/interrupt.h"
#include "ops/shape_rules.h"
#include "ops/standard/arithmetic.h"
#include "ops/strided.h"
#include "ops/vision/ops.h"
#include "ops/window.h"

namespace lanewise {
namespace {

Window block_window(const OpCall& call) {
  Shape image = sizes_of(call.input(1));
  image.insert(0, 1);
  image.push_back(1);
  return resolve_window(call.attributes(), image, sizes_of(call.input(2)));
}

void sketch_col2im(const Sketch& sketch) {
  expect_real(sketch);
  sketch_with_rank(sketch, dim_sum(sketched_count(sketch, 1), 2));
}

void infer_col2im(const OpCall& call) {
  const Window window = block_window(call);
  const Shape& input = call.input(0).shape;
  expect_dims(input, {kUnknownDim, kUnknownDim, window.output.count()}, "the input");
  const int64_t taps = window.kernel.count();
  if (input[1] != kUnknownDim && input[1] % taps != 0) {
    fail(ErrorCode::kShapeMismatch, "the input has dims ", input, ", which do not hold whole blocks of ",
         window.kernel);
  }
  call.output().shape = {input[0], input[1] == kUnknownDim ? kUnknownDim : input[1] / taps};
  call.output().shape.append(window.input);
}

void evaluate_col2im(const OpCall& call) {
  const Window window = block_window(call);
  const Tensor& output = call.output();
  const auto planes = static_cast<size_t>(output.shape.count(0, 2));
  const auto pixels = static_cast<size_t>(window.input.count());
  const auto block_size = static_cast<size_t>(window.kernel.count());
  const auto blocks = static_cast<size_t>(window.output.count());
  std::memset(output.data, 0, output.bytes());
  std::vector<WindowTap> taps;
  Shape position = Shape::filled(window.output.rank(), 0);
  for (size_t block = 0; block < blocks; ++block, next_index(position, window.output)) {
    list_taps(window, position, taps);
    for (size_t plane = 0; plane < planes; ++plane) {
      count_steps(std::ssize(taps));
      for (const WindowTap& tap : taps) {
        combine_one(kAddition, output, plane * pixels + tap.input, call.input(0),
                    (plane * block_size + tap.kernel) * blocks + block);
      }
    }
  }
}

void infer_max_unpool(const OpCall& call) {
  const Shape& input = call.input(0).shape;
  expect_dims(&call.input(1), input, "the index tensor");
  Shape& shape = call.output().shape;
  if (const Tensor* asked = call.optional(2)) {
    expect_count(asked, input.rank(), "the output shape");
    shape = sizes_of(*asked);
    return;
  }
  const Shape kernel(call.attributes()[attr::kernel_shape]);
  const Window window = resolve_transposed_window(call.attributes(), channels_last(input), kernel);
  shape = input.slice(0, 2);
  shape.append(window.output);
}

void evaluate_max_unpool(const OpCall& call) {
  const Tensor& output = call.output();
  const int64_t room = output.shape.count();
  std::memset(output.data, 0, output.bytes());
  for (size_t i = 0, count = call.input(0).count(); i < count; ++i) {
    copy_elements(call.input(0), i, output, resolve_index(call.input(1).int_at(i), room), 1);
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::Col2Im,
     .min_inputs = 3,
     .max_inputs = 3,
     .sketch = sketch_col2im,
     .infer = infer_col2im,
     .evaluate = evaluate_col2im,
     .value_inputs = 0b110},
    {.type = ops::MaxUnpool,
     .min_inputs = 2,
     .max_inputs = 3,
     .sketch = [](const Sketch& sketch) { sketch_with_rank(sketch, sketch.input(0).rank()); },
     .infer = infer_max_unpool,
     .evaluate = evaluate_max_unpool,
     .value_inputs = 0b100},
};

}  // namespace

std::span<const OpDef> unfolding_ops() { return kOps; }

}  // namespace lanewise
