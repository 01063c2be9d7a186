#include "formats/idioms.h"

#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise::idioms {

ValueId dimension(Builder& builder, ValueId x, int64_t axis) {
  if (const std::optional<Shape>& shape = builder[x].shape) {
    const int64_t size = (*shape)[resolve_axis(axis, shape->rank())];
    if (size != kUnknownDim) return builder.ints({size});
  }
  return builder.add(ops::Gather, {builder.add(ops::Shape, {x}), builder.ints({axis})});
}

ValueId rank_of(Builder& builder, ValueId x) {
  const int rank = builder[x].rank();
  return rank >= 0 ? builder.ints({rank}) : builder.add(ops::Shape, {builder.add(ops::Shape, {x})});
}

ValueId concat(Builder& builder, std::span<const ValueId> parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : builder.add(ops::Concat, parts, {{attr::axis, axis}});
}

ValueId reshape(Builder& builder, ValueId x, std::initializer_list<ValueId> lists) {
  return builder.add(ops::Reshape, {x, concat(builder, lists, 0)}, {{attr::allowzero, true}});
}

ValueId reshape_to(Builder& builder, ValueId x, const Shape& sizes) {
  return builder.add(ops::Reshape, {x, builder.ints(sizes.span())});
}

ValueId as_list(Builder& builder, ValueId x) {
  if (builder[x].rank() != 1) x = reshape_to(builder, x, {-1});
  return cast(builder, x, ElementType::kInt64);
}

ValueId transpose(Builder& builder, ValueId x, const Shape& order) {
  return builder.add(ops::Transpose, {x}, {{attr::perm, order}});
}

ValueId swap_axes(Builder& builder, ValueId x, int64_t first, int64_t second) {
  if (first == second) return x;
  if (const int rank = builder[x].rank(); rank >= 0) {
    Shape order = first_axes(rank);
    std::swap(order[resolve_axis(first, rank)], order[resolve_axis(second, rank)]);
    return transpose(builder, x, order);
  }
  // With the rank unknown, the axes before, between and after the two are each merged into one.
  const ValueId sizes = builder.add(ops::Shape, {x});
  const ValueId both = builder.add(ops::Mod, {builder.ints({first, second}), rank_of(builder, x)});
  const ValueId low = builder.add(ops::ReduceMin, {both});
  const ValueId high = builder.add(ops::ReduceMax, {both});
  const ValueId cuts[] = {
      builder.ints({0}),  low, with_number(builder, ops::Add, low, 1), high, with_number(builder, ops::Add, high, 1),
      rank_of(builder, x)};
  ValueId merged[5];
  for (size_t i = 0; i < 5; ++i)
    merged[i] = builder.add(ops::ReduceProd, {builder.add(ops::Slice, {sizes, cuts[i], cuts[i + 1]})});
  const ValueId moved = transpose(builder, reshape(builder, x, {concat(builder, merged, 0)}), {0, 3, 2, 1, 4});
  const ValueId exchanged = builder.add(ops::Gather, {sizes, builder.ints({second, first})});
  return reshape(builder, moved, {builder.add(ops::ScatterElements, {sizes, both, exchanged})});
}

ValueId slice(Builder& builder, ValueId x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  return builder.add(ops::Slice,
                     {x, builder.ints({start}), builder.ints({end}), builder.ints({axis}), builder.ints({step})});
}

ValueId reverse(Builder& builder, ValueId x, int64_t axis) { return slice(builder, x, axis, -1, INT64_MIN, -1); }

ValueId reverse_sequences(Builder& builder, ValueId x, int64_t time_axis, ValueId times, ValueId lengths) {
  const ValueId mirrored = builder.add(ops::Sub, {with_number(builder, ops::Sub, lengths, 1), times});
  const ValueId sources = builder.add(ops::Where, {builder.add(ops::Less, {times, lengths}), mirrored, times});
  const ValueId indices = builder.add(ops::Expand, {sources, builder.add(ops::Shape, {x})});
  return builder.add(ops::GatherElements, {x, indices}, {{attr::axis, time_axis}});
}

ValueId pick(Builder& builder, ValueId x, int64_t axis, int64_t position) {
  return builder.add(ops::Gather, {x, builder.scalar(ElementType::kInt64, static_cast<double>(position))},
                     {{attr::axis, axis}});
}

ValueId squeeze(Builder& builder, ValueId x, int64_t axis) {
  return builder.add(ops::Squeeze, {x, builder.ints({axis})});
}

ValueId unsqueeze(Builder& builder, ValueId x, int64_t axis) {
  return builder.add(ops::Unsqueeze, {x, builder.ints({axis})});
}

ValueId cast(Builder& builder, ValueId x, ElementType type) {
  return builder[x].type == type ? x : builder.add(ops::Cast, {x}, {{attr::to, type}});
}

ValueId with_number(Builder& builder, OpRef op, ValueId x, double number) {
  return builder.add(op, {x, builder.scalar_like(x, number)});
}

ValueId filled_like(Builder& builder, ValueId x, double value) {
  return builder.add(ops::Expand, {builder.scalar_like(x, value), builder.add(ops::Shape, {x})});
}

ValueId count_up(Builder& builder, ValueId count) {
  const ValueId limit = reshape_to(builder, cast(builder, count, ElementType::kInt64), {});
  return builder.add(ops::Range, {builder.scalar_like(limit, 0), limit, builder.scalar_like(limit, 1)});
}

ValueId pass_in(const Value& outer, Builder& inner) {
  return outer.constant ? inner.constant(outer.constant) : inner.input(outer.type, outer.shape);
}

ValueId round_away(Builder& builder, ValueId x) {
  // Adding a half before the floor would itself round, so the fraction is compared instead.
  const ValueId magnitude = builder.add(ops::Abs, {x});
  const ValueId whole = builder.add(ops::Floor, {magnitude});
  const ValueId rounds_up = with_number(builder, ops::GreaterOrEqual, builder.add(ops::Sub, {magnitude, whole}), 0.5);
  const ValueId rounded = builder.add(ops::Add, {whole, cast(builder, rounds_up, builder[x].type)});
  return builder.add(ops::Mul, {rounded, builder.add(ops::Sign, {x})});
}

ValueId local_response_norm(Builder& builder, ValueId x, int64_t size, double bias, double alpha, double beta) {
  const ValueId squares = builder.add(ops::Flatten, {builder.add(ops::Mul, {x, x})}, {{attr::flatten_axis, -1}});
  const ValueId means = builder.add(
      ops::AveragePool, {unsqueeze(builder, squares, -1)},
      {{attr::kernel, Shape{size}}, {attr::pads, Shape{size / 2, size / 2}}, {attr::count_include_pad, true}});
  const ValueId base = with_number(builder, ops::Add, with_number(builder, ops::Mul, means, alpha), bias);
  const ValueId factors = with_number(builder, ops::Pow, base, -beta);
  return builder.add(ops::Mul, {x, reshape(builder, factors, {builder.add(ops::Shape, {x})})});
}

}  // namespace lanewise::idioms
