#include "ops/op_case.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "ops/builder.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"

namespace lanewise::op_test {
namespace {

enum class Knowledge : uint8_t { kNothing, kRanks, kAllButOneAxis, kShapes, kParameters };

/// A graph of one node, whose inputs are known only in part.
Graph sketch_graph(const OpDef& op, const Inputs& inputs, size_t outputs, const Attributes& attributes,
                   Knowledge knowledge) {
  Graph graph;
  Builder builder(graph);
  std::vector<ValueId> ids;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = inputs[i];
    std::optional<Shape> shape = input.shape;
    if (knowledge == Knowledge::kNothing) shape.reset();
    if (knowledge == Knowledge::kRanks) shape = Shape::filled(input.rank(), kUnknownDim);
    if (knowledge == Knowledge::kAllButOneAxis && i == 0 && input.rank() > 0) (*shape)[input.rank() / 2] = kUnknownDim;
    if (!input) {
      ids.push_back(kNoValue);
    } else if (input.type == ElementType::kSequence) {
      ids.push_back(builder.input(ElementType::kFloat32, std::nullopt));
    } else if (op.reads_value_of(i) && knowledge != Knowledge::kNothing && knowledge != Knowledge::kShapes) {
      ids.push_back(builder.constant(input));
    } else {
      ids.push_back(builder.input(input.type, shape));
    }
  }
  graph.outputs = builder.add_with_outputs(op, ids, outputs, attributes);
  return graph;
}

std::vector<Tensor> evaluate(const OpDef& op, Inputs inputs, size_t output_count, const Attributes& attributes) {
  const Graph graph = sketch_graph(op, inputs, output_count, attributes, Knowledge::kNothing);
  std::vector<Tensor> outputs(output_count);
  std::vector<Tensor*> input_pointers;
  std::vector<Tensor*> output_pointers;
  for (Tensor& input : inputs) input_pointers.push_back(input ? &input : nullptr);
  for (size_t i = 0; i < output_count; ++i) {
    outputs[i].type = graph.values[graph.outputs[i]].type;
    output_pointers.push_back(&outputs[i]);
  }
  evaluate_allocating({graph.nodes.back(), input_pointers, output_pointers});
  return outputs;
}

}  // namespace

Tensor typed(ElementType type, const Shape& shape, const Numbers& values) {
  const Tensor tensor = Tensor::allocate(type, shape);
  REQUIRE(tensor.count() == values.size());
  for (size_t i = 0; i < values.size(); ++i) tensor.set_real(i, values[i]);
  return tensor;
}

Tensor f32(const Shape& shape, const Numbers& values) { return typed(ElementType::kFloat32, shape, values); }

Tensor f32(const Numbers& values) { return f32({std::ssize(values)}, values); }

Tensor i64(const Shape& shape, const std::vector<int64_t>& values) {
  REQUIRE(shape.count() == std::ssize(values));
  return Tensor::copy_of(ElementType::kInt64, shape, values.data());
}

Tensor i64(const std::vector<int64_t>& values) { return Tensor::from_ints(values); }

Tensor counting(const Shape& shape) {
  const Tensor tensor = Tensor::allocate(ElementType::kFloat32, shape);
  for (size_t i = 0, count = tensor.count(); i < count; ++i) tensor.as<float>()[i] = static_cast<float>(i);
  return tensor;
}

Tensor noise(const Shape& shape, int seed) {
  std::minstd_rand random(seed + 1);
  random.discard(3);
  const Tensor tensor = Tensor::allocate(ElementType::kFloat32, shape);
  for (float& value : std::span(tensor.as<float>(), tensor.count())) {
    value = static_cast<float>(random() % 2001) / 1000 - 1;
  }
  return tensor;
}

std::vector<const OpDef*> all_definitions() {
  std::vector<const OpDef*> all;
  for (const OpFamily family : linked_op_families()) {
    for (const OpDef& definition : family()) all.push_back(&definition);
  }
  return all;
}

std::vector<Tensor> run_all(OpRef type, const Inputs& inputs, size_t count, const Attributes& attributes) {
  const OpDef& op = definition_of(type);
  const std::vector<Tensor> outputs = evaluate(op, inputs, count, attributes);
  for (const Knowledge knowledge : {Knowledge::kNothing, Knowledge::kRanks, Knowledge::kAllButOneAxis,
                                    Knowledge::kShapes, Knowledge::kParameters}) {
    const Graph graph = sketch_graph(op, inputs, count, attributes, knowledge);
    for (size_t i = 0; i < count; ++i) {
      const std::optional<Shape>& said = graph.values[graph.outputs[i]].shape;
      const Shape& real = outputs[i].shape;
      if (said && !std::equal(said->begin(), said->end(), real.begin(), real.end(), dims_agree)) {
        FAIL_CHECK(text(type->name, " is sketched as ", *said, " but gives ", real));
      }
    }
  }
  return outputs;
}

Tensor run(OpRef op, const Inputs& inputs, const Attributes& attributes) {
  return run_all(op, inputs, 1, attributes)[0];
}

std::string sketched(OpRef op, const Shape& first, const Inputs& others, const Attributes& attributes) {
  Graph graph;
  Builder builder(graph);
  std::vector<ValueId> ids{builder.input(ElementType::kFloat32, first)};
  for (const Tensor& other : others) ids.push_back(other ? builder.constant(other) : kNoValue);
  const std::optional<Shape>& shape = builder[builder.add(op, ids, attributes)].shape;
  return shape ? text(shape->span()) : "unknown";
}

std::string failure(OpRef op, const Inputs& inputs, const Attributes& attributes, size_t outputs) {
  try {
    evaluate(definition_of(op), inputs, outputs, attributes);
  } catch (const Error& error) {
    return text(name_of(error.code()), ": ", error.what());
  }
  return {};
}

std::string shown(const Tensor& tensor) {
  std::string result = text(tensor.type, " ", tensor.shape.span());
  for (size_t i = 0; i < tensor.count(); ++i) {
    if (is_float(tensor.type)) {
      char digits[32];
      const double value = tensor.real_at(i);
      std::snprintf(digits, sizeof digits, " %.5g", std::fabs(value) < 1e-6 ? 0 : value);
      result += std::isnan(value) ? " nan" : digits;
    } else if (tensor.type == ElementType::kUint64) {
      result += text(" ", tensor.as<uint64_t>()[i]);
    } else {
      result += text(" ", tensor.int_at(i));
    }
  }
  return result;
}

double difference(const Tensor& actual, const Tensor& expected) {
  if (actual.shape != expected.shape) return INFINITY;
  double largest = 1;
  double gap = 0;
  for (size_t i = 0, count = actual.count(); i < count; ++i) {
    const double distance = std::fabs(actual.real_at(i) - expected.real_at(i));
    if (std::isnan(distance)) return INFINITY;
    largest = std::max(largest, std::fabs(expected.real_at(i)));
    gap = std::max(gap, distance);
  }
  return gap / largest;
}

}  // namespace lanewise::op_test
