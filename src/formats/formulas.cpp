#include "formats/formulas.h"

#include "ops/shape_rules.h"

namespace lanewise {

Term swap_axes(const Term& x, int64_t first, int64_t second) {
  if (first == second) return x;
  if (const int rank = x.rank(); rank >= 0) {
    Shape order = first_axes(rank);
    std::swap(order[resolve_axis(first, rank)], order[resolve_axis(second, rank)]);
    return transpose(x, order);
  }
  // With the rank unknown, the axes before, between and after the two are each merged into one.
  const Term dims = dims_of(x);
  const Term both = emit(ops::Mod, {x.ints({first, second}), rank_as_list(x)});
  const Term low = emit(ops::ReduceMin, {both});
  const Term high = emit(ops::ReduceMax, {both});
  const Term cuts[] = {x.ints({0}), low, low + 1, high, high + 1, rank_as_list(x)};
  Term merged[5];
  for (size_t i = 0; i < 5; ++i) merged[i] = emit(ops::ReduceProd, {slice(dims, 0, cuts[i], cuts[i + 1])});
  const Term moved = transpose(reshape(x, {concat(merged, 0)}), {0, 3, 2, 1, 4});
  const Term exchanged = emit(ops::Gather, {dims, x.ints({second, first})});
  return reshape(moved, {emit(ops::ScatterElements, {dims, both, exchanged})});
}

Term reverse_sequences(const Term& x, int64_t time_axis, const Term& times, const Term& lengths) {
  const Term sources = where(emit(ops::Less, {times, lengths}), lengths - 1 - times, times);
  return emit(ops::GatherElements, {x, expand(sources, {dims_of(x)})}, {{attr::axis, time_axis}});
}

Term round_away(const Term& x) {
  // Adding a half before the floor would itself round, so the fraction is compared instead.
  const Term magnitude = emit(ops::Abs, {x});
  const Term whole = emit(ops::Floor, {magnitude});
  const Term rounds_up = with_number(ops::GreaterOrEqual, magnitude - whole, 0.5);
  return (whole + cast(rounds_up, x.type())) * emit(ops::Sign, {x});
}

Term local_response_norm(const Term& x, int64_t size, double bias, double alpha, double beta) {
  const Term squares = emit(ops::Flatten, {x * x}, {{attr::flatten_axis, -1}});
  const Term means =
      emit(ops::AveragePool, {unsqueeze(squares, {-1})},
           {{attr::kernel, Shape{size}}, {attr::pads, Shape{size / 2, size / 2}}, {attr::count_include_pad, true}});
  return x * reshape(with_number(ops::Pow, means * alpha + bias, -beta), {dims_of(x)});
}

}  // namespace lanewise
