#pragma once

// Short ways for importers to write the graph's most common nodes. Lists of sizes are one-dimensional int64 values,
// which fold to constants wherever the sizes are known at load.

#include "ops/builder.h"

namespace lanewise::idioms {

/// A list of one: the size of an axis, which may be negative.
ValueId dimension(Builder& builder, ValueId x, int64_t axis);
/// A list of one: the number of axes.
ValueId rank_of(Builder& builder, ValueId x);
ValueId concat(Builder& builder, std::span<const ValueId> parts, int64_t axis);
/// To the sizes in `lists`, one after the other. A size of 0 is an empty axis.
ValueId reshape(Builder& builder, ValueId x, std::initializer_list<ValueId> lists);
/// The same with fixed sizes, where 0 keeps the input's size.
ValueId reshape_to(Builder& builder, ValueId x, const Shape& sizes);
/// Any integers, as a list.
ValueId as_list(Builder& builder, ValueId x);
ValueId transpose(Builder& builder, ValueId x, const Shape& order);
ValueId swap_axes(Builder& builder, ValueId x, int64_t first, int64_t second);
ValueId slice(Builder& builder, ValueId x, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
ValueId reverse(Builder& builder, ValueId x, int64_t axis);
/// Reverses the start of each sequence. `times` (0, 1, ...) and `lengths` are int64, and broadcast over `x`.
ValueId reverse_sequences(Builder& builder, ValueId x, int64_t time_axis, ValueId times, ValueId lengths);
/// One position of an axis, which goes away.
ValueId pick(Builder& builder, ValueId x, int64_t axis, int64_t position);
ValueId squeeze(Builder& builder, ValueId x, int64_t axis);
ValueId unsqueeze(Builder& builder, ValueId x, int64_t axis);
/// `x` itself if it has that type.
ValueId cast(Builder& builder, ValueId x, ElementType type);
/// A binary operator whose second operand is a number.
ValueId with_number(Builder& builder, OpRef op, ValueId x, double number);
/// A tensor with the type and shape of `x`.
ValueId filled_like(Builder& builder, ValueId x, double value);
/// 0, 1, ... up to the one number in `count`, as int64.
ValueId count_up(Builder& builder, ValueId count);
/// A value of an outer graph as a subgraph sees it: the same constant, or else one more input.
ValueId pass_in(const Value& outer, Builder& inner);
/// Rounds to a whole number, with ties away from zero.
ValueId round_away(Builder& builder, ValueId x);
/// x * (bias + alpha * mean of the squares of `size` neighbours along the last axis) ^ -beta. `size` is odd.
ValueId local_response_norm(Builder& builder, ValueId x, int64_t size, double bias, double alpha, double beta);

}  // namespace lanewise::idioms
