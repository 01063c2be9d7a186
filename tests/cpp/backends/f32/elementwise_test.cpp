#include "kernels/f32/elementwise.h"

#include <doctest/doctest.h>

#include <cmath>

#include "backends/both_backends.h"
#include "backends/simd/lowering/elementwise_table.h"
#include "ops/quantized/ops.h"

using namespace lanewise;
using namespace lanewise::op_test;

namespace {

Shape broadcastable_to(Shape shape, Dice& dice) {
  for (int64_t& dim : shape) dim = dice.one_in(3) ? 1 : dim;
  return shape.slice(static_cast<int>(dice.between(0, shape.rank())), shape.rank());
}

}  // namespace

TEST_CASE("each vector function is close to the reference over all magnitudes, and passes NaN and infinity on") {
  Numbers values{0, NAN, INFINITY, -INFINITY, 88.7, 88.8, -87, -100, -110, 1e30, -1e30};
  for (int i = -400; i <= 100; ++i) values.insert(values.end(), {std::exp(i / 20.0), -std::exp(i / 20.0)});
  Numbers others = values;
  std::rotate(others.begin(), others.begin() + 14, others.end());
  const Attributes parameters{
      {attr::min, 0.25}, {attr::max, 0.5}, {attr::alpha, 0.25}, {attr::slope, 0.25}, {attr::offset, 0.5}};
  for (const OpDef* op : all_definitions()) {
    const kernels::ElementwiseFunction* function =
        vector_function_of(op->type, ElementType::kFloat32, ElementType::kFloat32);
    if (!function || op->type == ops::Where) continue;
    Attributes attributes;
    for (const Key<double>* key : {&attr::min, &attr::max, &attr::alpha, &attr::slope, &attr::offset}) {
      if (op->type->takes(*key)) attributes.set({*key, parameters[*key]});
    }
    const Inputs inputs = op->min_inputs == 2 ? Inputs{f32(values), f32(others)} : Inputs{f32(values)};
    const Tensor expected = run(op->type, inputs, attributes);
    const Tensor actual = Tensor::allocate(expected.type, expected.shape);
    function->run({inputs[0].as<float>(), inputs.back().as<float>(), actual.as<float>(), values.size(), 0.25F, 0.5F});
    // These subtract nearly equal numbers in their tails, so their error is absolute there.
    constexpr OpRef kCancelling[] = {ops::Gelu, ops::GeluTanh, ops::HardSigmoid, ops::HardSwish, ops::Elu};
    const bool cancels = std::ranges::count(kCancelling, op->type) > 0;
    for (size_t i = 0; i < values.size(); ++i) {
      const double want = expected.real_at(i);
      const double got = actual.real_at(i);
      const bool is_close =
          std::isnan(want) ? std::isnan(got)
                           : got == want || std::fabs(got - want) <= 1e-6 * std::fabs(want) + (cancels ? 1e-6 : 1e-35);
      if (!is_close) FAIL_CHECK(text(op->type->name, "(", values[i], ", ", others[i], ") is ", got, ", not ", want));
    }
  }
}

TEST_CASE("elementwise operators with any broadcasting run as one pass and match the reference") {
  constexpr OpRef kOps[] = {ops::Add, ops::Sub, ops::Mul, ops::Max, ops::PRelu};
  for (int seed = 0; seed < 150; ++seed) {
    const auto recipe = [&](FedGraph& graph) -> std::vector<ValueId> {
      Dice dice(seed);
      const Shape shape{dice.between(1, 3), dice.between(1, 5), dice.pick({1, 3, 40}), dice.pick({1, 3, 8, 33, 600})};
      std::vector<ValueId> made{graph.feed(dice.reals(shape))};
      for (int64_t links = dice.between(1, 7); links > 0; --links) {
        const Tensor leaf = dice.reals(broadcastable_to(shape, dice));
        ValueId operands[] = {made.back(),
                              dice.one_in(3) ? made[dice.between(0, std::ssize(made) - 1)] : graph.weights(leaf)};
        if (dice.one_in(2)) std::swap(operands[0], operands[1]);
        made.push_back(graph.add(kOps[dice.between(0, 4)], operands, {}));
        if (dice.one_in(3)) made.push_back(graph.add(ops::Tanh, {made.back()}));
      }
      return {made.back()};
    };
    const Comparison result = compare_backends(recipe, true, Dice(seed).options());
    INFO("seed ", seed);
    CHECK(result.difference < 1e-5);
    CHECK(result.kernels == "elementwise_f32 ");
  }
}

TEST_CASE("a chain longer than one pass can hold is split") {
  const auto recipe = [](FedGraph& graph) -> std::vector<ValueId> {
    ValueId x = graph.feed(noise({9, 70}, 0));
    for (int i = 0; i < 30; ++i) x = graph.add(ops::Tanh, {graph.add(ops::Add, {x, graph.weights(noise({70}, i))})});
    return {x};
  };
  const Comparison result = compare_backends(recipe, true);
  CHECK(result.difference < 1e-5);
  CHECK(result.count("elementwise_f32") == 4);
}
