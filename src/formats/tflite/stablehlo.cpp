// The general StableHLO operators that the PyTorch and JAX converters leave in where no builtin fits.

#include <algorithm>

#include "formats/term.h"
#include "formats/tflite/mappings.h"
#include "formats/tflite/subgraph.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

/// `fallback` for a list that is left out. Sizes and axes are far below 2^31.
Shape list_option(const Operator& op, int field, const Shape& fallback = {}) {
  const Shape list(op.options.vector<int64_t>(field));
  if (std::ranges::any_of(list, [](int64_t item) { return item < 0 || item > INT32_MAX; })) {
    fail(ErrorCode::kModelInvalid, "its options hold the list ", list.span());
  }
  return list.rank() == 0 ? fallback : list;
}

/// The graph's operator that a subgraph applies to its two inputs; none if it just gives the second.
OpRef combiner(const Operator& op, int field) {
  Graph graph;
  TermBuilder builder(graph);
  const ElementType type = op.input_info(0).type;
  const Term pair[] = {builder.input(type, Shape{}), builder.input(type, Shape{})};
  Variables none;
  const std::vector<Term> results = op.subgraph.call(op.options.scalar<int32_t>(field), pair, builder, none);
  if (results.size() == 1 && results[0] == pair[1]) return {};
  const Node* node = results.size() == 1 ? results[0].producer() : nullptr;
  for (const OpRef each : std::initializer_list<OpRef>{ops::Add, ops::Mul, ops::Max, ops::Min, ops::And, ops::Or}) {
    if (node && node->is(each) && std::ranges::is_permutation(node->inputs, std::array{pair[0].id, pair[1].id}))
      return each;
  }
  fail(ErrorCode::kUnsupported, "its subgraph must be one sum, product, maximum, minimum or logical operator");
}

/// Puts `gaps[axis]` copies of the scalar `value` between the neighbours along each axis.
Term spread(TermBuilder& builder, Term x, const Shape& gaps, Term value) {
  for (int axis = 0; axis < gaps.rank(); ++axis) {
    if (gaps[axis] == 0) continue;
    std::vector<Term> sizes(gaps.rank());
    for (int i = 0; i < gaps.rank(); ++i) sizes[i] = i == axis ? builder.ints({-1}) : dim_of(x, i);
    const Term followed =
        emit(ops::Pad, {unsqueeze(x, {axis + 1}), builder.ints({0, gaps[axis]}), value, builder.ints({axis + 1})});
    x = slice(reshape(followed, {concat(sizes, 0)}), axis, 0, -gaps[axis]);
  }
  return x;
}

Term dilate(TermBuilder& builder, Term x, Shape dilations, Term value) {
  if (std::ranges::any_of(dilations, [](int64_t step) { return step < 1; })) {
    fail(ErrorCode::kModelInvalid, "its dilations are ", dilations.span());
  }
  for (int64_t& step : dilations) --step;
  return spread(builder, x, dilations, value);
}

void map_dilate(const Operator& op, OpRef) {
  op.set_output(dilate(op.builder, op.input(0), Shape(op.constant_ints(1)), reshape_to(op.input(2), {})));
}

void map_pad(const Operator& op, OpRef) {
  enum : uint8_t { kBefore, kAfter, kBetween };
  TermBuilder& builder = op.builder;
  const auto list = [&](int field) { return builder.ints(op.options.vector<int64_t>(field)); };
  const Term value = reshape_to(op.input(1), {});
  const Term pads[] = {list(kBefore), list(kAfter)};
  const Term spaced = spread(builder, op.input(0), list_option(op, kBetween), value);
  op.set_output(emit(ops::Pad, {spaced, concat(pads, 0), value}));
}

/// A window over every axis.
struct Windows {
  Shape sizes;
  Shape strides;
  Shape dilations;

  bool is_image_pool() const {
    return sizes.rank() == 4 && sizes[0] == 1 && sizes[3] == 1 && strides[0] == 1 && strides[3] == 1;
  }
};

