#include <doctest/doctest.h>

#include <cmath>
#include <cstring>

#include "backends/both_backends.h"
#include "backends/simd/lowering/elementwise_table.h"
#include "kernels/tester.h"
#include "ops/standard/ops.h"

using namespace lanewise;
using namespace lanewise::op_test;
using enum ElementType;

namespace {

constexpr ElementType kTypes[] = {kFloat32, kFloat16, kFloat64, kInt8,   kInt16,  kInt32,
                                  kInt64,   kUint8,   kUint16,  kUint32, kUint64, kBool};

/// With ties, and numbers at and past the ends of each type's range.
Tensor awkward(ElementType type, const Shape& shape, Dice& dice) {
  constexpr double kReals[] = {0,     -0.0,  0.5,  1.5,     -2.5, 255.9, 256,   -129,     65519, 65520,
                               1e-7F, 6e-5F, 3e9F, -0x1p31, 1e19, -1e19, 1e300, INFINITY, NAN};
  constexpr int64_t kIntegers[] = {127, 128, -128, 32768, INT32_MAX, INT32_MIN, 1LL << 32, INT64_MAX, INT64_MIN};
  const Tensor tensor = dice.integers(type, shape, -3, 3);
  for (size_t i = 0; i < tensor.count(); ++i) {
    if (dice.one_in(2)) continue;
    if (is_float(type)) {
      tensor.set_real(i, kReals[dice.between(0, std::ssize(kReals) - 1)]);
    } else {
      tensor.set_int(i, kIntegers[dice.between(0, std::ssize(kIntegers) - 1)]);
    }
  }
  return tensor;
}

bool are_equal(const Tensor& a, const Tensor& b) {
  if (a.type != b.type || a.shape != b.shape) return false;
  if (!is_float(a.type)) return std::memcmp(a.data, b.data, a.bytes()) == 0;
  for (size_t i = 0; i < a.count(); ++i) {
    if (a.real_at(i) != b.real_at(i) && !(std::isnan(a.real_at(i)) && std::isnan(b.real_at(i)))) return false;
  }
  return true;
}

/// Requires equal outputs of the two backends, and returns the SIMD one's kernels.
std::string run_both(const GraphRecipe& recipe, int threads = 1) {
  FedModel reference = make_model(recipe, true);
  FedModel tuned = make_model(recipe, true);
  Session session(std::move(tuned.model), {.threads = threads});
  const std::vector<Tensor> actual = session.run(tuned.fed, {.profile = true});
  CHECK(are_equal(actual[0], Session(std::move(reference.model), {.backends = {"reference"}}).run(reference.fed)[0]));
  std::string kernels;
  for (const NodeProfile& node : session.profile(false)) kernels += text(node.kernel, " ");
  return kernels;
}

Shape broadcastable_to(Shape shape, Dice& dice) {
  for (int64_t& dim : shape) dim = dice.one_in(3) ? 1 : dim;
  return shape;
}

}  // namespace

TEST_CASE("each function of other types than float32 gives the reference's elements, and writes no others") {
  for (const ElementwiseFamily family : linked_elementwise_families()) {
    for (const ElementwiseRow& row : family()) {
      if (row.type == kFloat32 && row.result == kFloat32 && row.op != ops::Where) continue;
      INFO(text(row.op->name, " from ", row.type, " to ", row.result));
      int arity = 0;
      for (const OpDef* op : all_definitions()) arity = op->type == row.op ? op->min_inputs : arity;
      for (const int64_t count : {1, 7, 16, 33, 150}) {
        Dice dice(static_cast<int>(count));
        Inputs inputs;
        for (int i = 0; i < arity; ++i)
          inputs.push_back(awkward(arity == 3 && i == 0 ? kBool : row.type, {count}, dice));
        const bool divides = row.op == ops::Div || row.op == ops::FloorDiv || row.op == ops::Mod || row.op == ops::Fmod;
        for (int64_t i = 0; divides && i < count; ++i) inputs[1].set_int(i, dice.pick({-7, -2, 1, 2, 3, 1000}));
        const Tensor expected =
            run(row.op, inputs, row.op == ops::Cast ? Attributes{{attr::to, row.result}} : Attributes{});
        kernels::tester::GuardedBytes out(expected.bytes());
        row.function->run({.a = inputs[0].data,
                           .b = inputs[arity > 1 ? 1 : 0].data,
                           .out = out.data(),
                           .count = expected.count(),
                           .c = inputs.back().data});
        CHECK(are_equal({row.result, {count}, out.data()}, expected));
      }
    }
  }
}

