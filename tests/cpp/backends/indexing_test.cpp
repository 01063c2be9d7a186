#include <doctest/doctest.h>

#include <cmath>

#include "backends/seeded_comparison.h"
#include "ops/standard/ops.h"

using namespace lanewise;
using namespace lanewise::op_test;
using enum ElementType;

namespace {

/// Now and then large enough for threads.
Shape any_shape(Dice& dice, int64_t least_rank = 1) {
  Shape shape;
  for (int64_t rank = dice.between(least_rank, 4); rank > 0; --rank) shape.push_back(dice.pick({1, 2, 3, 5, 9}));
  if (dice.one_in(6)) shape[static_cast<int>(dice.between(0, shape.rank() - 1))] = 300;
  return shape;
}

int any_axis(Dice& dice, const Shape& shape) { return static_cast<int>(dice.between(0, shape.rank() - 1)); }

ValueId any_data(FedGraph& graph, Dice& dice, const Shape& shape) {
  return graph.feed(dice.integers(one_of(dice, {kFloat32, kFloat32, kUint8, kInt16, kInt64}), shape, -100, 100));
}

Tensor indices_into(Dice& dice, int64_t size, const Shape& shape) {
  return dice.integers(one_of(dice, {kInt32, kInt64}), shape, -size, size - 1);
}

/// For the axes of `data` from `first` on, as many as the last of `shape` says.
Tensor tuples_into(Dice& dice, const Shape& data, int first, const Shape& shape) {
  const Tensor tuples = indices_into(dice, 1, shape);
  for (size_t i = 0; i < tuples.count(); ++i) {
    const int64_t size = data[first + static_cast<int>(i % shape.back())];
    tuples.set_int(i, dice.between(-size, size - 1));
  }
  return tuples;
}

Shape picked_within(Dice& dice, Shape shape, int axis) {
  for (int64_t& size : shape) size = dice.one_in(3) ? dice.between(1, size) : size;
  shape[axis] = dice.between(1, 12);
  return shape;
}

}  // namespace

TEST_CASE("the gathers match the reference") {
  check_seeds("gather", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    const Shape shape = any_shape(dice);
    const int axis = any_axis(dice, shape);
    const auto batch = static_cast<int>(dice.between(0, axis));
    Shape picked = shape.slice(0, batch);
    if (!dice.one_in(4)) picked.push_back(dice.pick({1, 2, 7, 20}));
    return {graph.add(ops::Gather, {any_data(graph, dice, shape), graph.feed(indices_into(dice, shape[axis], picked))},
                      {{attr::axis, axis}, {attr::batch_dims, batch}})};
  });
  check_seeds("gather", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    const Shape shape = any_shape(dice);
    const int axis = any_axis(dice, shape);
    const Tensor indices = indices_into(dice, shape[axis], picked_within(dice, shape, axis));
    return {graph.add(ops::GatherElements, {any_data(graph, dice, shape), graph.feed(indices)}, {{attr::axis, axis}})};
  });
  check_seeds("gather", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    const Shape shape = any_shape(dice);
    const int batch = any_axis(dice, shape);
    Shape picked = shape.slice(0, batch);
    picked.append({dice.pick({1, 4, 30}), dice.between(1, shape.rank() - batch)});
    return {graph.add(ops::GatherND,
                      {any_data(graph, dice, shape), graph.feed(tuples_into(dice, shape, batch, picked))},
                      {{attr::batch_dims, batch}})};
  });
}

TEST_CASE("the scatters match the reference, in place too, where indices repeat") {
  check_seeds("scatter", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    const Shape shape = any_shape(dice);
    const ElementType type = one_of(dice, {kFloat32, kInt32, kInt64});
    const auto numbers = [&](const Shape& dims) { return graph.feed(dice.integers(type, dims, -1, 1)); };
    const ValueId data = graph.add(ops::Add, {numbers(shape), numbers(shape)});
    const auto reduction = static_cast<ScatterReduction>(dice.between(0, 4));
    const int axis = any_axis(dice, shape);
    if (dice.one_in(2)) {
      const Shape picked = picked_within(dice, shape, axis);
      return {graph.add(ops::ScatterElements,
                        {data, graph.feed(indices_into(dice, shape[axis], picked)), numbers(picked)},
                        {{attr::axis, axis}, {attr::reduction, reduction}})};
    }
    Shape updated{dice.pick({1, 4, 30})};
    const Tensor tuples = tuples_into(dice, shape, 0, {updated[0], axis + 1});
    updated.append(shape.slice(axis + 1, shape.rank()));
    return {graph.add(ops::ScatterND, {data, graph.feed(tuples), numbers(updated)}, {{attr::reduction, reduction}})};
  });
}

