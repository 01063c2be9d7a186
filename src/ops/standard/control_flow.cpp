// If and Loop. The executor runs them itself, so that it can stop between any two of their steps.

#include "ops/op.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

void check_counts(const Graph& graph, size_t inputs, size_t outputs) {
  if (graph.inputs.size() != inputs || graph.outputs.size() != outputs) {
    fail(ErrorCode::kModelInvalid, "a subgraph has ", graph.inputs.size(), " inputs and ", graph.outputs.size(),
         " outputs, but needs ", inputs, " and ", outputs);
  }
}

void check_same_type(const Value& a, const Value& b) {
  if (a.type != b.type) {
    fail(ErrorCode::kModelInvalid, "the subgraph value ", Quoted{b.name}, " is ", b.type, ", but must be ", a.type);
  }
}

/// What holds for a value that may be either.
std::optional<Shape> either_shape(const Value& a, const Value& b) {
  if (!a.shape || a.rank() != b.rank()) return std::nullopt;
  Shape shape = *a.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != (*b.shape)[axis]) shape[axis] = kUnknownDim;
  }
  return shape;
}

void sketch_if(const Sketch& sketch) {
  const std::vector<Graph>& branches = sketch.node.subgraphs;
  if (branches.size() != 2) fail(ErrorCode::kModelInvalid, "it needs two branches");
  for (const Graph& branch : branches) {
    check_counts(branch, sketch.inputs.size() - 1, sketch.outputs.size());
    for (size_t i = 0; i < branch.inputs.size(); ++i) {
      check_same_type(sketch.input(i + 1), branch.values[branch.inputs[i]]);
    }
  }
  for (size_t i = 0; i < sketch.outputs.size(); ++i) {
    const Value& then_value = branches[0].values[branches[0].outputs[i]];
    const Value& else_value = branches[1].values[branches[1].outputs[i]];
    check_same_type(then_value, else_value);
    sketch.output(i).type = then_value.type;
    sketch.output(i).shape = either_shape(then_value, else_value);
  }
}

void sketch_loop(const Sketch& sketch) {
  if (sketch.node.subgraphs.size() != 1) fail(ErrorCode::kModelInvalid, "it needs a body");
  const Graph& body = sketch.node.subgraphs[0];
  const auto carried = static_cast<uint64_t>(sketch.attributes()[attr::carried]);
  if (sketch.inputs.size() < 2 || carried > sketch.inputs.size() - 2 || carried > sketch.outputs.size()) {
    fail(ErrorCode::kModelInvalid, "it has too few inputs or outputs for ", carried, " carried values");
  }
  check_counts(body, sketch.inputs.size(), sketch.outputs.size() + 1);
  check_same_type({.type = ElementType::kInt64}, body.values[body.inputs[0]]);
  check_same_type({.type = ElementType::kBool}, body.values[body.inputs[1]]);
  for (size_t i = 2; i < body.inputs.size(); ++i) check_same_type(sketch.input(i), body.values[body.inputs[i]]);
  for (size_t i = 0; i < sketch.outputs.size(); ++i) {
    const Value& result = body.values[body.outputs[i + 1]];
    Value& output = sketch.output(i);
    output.type = result.type;
    if (i < carried) {
      check_same_type(sketch.input(i + 2), result);
      output.shape = either_shape(sketch.input(i + 2), result);
    } else if (result.shape) {
      output.shape = result.shape;
      output.shape->insert(0, kUnknownDim);
    }
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::If, .max_inputs = kAnyCount, .max_outputs = kAnyCount, .sketch = sketch_if},
    {.type = ops::Loop, .min_inputs = 0, .max_inputs = kAnyCount, .max_outputs = kAnyCount, .sketch = sketch_loop},
};

}  // namespace

std::span<const OpDef> control_flow_ops() { return kOps; }

}  // namespace lanewise
