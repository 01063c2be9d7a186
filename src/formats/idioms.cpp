#include "formats/idioms.h"

#include "ops/shape_rules.h"

namespace lanewise::idioms {

ValueId dimension(Builder& builder, ValueId x, int64_t axis) {
  if (const std::optional<Shape>& shape = builder[x].shape) {
    const int64_t size = (*shape)[resolve_axis(axis, shape->rank())];
    if (size != kUnknownDim) return builder.ints({size});
  }
  return builder.add("Gather", {builder.add("Shape", {x}), builder.ints({axis})});
}

ValueId rank_of(Builder& builder, ValueId x) {
  const int rank = builder[x].rank();
  return rank >= 0 ? builder.ints({rank}) : builder.add("Shape", {builder.add("Shape", {x})});
}

ValueId concat(Builder& builder, std::span<const ValueId> parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : builder.add("Concat", parts, {{"axis", axis}});
}

ValueId reshape(Builder& builder, ValueId x, std::initializer_list<ValueId> lists) {
  return builder.add("Reshape", {x, concat(builder, lists, 0)}, {{"allowzero", true}});
}

ValueId reshape_to(Builder& builder, ValueId x, const Shape& sizes) {
  return builder.add("Reshape", {x, builder.ints(sizes.span())});
}

ValueId as_list(Builder& builder, ValueId x) {
  if (builder[x].rank() != 1) x = reshape_to(builder, x, {-1});
  return cast(builder, x, ElementType::kInt64);
}

ValueId transpose(Builder& builder, ValueId x, const Shape& order) {
  return builder.add("Transpose", {x}, {{"perm", order}});
}

ValueId swap_axes(Builder& builder, ValueId x, int64_t first, int64_t second) {
  if (first == second) return x;
  if (const int rank = builder[x].rank(); rank >= 0) {
    Shape order = first_axes(rank);
    std::swap(order[resolve_axis(first, rank)], order[resolve_axis(second, rank)]);
    return transpose(builder, x, order);
  }
  // With the rank unknown, the axes before, between and after the two are each merged into one.
  const ValueId sizes = builder.add("Shape", {x});
  const ValueId both = builder.add("Mod", {builder.ints({first, second}), rank_of(builder, x)});
  const ValueId low = builder.add("ReduceMin", {both});
  const ValueId high = builder.add("ReduceMax", {both});
  const ValueId cuts[] = {
      builder.ints({0}),  low, with_number(builder, "Add", low, 1), high, with_number(builder, "Add", high, 1),
      rank_of(builder, x)};
  ValueId merged[5];
  for (size_t i = 0; i < 5; ++i)
    merged[i] = builder.add("ReduceProd", {builder.add("Slice", {sizes, cuts[i], cuts[i + 1]})});
  const ValueId moved = transpose(builder, reshape(builder, x, {concat(builder, merged, 0)}), {0, 3, 2, 1, 4});
  const ValueId exchanged = builder.add("Gather", {sizes, builder.ints({second, first})});
  return reshape(builder, moved, {builder.add("ScatterElements", {sizes, both, exchanged})});
}

ValueId slice(Builder& builder, ValueId x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  return builder.add("Slice",
                     {x, builder.ints({start}), builder.ints({end}), builder.ints({axis}), builder.ints({step})});
}

ValueId reverse(Builder& builder, ValueId x, int64_t axis) { return slice(builder, x, axis, -1, INT64_MIN, -1); }

ValueId reverse_sequences(Builder& builder, ValueId x, int64_t time_axis, ValueId times, ValueId lengths) {
  const ValueId mirrored = builder.add("Sub", {with_number(builder, "Sub", lengths, 1), times});
  const ValueId sources = builder.add("Where", {builder.add("Less", {times, lengths}), mirrored, times});
  const ValueId indices = builder.add("Expand", {sources, builder.add("Shape", {x})});
  return builder.add("GatherElements", {x, indices}, {{"axis", time_axis}});
}

ValueId pick(Builder& builder, ValueId x, int64_t axis, int64_t position) {
  return builder.add("Gather", {x, builder.scalar(ElementType::kInt64, static_cast<double>(position))},
                     {{"axis", axis}});
}

ValueId squeeze(Builder& builder, ValueId x, int64_t axis) { return builder.add("Squeeze", {x, builder.ints({axis})}); }

ValueId unsqueeze(Builder& builder, ValueId x, int64_t axis) {
  return builder.add("Unsqueeze", {x, builder.ints({axis})});
}

ValueId cast(Builder& builder, ValueId x, ElementType type) {
  return builder[x].type == type ? x : builder.add("Cast", {x}, {{"to", type}});
}

ValueId with_number(Builder& builder, std::string_view op, ValueId x, double number) {
  return builder.add(op, {x, builder.scalar_like(x, number)});
}

ValueId filled_like(Builder& builder, ValueId x, double value) {
  return builder.add("Expand", {builder.scalar_like(x, value), builder.add("Shape", {x})});
}

ValueId count_up(Builder& builder, ValueId count) {
  const ValueId limit = reshape_to(builder, cast(builder, count, ElementType::kInt64), {});
  return builder.add("Range", {builder.scalar_like(limit, 0), limit, builder.scalar_like(limit, 1)});
}

ValueId pass_in(const Value& outer, Builder& inner) {
  return outer.constant ? inner.constant(outer.constant) : inner.input(outer.type, outer.shape);
}

ValueId round_away(Builder& builder, ValueId x) {
  // Adding a half before the floor would itself round, so the fraction is compared instead.
  const ValueId magnitude = builder.add("Abs", {x});
  const ValueId whole = builder.add("Floor", {magnitude});
  const ValueId rounds_up = with_number(builder, "GreaterOrEqual", builder.add("Sub", {magnitude, whole}), 0.5);
  const ValueId rounded = builder.add("Add", {whole, cast(builder, rounds_up, builder[x].type)});
  return builder.add("Mul", {rounded, builder.add("Sign", {x})});
}

ValueId local_response_norm(Builder& builder, ValueId x, int64_t size, double bias, double alpha, double beta) {
  const ValueId squares = builder.add("Flatten", {builder.add("Mul", {x, x})}, {{"axis", -1}});
  const ValueId means =
      builder.add("AveragePool", {unsqueeze(builder, squares, -1)},
                  {{"kernel", Shape{size}}, {"pads", Shape{size / 2, size / 2}}, {"count_include_pad", true}});
  const ValueId base = with_number(builder, "Add", with_number(builder, "Mul", means, alpha), bias);
  const ValueId factors = with_number(builder, "Pow", base, -beta);
  return builder.add("Mul", {x, reshape(builder, factors, {builder.add("Shape", {x})})});
}

}  // namespace lanewise::idioms
