#include "ops/window.h"

#include <algorithm>

#include "base/checked.h"
#include "base/interrupt.h"
#include "base/limits.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

void check_range(int64_t value, int64_t lowest, const char* what) {
  if (value < lowest || value > limits::kMaxWindowExtent) {
    fail(value < lowest ? ErrorCode::kModelInvalid : ErrorCode::kLimitExceeded, "the window has ", value, " among its ",
         what, ", which must be from ", lowest, " to ", limits::kMaxWindowExtent);
  }
}

/// Entries [first, first + rank) of a list of `count`, whose default is also its lowest value.
Shape read_list(const Attributes& attributes, const Key<Ints>& key, int64_t lowest, int rank, int first, int count) {
  const std::span<const int64_t> list = attributes[key];
  if (list.empty()) return Shape::filled(rank, lowest);
  if (list.size() != static_cast<size_t>(count)) {
    fail(ErrorCode::kShapeMismatch, "the attribute ", key.name, " is ", list, ", but needs ", count, " entries");
  }
  for (const int64_t entry : list) check_range(entry, lowest, key.name);
  return Shape(list.subspan(first, rank));
}

/// The distance from the first tap to the last, plus one.
int64_t reach_of(const Window& window, int axis) { return (window.kernel[axis] - 1) * window.dilations[axis] + 1; }

Window read_window(const Attributes& attributes, const Shape& input, const Shape& kernel) {
  const int rank = kernel.rank();
  if (rank == 0) fail(ErrorCode::kShapeMismatch, "the window has no axes");
  expect_rank(input, rank + 2, "the input");
  const Window window{.input = input.slice(1, rank + 1),
                      .output = Shape::filled(rank, kUnknownDim),
                      .kernel = kernel,
                      .strides = read_list(attributes, attr::strides, 1, rank, 0, rank),
                      .dilations = read_list(attributes, attr::dilations, 1, rank, 0, rank),
                      .pads_begin = read_list(attributes, attr::pads, 0, rank, 0, 2 * rank),
                      .pads_end = read_list(attributes, attr::pads, 0, rank, rank, 2 * rank)};
  for (int axis = 0; axis < rank; ++axis) {
    check_range(window.input[axis], kUnknownDim, "input sizes");
    check_range(kernel[axis], 1, "kernel sizes");
    check_range(reach_of(window, axis), 1, "dilated kernel sizes");
  }
  return window;
}

void split_padding(Window& window, int axis, int64_t total, Padding padding) {
  total = std::max<int64_t>(total, 0);
  window.pads_begin[axis] = padding == Padding::kSameUpper ? total / 2 : total - total / 2;
  window.pads_end[axis] = total - window.pads_begin[axis];
}

}  // namespace

Window resolve_window(const Attributes& attributes, const Shape& input, const Shape& kernel) {
  Window window = read_window(attributes, input, kernel);
  const auto padding = attributes[attr::padding];
  const bool ceil_mode = attributes[attr::ceil_mode];
  for (int axis = 0; axis < kernel.rank(); ++axis) {
    const int64_t size = window.input[axis];
    if (size == kUnknownDim) continue;
    const int64_t stride = window.strides[axis];
    const int64_t reach = reach_of(window, axis);
    int64_t& output = window.output[axis];
    if (padding != Padding::kExplicit) {
      output = ceil_div(size, stride);
      split_padding(window, axis, (output - 1) * stride + reach - size, padding);
      continue;
    }
    const int64_t padded = size + window.pads_begin[axis] + window.pads_end[axis];
    const int64_t travel = padded - reach + (ceil_mode ? stride - 1 : 0);
    // A pool's one window may overhang a short input by less than a stride, as in ONNX Runtime and PaddlePaddle.
    const bool may_overhang = attributes.has(attr::kernel) && !ceil_mode && size > 0;
    if (travel <= (may_overhang ? -stride : -1)) {
      fail(ErrorCode::kShapeMismatch, "the window spans ", reach, " along spatial axis ", axis,
           ", but the input, whose spatial sizes are ", window.input, ", has only ", padded,
           " there with its padding. Give a larger input.");
    }
    output = travel / stride + 1;
    // Rounding up may not add a window that starts in the padding at the end.
    if (ceil_mode && (output - 1) * stride >= size + window.pads_begin[axis]) --output;
  }
  return window;
}

Window resolve_transposed_window(const Attributes& attributes, const Shape& input, const Shape& kernel) {
  Window window = read_window(attributes, input, kernel);
  const int rank = kernel.rank();
  const auto padding = attributes[attr::padding];
  const Shape extra = read_list(attributes, attr::output_padding, 0, rank, 0, rank);
  const bool has_shape = !attributes[attr::output_shape].empty();
  if (has_shape) window.output = read_list(attributes, attr::output_shape, 0, rank, 0, rank);
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t size = window.input[axis];
    if (size == kUnknownDim) continue;
    const int64_t stride = window.strides[axis];
    check_range(size * stride, 0, "output sizes");
    const int64_t full = (size - 1) * stride + reach_of(window, axis) + extra[axis];
    int64_t& output = window.output[axis];
    if (has_shape || padding != Padding::kExplicit) {
      if (!has_shape) output = size * stride;
      split_padding(window, axis, full - output, padding);
      continue;
    }
    output = full - window.pads_begin[axis] - window.pads_end[axis];
    if (output < 0) {
      fail(ErrorCode::kShapeMismatch, "the pads remove more than the ", full, " outputs along spatial axis ", axis,
           " that an input with the spatial sizes ", window.input, " gives");
    }
  }
  return window;
}

Shape windowed_shape(int64_t batch, const Window& window, int64_t channels) {
  Shape shape = window.output;
  shape.insert(0, batch);
  shape.push_back(channels);
  return shape;
}

Shape channels_last(Shape shape) {
  expect_min_rank(shape, 3, "the input");
  std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

Window reversed(Window window) {
  std::swap(window.input, window.output);
  return window;
}

double padded_tap_count(const Window& window, const Shape& position) {
  double count = 1;
  for (int axis = 0; axis < position.rank(); ++axis) {
    const int64_t padded = window.pads_begin[axis] + window.input[axis] + window.pads_end[axis];
    const int64_t room = padded - position[axis] * window.strides[axis];
    count *= static_cast<double>(std::min(window.kernel[axis], ceil_div(room, window.dilations[axis])));
  }
  return count;
}

void list_taps(const Window& window, const Shape& position, std::vector<WindowTap>& taps) {
  taps.assign(1, {});
  for (int axis = 0; axis < position.rank(); ++axis) {
    const int64_t size = window.input[axis];
    const int64_t dilation = window.dilations[axis];
    const int64_t start = position[axis] * window.strides[axis] - window.pads_begin[axis];
    const int64_t first = start < 0 ? ceil_div(-start, dilation) : 0;
    const int64_t last = start < size ? std::min(window.kernel[axis], ceil_div(size - start, dilation)) : 0;
    const auto count = static_cast<size_t>(std::max<int64_t>(last - first, 0));
    // Each tap so far becomes `count` taps; going backwards does so in place.
    const size_t before = taps.size();
    taps.resize(before * count);
    count_steps(std::ssize(taps));
    for (size_t i = taps.size(); i-- > 0;) {
      const WindowTap outer = taps[i / count];
      const int64_t k = first + static_cast<int64_t>(i % count);
      taps[i] = {static_cast<size_t>(outer.input * size + start + k * dilation),
                 static_cast<size_t>(outer.kernel * window.kernel[axis] + k)};
    }
  }
}

}  // namespace lanewise
