#pragma once

#include <algorithm>
#include <utility>

#include "base/shape.h"

namespace lanewise {

/// While it lives, this thread's messages show dims with their axes in `order`, if they have as many. It lets an error
/// in a node whose layout a pass has changed speak of the model's own.
class ShownOrder {
 public:
  explicit ShownOrder(const Shape& order) : outer_(std::exchange(order_, &order)) {}
  ~ShownOrder() { order_ = outer_; }
  ShownOrder(const ShownOrder&) = delete;
  ShownOrder& operator=(const ShownOrder&) = delete;

  static Shape dims(const Shape& shape) {
    Shape shown = shape;
    for (int i = 0; applies_to(shape) && i < shape.rank(); ++i) shown[i] = shape[static_cast<int>((*order_)[i])];
    return shown;
  }
  static int axis(const Shape& shape, int axis) {
    return applies_to(shape) ? static_cast<int>(std::ranges::find(*order_, axis) - order_->begin()) : axis;
  }

 private:
  static bool applies_to(const Shape& shape) { return order_ && order_->rank() == shape.rank(); }

  static inline constinit thread_local const Shape* order_ = nullptr;
  const Shape* outer_;
};

}  // namespace lanewise
