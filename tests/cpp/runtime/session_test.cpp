#include "runtime/session.h"

#include <doctest/doctest.h>

#include "backends/both_backends.h"
#include "ops/standard/ops.h"

using namespace lanewise;
using namespace lanewise::op_test;
using enum ElementType;

namespace {

std::vector<Tensor> run_with(Session& session, const Inputs& inputs, const RunOptions& options = {}) {
  return session.run(inputs, options);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return text(name_of(error.code()), ": ", error.what());
  }
  return "no error";
}

/// Adds 1 to its input `trips` times, and also gives each intermediate sum.
Model counting_loop() {
  const auto recipe = [](FedGraph& graph) {
    Graph body;
    Builder inner(body, Builder::Scope::kSubgraph);
    inner.input(kInt64, Shape{});
    const ValueId condition = inner.input(kBool, Shape{});
    const ValueId sum = inner.add(ops::Add, {inner.input(kFloat32, std::nullopt), inner.scalar(kFloat32, 1)});
    body.outputs = {condition, sum, sum};
    const ValueId inputs[] = {graph.feed(i64({}, {0})), kNoValue, graph.feed(f32({0}))};
    return graph.add_with_outputs(ops::Loop, inputs, 2, {{attr::carried, 1}}, {body});
  };
  return make_model(recipe, true).model;
}

Model doubling(const Shape& shape, bool is_static) {
  const auto recipe = [&](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId x = graph.feed(Tensor::zeros(kFloat32, shape));
    return {graph.add(ops::Add, {x, x})};
  };
  return make_model(recipe, is_static).model;
}

}  // namespace

TEST_CASE("one session serves more shapes than it caches plans for") {
  for (const MemoryPolicy policy : {MemoryPolicy::kNormal, MemoryPolicy::kMinimize}) {
    Session session(doubling({1}, false), {.memory_policy = policy});
    for (int round = 0; round < 40; ++round) {
      const Tensor x = counting({round * 7 % 13});
      CHECK(difference(run_with(session, {x})[0], run(ops::Add, {x, x})) == 0);
    }
  }
}

TEST_CASE("an output that the caller holds is not overwritten, and one that it let go is used again") {
  Session session(doubling({2}, true), {});
  const Tensor held = run_with(session, {f32({1, 2})})[0];
  const void* second = run_with(session, {f32({3, 4})})[0].data;
  CHECK(shown(held) == "float32 [2] 2 4");
  CHECK(run_with(session, {f32({5, 6})})[0].data == second);
}

TEST_CASE("shapes may depend on an input's elements and on computed ones") {
  const auto recipe = [](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId x = graph.feed(f32({0}));
    const ValueId shape = graph.feed(i64({0}));
    const ValueId found = graph.add(ops::NonZero, {x});
    return {graph.add(ops::Reshape, {graph.add(ops::Neg, {x}), shape}),
            graph.add(ops::Reshape, {x, graph.add(ops::Abs, {shape})}),
            graph.add(ops::Gather, {graph.add(ops::Neg, {x}), found})};
  };
  Session session(make_model(recipe, false).model, {});
  const Tensor x = f32({0, 2, 0, 4, 5, 0});
  for (const int64_t rows : {2, 3, 2}) {
    const std::vector<Tensor> outputs = run_with(session, {x, i64({rows, 6 / rows})});
    CHECK(outputs[0].shape == Shape{rows, 6 / rows});
    CHECK(outputs[1].shape == Shape{rows, 6 / rows});
    CHECK(shown(outputs[2]) == "float32 [1, 3] -2 -4 -5");
  }
  CHECK(error_of([&] { run_with(session, {x, i64({4, 2})}); }).starts_with("SHAPE_MISMATCH: an unnamed Reshape node"));
  CHECK(run_with(session, {x, i64({6})})[1].shape == Shape{6});
}

TEST_CASE("a loop can be paused and resumed, and ended by a timeout") {
  Session session(counting_loop(), {});
  session.start(Inputs{i64({}, {3000}), f32({0.5})});
  int slices = 1;
  while (!session.resume(1e-9)) ++slices;
  std::vector<Tensor> outputs;
  outputs = session.finish();
  CHECK(slices > 1);
  CHECK(shown(outputs[0]) == "float32 [1] 3000.5");
  CHECK(outputs[1].shape == Shape{3000, 1});

  CHECK(error_of([&] { run_with(session, {i64({}, {INT64_MAX}), f32({0})}, {.timeout = 5}); }).starts_with("TIMEOUT"));
  CHECK(shown(run_with(session, {i64({}, {2}), f32({1})})[1]) == "float32 [2, 1] 2 3");
}