TEST_CASE("an index out of range is reported with its value, and the session goes on") {
  for (const OpRef op :
       {OpRef(ops::Gather), OpRef(ops::GatherElements), OpRef(ops::GatherND), OpRef(ops::ScatterElements)}) {
    const Tensor indices = Tensor::zeros(kInt64, {5000, 1});
    FedModel made = make_model(
        [&](FedGraph& graph) -> std::vector<ValueId> {
          std::vector<ValueId> inputs{graph.feed(noise({7, 1}, 0)), graph.feed(indices)};
          if (op == ops::ScatterElements) inputs.push_back(graph.feed(noise({5000, 1}, 1)));
          return {graph.add(op, inputs, {})};
        },
        true);
    Session session(std::move(made.model), {.threads = 2});
    indices.set_int(4321, -8);
    CHECK_THROWS_WITH(session.run(made.fed), doctest::Contains("the index -8 is out of range for an axis of size 7"));
    indices.set_int(4321, -7);
    CHECK_NOTHROW(session.run(made.fed));
  }
}

TEST_CASE("the operators on lines match the reference, ties included") {
  check_seeds("top_k", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    const Shape shape = any_shape(dice);
    const int axis = any_axis(dice, shape);
    const ValueId inputs[] = {graph.feed(dice.integers(one_of(dice, {kFloat32, kInt32}), shape, -9, 9)),
                              graph.weights(i64({dice.between(1, shape[axis])}))};
    return graph.add_with_outputs(ops::TopK, inputs, 2, {{attr::line_axis, axis}, {attr::largest, dice.one_in(2)}});
  });
  check_seeds("arg_extreme", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    const Shape shape = any_shape(dice);
    return {graph.add(dice.one_in(2) ? ops::ArgMax : ops::ArgMin,
                      {graph.feed(dice.integers(one_of(dice, {kFloat32, kInt32}), shape, -3, 3))},
                      {{attr::axis, any_axis(dice, shape)}, {attr::select_last_index, dice.one_in(2)}})};
  });
  check_seeds("running_sums", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    const Shape shape = any_shape(dice);
    const Tensor data =
        dice.one_in(2) ? dice.reals(shape) : dice.integers(one_of(dice, {kInt32, kInt64}), shape, -9, 9);
    return {graph.add(ops::CumSum, {graph.feed(data), graph.weights(i64({any_axis(dice, shape)}))},
                      {{attr::exclusive, dice.one_in(2)}, {attr::reverse, dice.one_in(2)}})};
  });
}

TEST_CASE("the operators that allocate their outputs match the reference") {
  check_seeds("non_zero", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    return {
        graph.add(ops::NonZero, {graph.feed(dice.integers(one_of(dice, {kBool, kFloat32}), any_shape(dice), 0, 1))})};
  });
  check_seeds("unique", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    const ValueId input = any_data(graph, dice, any_shape(dice));
    return graph.add_with_outputs(ops::Unique, {&input, 1}, 4, {{attr::sorted, dice.one_in(2)}});
  });
  check_seeds("suppress_boxes", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    const int64_t count = dice.pick({1, 6, 150});
    const Tensor boxes = dice.integers(kFloat32, {2, count, 4}, -6, 6);
    const Tensor scores = dice.integers(kFloat32, {2, 3, count}, -5, 20);
    for (const double odd : {double{NAN}, HUGE_VAL, -HUGE_VAL}) {
      boxes.set_real(dice.between(0, 8 * count - 1), odd);
      scores.set_real(dice.between(0, 6 * count - 1), odd);
    }
    return {graph.add(ops::NonMaxSuppression,
                      {graph.feed(boxes), graph.feed(scores), graph.weights(i64({dice.between(0, count)})),
                       graph.weights(f32({0.25 * static_cast<double>(dice.between(0, 3))})),
                       graph.weights(dice.one_in(2) ? f32({3}) : Tensor{})},
                      {{attr::center_point_box, dice.one_in(2)}})};
  });
}

TEST_CASE("tiles, triangles and borders that repeat the input match the reference") {
  check_seeds("expand", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    const Shape shape = any_shape(dice);
    const Tensor repeats = dice.integers(kInt64, {shape.rank()}, 1, 3);
    repeats.set_int(any_axis(dice, shape), 2);
    return {graph.add(ops::Tile, {any_data(graph, dice, shape), graph.weights(repeats)})};
  });
  check_seeds("triangle", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    return {graph.add(ops::Trilu,
                      {any_data(graph, dice, any_shape(dice, 2)), graph.feed(i64({}, {dice.between(-6, 6)}))},
                      {{attr::upper, dice.one_in(2)}})};
  });
  check_seeds("pad", 0, [](FedGraph& graph, Dice& dice) -> std::vector<ValueId> {
    Shape shape = any_shape(dice);
    shape.back() += 1;
    std::vector<int64_t> pads;
    for (int i = 0; i < 2 * shape.rank(); ++i)
      pads.push_back(dice.between(0, std::min<int64_t>(shape[i % shape.rank()] - 1, 4)));
    pads.back() = std::max<int64_t>(pads.back(), 1);
    return {graph.add(ops::Pad, {any_data(graph, dice, shape), graph.weights(i64(pads))},
                      {{attr::pad_mode, static_cast<PadMode>(dice.between(1, 4))}})};
  });
}
