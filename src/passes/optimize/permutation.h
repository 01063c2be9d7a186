#pragma once

#include "base/shape.h"

// Arithmetic on axis orders. As in a Transpose, axis i of the result is axis order[i] of the source.

namespace lanewise {

Shape inverse(const Shape& order);

/// The source's axes that the listed axes of the result are.
Shape picked(const Shape& order, const Shape& axes);

/// The order that remains when the listed axes of the result are removed from both sides.
Shape without_axes(const Shape& order, const Shape& axes);

/// A way to reshape a transposed tensor that transposes last: bring the source's axes into the order `gathering`,
/// reshape to `shape`, and transpose by `order`.
struct ReshapedLayout {
  Shape gathering;
  /// Whether `gathering` changes the order of any elements.
  bool moves_data = false;
  Shape shape;
  Shape order;
};

/// For a tensor of dims `from` that is its source in `order`, and is reshaped to `to`. It has elements.
ReshapedLayout reshape_layout(const Shape& from, const Shape& order, const Shape& to);

}  // namespace lanewise