Term pool_image(Term x, const Windows& windows, bool sums) {
  x = emit(sums ? ops::AveragePool : ops::MaxPool, {x},
           {{attr::kernel, windows.sizes.slice(1, 3)},
            {attr::strides, windows.strides.slice(1, 3)},
            {attr::dilations, windows.dilations.slice(1, 3)}});
  return sums ? x * static_cast<double>(windows.sizes.count()) : x;
}

/// One axis after another, combines a slice for each place in the window.
Term combine_slices(Term x, const Windows& windows, OpRef graph_op) {
  constexpr int64_t kMaxWindow = 4096;
  for (int axis = 0; axis < windows.sizes.rank(); ++axis) {
    const int64_t size = windows.sizes[axis];
    if (size < 1 || size > kMaxWindow) {
      fail(ErrorCode::kUnsupported, "its window spans ", size, " elements, but must span 1 to ", kMaxWindow);
    }
    const Term whole = x;
    for (int64_t place = 0; place < size; ++place) {
      const int64_t end = place + 1 == size ? INT64_MAX : (place + 1 - size) * windows.dilations[axis];
      const Term part = slice(whole, axis, place * windows.dilations[axis], end, windows.strides[axis]);
      x = place == 0 ? part : emit(graph_op, {x, part});
    }
  }
  return x;
}

void map_reduce_window(const Operator& op, OpRef) {
  enum : uint8_t { kSizes, kStrides, kInputDilations, kWindowDilations, kPadding, kBody };
  TermBuilder& builder = op.builder;
  const Shape ones = Shape::filled(op.rank(0), 1);
  const Windows windows{list_option(op, kSizes), list_option(op, kStrides, ones),
                        list_option(op, kWindowDilations, ones)};
  for (const Shape& list : {windows.sizes, windows.strides, windows.dilations})
    expect_rank(list, ones.rank(), "a window");
  const OpRef graph_op = combiner(op, kBody);
  if (!graph_op || op.input_count() != 2) fail(ErrorCode::kUnsupported, "it must combine the elements of one input");

  const Term start = reshape_to(op.input(1), {});
  Term x = dilate(builder, op.input(0), list_option(op, kInputDilations), start);
  const std::vector<int64_t> pairs = op.options.vector<int64_t>(kPadding);
  if (std::ranges::count(pairs, 0) != std::ssize(pairs)) {
    const Term pads = transpose(reshape_to(builder.ints(pairs), {-1, 2}), {1, 0});
    x = emit(ops::Pad, {x, as_list(pads), start});
  }
  const bool pools = windows.is_image_pool() && x.type() == kFloat32 && (graph_op == ops::Add || graph_op == ops::Max);
  x = pools ? pool_image(x, windows, graph_op == ops::Add) : combine_slices(x, windows, graph_op);
  op.set_output(emit(graph_op, {x, start}));
}

/// How a gather or a scatter places windows in its first input. Its second lists their starts.
struct Placement {
  /// The axes of the gathered or scattered tensor that run within a window. Its others choose the window.
  Shape window_axes;
  /// The input's axes along which a window has one element, and no axis of its own.
  Shape collapsed_axes;
  /// The input's axis for each coordinate of a start.
  Shape start_axes;
  /// The axis of the starts that holds the coordinates.
  int64_t coordinate_axis;

  /// From the options' fields from `first` on, which both operators have in this order.
  Placement(const Operator& op, int first)
      : window_axes(list_option(op, first)),
        collapsed_axes(list_option(op, first + 1)),
        start_axes(list_option(op, first + 2)),
        coordinate_axis(op.options.scalar<int64_t>(first + 3)) {
    if (window_axes.rank() + collapsed_axes.rank() != op.rank(0) || coordinate_axis < 0 ||
        coordinate_axis > op.rank(1)) {
      fail(ErrorCode::kModelInvalid, "its axes do not fit the ranks of its inputs");
    }
    resolve_axes(collapsed_axes, op.rank(0));
  }
};