TEST_CASE("state that grows stays in the session until it is reset") {
  const auto recipe = [](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId token = graph.feed(f32({1, 1}, {0}));
    const ValueId cache = graph.add(ops::Concat, {graph.feed(f32({1, 1}, {0})), token}, {{attr::axis, 1}});
    return {graph.add(ops::ReduceSum, {cache, graph.ints({1})}), cache};
  };
  Model model = make_model(recipe, false).model;
  const SessionOptions options{.state = {{model.inputs[1].name, model.outputs[1].name}}};
  Session session(std::move(model), options);
  REQUIRE(session.inputs().size() == 1);
  const auto total_after = [&](double token) { return run_with(session, {f32({1, 1}, {token})})[0].real_at(0); };
  CHECK(total_after(1) == 1);
  CHECK(total_after(2) == 3);
  CHECK(error_of([&] { run_with(session, {f32({2, 1}, {1, 1})}); }).starts_with("SHAPE_MISMATCH"));
  CHECK(total_after(4) == 7);
  session.reset();
  CHECK(total_after(8) == 8);
}

TEST_CASE("a wrong input is named, with what was expected and the likely cure") {
  Session session(doubling({1, 4, 4, 3}, true), {});
  CHECK(error_of([&] { run_with(session, {counting({1, 3, 4, 4})}); }) ==
        "INPUT_SHAPE: input \"value0\" has dims [1, 3, 4, 4], but the model expects [1, 4, 4, 3]. The data looks "
        "channels-first; this model is channels-last.");
  CHECK(error_of([&] { run_with(session, {counting({4, 4, 3})}); }).ends_with("Add a leading batch dimension of 1."));
  CHECK(error_of([&] { run_with(session, {i64({1})}); }).starts_with("INPUT_TYPE: input \"value0\" is int64"));
  CHECK(error_of([&] { run_with(session, {}); }).starts_with("INPUT_MISSING: input \"value0\""));
  CHECK(error_of([&] { run_with(session, {f32({1}), f32({1})}); }).starts_with("INPUT_UNKNOWN"));
}

TEST_CASE("at every memory limit a load and a run succeed or fail cleanly, and leak no buffer") {
  const auto recipe = [](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId x =
        graph.add(ops::Conv, {graph.feed(noise({1, 10, 10, 16}, 1)), graph.weights(noise({16, 3, 3, 16}, 2))});
    return {graph.add(ops::NonZero, {graph.add(ops::Softmax, {graph.add(ops::Transpose, {x})})})};
  };
  int failures = 0;
  for (int64_t limit = 0;; limit += 2000) {
    auto [model, fed] = make_model(recipe, true);
    const SessionOptions options{.memory = std::make_shared<MemoryAccount>(limit)};
    const std::string error = error_of([&model = model, &fed = fed, &options] {
      Session session(std::move(model), options);
      run_with(session, fed);
    });
    CHECK(options.memory->used == 0);
    if (error == "no error") break;
    REQUIRE(error.starts_with("OUT_OF_MEMORY"));
    ++failures;
  }
  CHECK(failures > 10);
}

TEST_CASE("views, consecutive slices and the parts of a concatenation take no memory of their own") {
  const auto recipe = [](FedGraph& graph) -> std::vector<ValueId> {
    const ValueId x = graph.feed(noise({4, 256}, 1));
    ValueId both = graph.add(ops::Concat, {graph.add(ops::Tanh, {x}), graph.add(ops::Softmax, {x})}, {{attr::axis, 0}});
    both = graph.add(ops::Softmax, {graph.add(ops::Reshape, {both, graph.ints({2, -1})})});
    return {graph.add(ops::ReduceMax, {graph.add(ops::Slice, {both, graph.ints({1}), graph.ints({2})})})};
  };
  auto [model, fed] = make_model(recipe, true);
  Session session(std::move(model), {});
  run_with(session, fed);
  CHECK(session.memory().arena == 2 * 4 * 256 * 4);
}

TEST_CASE("backends and their options are checked against what is declared") {
  const auto load = [](const SessionOptions& options) {
    return error_of([&] { const Session session(doubling({1}, true), options); });
  };
  CHECK(load({.backends = {"gpu"}}).ends_with("unknown backend \"gpu\". The backends are: simd, reference."));
  CHECK(load({.backend_options = {{"gpu", {}}}}).starts_with("INVALID_OPTION"));
  CHECK(load({.backend_options = {{"simd", {{"exactRouding", true}}}}}).find("exactRounding") != std::string::npos);
  CHECK(load({.backend_options = {{"simd", {{"winograd", 1}}}}}).starts_with("INVALID_OPTION"));
  static_assert(!std::is_constructible_v<OptionValue, double> && !std::is_constructible_v<OptionValue, int64_t>);
}
