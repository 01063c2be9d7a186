#include "passes/optimize/permutation.h"

#include <algorithm>
#include <vector>

namespace lanewise {
namespace {

/// Axes before and after a reshape that hold the same elements.
struct AxisGroup {
  Shape from_axes;
  Shape to_axes;
  /// Its first axis in the source.
  int64_t position = limits::kMaxRank;
};

std::vector<AxisGroup> group_axes(const Shape& from, const Shape& order, const Shape& to) {
  std::vector<AxisGroup> groups;
  int i = 0;
  int j = 0;
  while (i < from.rank() || j < to.rank()) {
    AxisGroup& group = groups.emplace_back();
    const bool from_is_one = i < from.rank() && from[i] == 1;
    const bool to_is_one = j < to.rank() && to[j] == 1;
    if (from_is_one || to_is_one) {
      // A new axis of size 1 stays beside the one before it.
      group.position = from_is_one ? order[i] : groups.size() > 1 ? groups[groups.size() - 2].position : -1;
      if (from_is_one) group.from_axes.push_back(i++);
      if (to_is_one) group.to_axes.push_back(j++);
      continue;
    }
    for (int64_t from_count = 1, to_count = 1; from_count != to_count || from_count == 1;) {
      if (from_count <= to_count) {
        if (from[i] > 1) group.position = std::min(group.position, order[i]);
        from_count *= from[i];
        group.from_axes.push_back(i++);
      } else {
        to_count *= to[j];
        group.to_axes.push_back(j++);
      }
    }
  }
  return groups;
}

}  // namespace

Shape inverse(const Shape& order) {
  Shape result = order;
  for (int axis = 0; axis < order.rank(); ++axis) result[static_cast<int>(order[axis])] = axis;
  return result;
}

Shape picked(const Shape& order, const Shape& axes) {
  Shape result;
  for (const int64_t axis : axes) result.push_back(order[static_cast<int>(axis)]);
  return result;
}

Shape without_axes(const Shape& order, const Shape& axes) {
  const Shape removed = picked(order, axes);
  Shape result;
  for (const int64_t axis : order) {
    if (std::find(removed.begin(), removed.end(), axis) != removed.end()) continue;
    result.push_back(axis - std::count_if(removed.begin(), removed.end(), [&](int64_t other) { return other < axis; }));
  }
  return result;
}

ReshapedLayout reshape_layout(const Shape& from, const Shape& order, const Shape& to) {
  const std::vector<AxisGroup> groups = group_axes(from, order, to);
  ReshapedLayout layout{.order = to};
  int64_t last_moved = -1;
  for (int64_t position = -1; position < order.rank(); ++position) {
    for (const AxisGroup& group : groups) {
      if (group.position != position) continue;
      layout.gathering.append(picked(order, group.from_axes));
      for (const int64_t axis : group.from_axes) {
        if (from[static_cast<int>(axis)] == 1) continue;
        layout.moves_data |= order[static_cast<int>(axis)] < last_moved;
        last_moved = order[static_cast<int>(axis)];
      }
      for (const int64_t axis : group.to_axes) {
        layout.order[static_cast<int>(axis)] = layout.shape.rank();
        layout.shape.push_back(to[static_cast<int>(axis)]);
      }
    }
  }
  return layout;
}

}  // namespace lanewise