/// For each element of the windows, its flat position in the input. `sizes` are those of the window's own axes.
/// A window that sticks out is moved back if `clamps`; otherwise its outside elements get the position -1.
Term flat_positions(const Operator& op, const Placement& placement, Term sizes, bool clamps) {
  TermBuilder& builder = op.builder;
  Term starts = cast(op.input(1), kInt64);
  const bool is_implicit = placement.coordinate_axis == op.rank(1);
  if (is_implicit) starts = unsqueeze(starts, {-1});
  const int rank = op.rank(1) - (is_implicit ? 0 : 1) + placement.window_axes.rank();
  Term flat = builder.scalar(kInt64, 0);
  Term inside = builder.scalar(kBool, 1);
  for (int axis = 0, window = 0; axis < op.rank(0); ++axis) {
    const bool is_collapsed = std::ranges::count(placement.collapsed_axes, axis) > 0;
    const Term size = is_collapsed ? builder.scalar(kInt64, 1) : pick(sizes, 0, window);
    const Term extent = squeeze(dim_of(op.input(0), axis), 0);
    Term along = builder.scalar(kInt64, 0);
    if (const auto* found = std::ranges::find(placement.start_axes, axis); found != placement.start_axes.end()) {
      along = pick(starts, placement.coordinate_axis, found - placement.start_axes.begin());
      if (placement.window_axes.rank() > 0)
        along = emit(ops::Unsqueeze, {along, builder.ints(placement.window_axes.span())});
      if (clamps) along = with_number(ops::Max, emit(ops::Min, {along, extent - size}), 0);
    }
    if (!is_collapsed) {
      Shape trailing = Shape::filled(rank - resolve_axis(placement.window_axes[window++], rank), 1);
      trailing[0] = -1;
      along = along + reshape_to(count_to(size), trailing);
    }
    flat = flat * extent + along;
    const Term fits = emit(ops::And, {with_number(ops::GreaterOrEqual, along, 0), emit(ops::Less, {along, extent})});
    inside = emit(ops::And, {inside, fits});
  }
  return clamps ? flat : where(inside, flat, builder.scalar(kInt64, -1));
}

void map_gather(const Operator& op, OpRef) {
  constexpr int kSliceSizesField = 4;
  const Placement placement(op, 0);
  const Shape slice_sizes = list_option(op, kSliceSizesField);
  Shape sizes;
  for (int axis = 0; axis < slice_sizes.rank(); ++axis) {
    if (std::ranges::count(placement.collapsed_axes, axis) == 0) sizes.push_back(slice_sizes[axis]);
  }
  const Term positions = flat_positions(op, placement, op.builder.ints(sizes.span()), true);
  op.set_output(emit(ops::Gather, {reshape_to(op.input(0), {-1}), positions}));
}

void map_scatter(const Operator& op, OpRef) {
  constexpr int kCombinerField = 6;
  TermBuilder& builder = op.builder;
  const Placement placement(op, 1);
  const Term updates = op.input(2);
  const Term sizes = emit(ops::Gather, {dims_of(updates), builder.ints(placement.window_axes.span())});
  const OpRef graph_op = combiner(op, kCombinerField);
  using enum ScatterReduction;
  const ScatterReduction reduction = !graph_op                                     ? ScatterReduction::kNone
                                     : graph_op == ops::Add                        ? kAdd
                                     : graph_op == ops::Mul                        ? kMul
                                     : graph_op == ops::Max || graph_op == ops::Or ? kMax
                                                                                   : kMin;
  // An extra last element takes the updates that fall outside.
  const Term roomy = emit(ops::Pad, {reshape_to(op.input(0), {-1}), builder.ints({0, 1})});
  const Term positions = unsqueeze(flat_positions(op, placement, sizes, false), {-1});
  const Term written = emit(ops::ScatterND, {roomy, positions, updates}, {{attr::reduction, reduction}});
  op.set_output(reshape(slice(written, 0, 0, -1), {dims_of(op.input(0))}));
}

constexpr Mapping kMappings[] = {
    {"DILATE", map_dilate},
    {"STABLEHLO_GATHER", map_gather},
    {"STABLEHLO_PAD", map_pad},
    {"STABLEHLO_REDUCE_WINDOW", map_reduce_window},
    {"STABLEHLO_SCATTER", map_scatter},
};

}  // namespace

std::span<const Mapping> stablehlo_mappings() { return kMappings; }

}  // namespace lanewise::tflite