TEST_CASE("every Cast is one pass that matches the reference") {
  for (const ElementType from : kTypes) {
    for (const ElementType to : kTypes) {
      if (from == to) continue;
      INFO(text(from, " to ", to));
      const std::string kernels = run_both([&](FedGraph& graph) -> std::vector<ValueId> {
        Dice dice(1);
        return {graph.add(ops::Cast, {graph.feed(awkward(from, {3, 401}, dice))}, {{attr::to, to}})};
      });
      if (from != kUint64 && to != kUint64) CHECK(kernels == "elementwise ");
    }
  }
}

TEST_CASE("chains that mix types and broadcast match the reference") {
  constexpr OpRef kArithmetic[] = {ops::Add, ops::Sub, ops::Mul, ops::Min, ops::Max};
  constexpr OpRef kRelations[] = {ops::Equal, ops::Less, ops::LessOrEqual, ops::Greater, ops::GreaterOrEqual};
  constexpr OpRef kLogic[] = {ops::And, ops::Or, ops::Xor};
  constexpr ElementType kComputed[] = {kFloat32, kFloat64, kInt8, kInt16, kInt32, kInt64, kUint8, kUint32, kBool};
  for (int seed = 0; seed < 300; ++seed) {
    INFO("seed ", seed);
    const std::string kernels = run_both([&](FedGraph& graph) -> std::vector<ValueId> {
      Dice dice(seed);
      const Shape shape{dice.between(1, 3), dice.pick({3, 5, 40}), dice.pick({3, 8, 33, 600})};
      ValueId x = graph.feed(awkward(kComputed[seed % 9], shape, dice));
      for (int64_t nodes = dice.between(1, 6); nodes > 0; --nodes) {
        const ElementType type = graph[x].type;
        const auto other = [&](ElementType of) { return graph.feed(awkward(of, broadcastable_to(shape, dice), dice)); };
        const int64_t kind = dice.between(0, 4);
        if (kind == 0) {
          x = graph.add(ops::Cast, {x}, {{attr::to, kComputed[dice.between(0, 8)]}});
        } else if (kind == 1) {
          x = graph.add(kRelations[dice.between(0, 4)], {other(type), x});
        } else if (kind == 2) {
          x = graph.add(ops::Where, {graph.add(ops::Less, {x, other(type)}), other(type), x});
        } else if (type == kBool) {
          x = graph.add(kLogic[dice.between(0, 2)], {graph.add(ops::Not, {x}), other(type)});
        } else if (kind == 3 && is_integer(type)) {
          x = graph.add(dice.one_in(2) ? ops::Div : ops::Mod, {x, graph.weights(dice.integers(type, {}, 2, 9))});
        } else {
          x = graph.add(kArithmetic[dice.between(0, 4)], {x, other(type)});
        }
      }
      return {x};
    });
    for (size_t at = 0; at < kernels.size(); at = kernels.find(' ', at) + 1) {
      CHECK(kernels.substr(at).starts_with("elementwise"));
    }
  }
}

TEST_CASE("a selection and a sine run inside the product that feeds them") {
  const Comparison result = compare_backends(
      [](FedGraph& graph) -> std::vector<ValueId> {
        Dice dice(0);
        const ValueId product =
            graph.add(ops::MatMul, {graph.feed(noise({50, 20}, 0)), graph.weights(noise({20, 37}, 1))});
        const ValueId mask = graph.feed(dice.integers(kBool, {50, 1}, 0, 1));
        return {graph.add(ops::Where, {mask, graph.add(ops::Sin, {product}), graph.weights(noise({37}, 2))})};
      },
      true);
  CHECK(result.difference < 1e-5);
  CHECK(result.kernels == "gemm_f32 ");
}

TEST_CASE("an integer division by zero is still reported") {
  FedModel made = make_model(
      [](FedGraph& graph) -> std::vector<ValueId> {
        return {graph.add(ops::Div,
                          {graph.feed(Tensor::filled(kInt32, {99}, 7)), graph.weights(Tensor::zeros(kInt32, {}))})};
      },
      true);
  Session session(std::move(made.model), {});
  CHECK_THROWS_WITH(session.run(made.fed), doctest::Contains("7 is divided by zero"));
}
