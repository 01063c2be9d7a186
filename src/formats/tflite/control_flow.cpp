// Branches, loops, calls and resource variables. A variable that a run changes is passed through every branch and
// loop as one more value, and a variable's handle is a constant that holds its number.

#include <utility>

#include "formats/term.h"
#include "formats/tflite/mappings.h"
#include "formats/tflite/subgraph.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

std::vector<Term> inputs_from(const Operator& op, size_t first) {
  std::vector<Term> inputs;
  for (size_t i = first; i < op.input_count(); ++i) inputs.push_back(op.input(i));
  return inputs;
}

void check_output_count(const Operator& op, size_t count) {
  if (count != op.output_count()) {
    fail(ErrorCode::kModelInvalid, "it has ", op.output_count(), " outputs, but its subgraph gives ", count);
  }
}

Term as_condition(std::span<const Term> values) {
  if (values.size() != 1 || values[0].type() != kBool) fail(ErrorCode::kModelInvalid, "its condition is not one bool");
  return values[0].rank() == 0 ? values[0] : reshape_to(values[0], {});
}

Graph branch(const Operator& op, int field) {
  Graph graph;
  TermBuilder builder(graph, Builder::Scope::kSubgraph);
  std::vector<Term> inputs = inputs_from(op, 1);
  for (Term& input : inputs) input = builder.pass_in(input);
  Variables variables = op.subgraph.variables;
  for (auto& [number, value] : variables) value = builder.pass_in(value);
  add_outputs(op.subgraph.call(op.options.scalar<int32_t>(field), inputs, builder, variables));
  check_output_count(op, graph.outputs.size());
  for (const auto& [number, value] : op.subgraph.variables) graph.outputs.push_back(variables[number].id);
  return graph;
}

void map_if(const Operator& op, OpRef) {
  const Term condition = op.input(0);
  std::vector<Term> captured = inputs_from(op, 1);
  for (const auto& [number, value] : op.subgraph.variables) captured.push_back(value);
  std::erase_if(captured, [&](Term value) { return value.value().constant != nullptr; });
  captured.insert(captured.begin(), as_condition(std::span(&condition, 1)));
  std::vector<Graph> branches;
  for (const int field : {0, 1}) branches.push_back(branch(op, field));
  const size_t count = branches[0].outputs.size();
  if (count == 0) return;
  const std::vector<Term> outputs = emit_outputs(ops::If, captured, count, {}, std::move(branches));
  size_t next = 0;
  for (; next < op.output_count(); ++next) op.set_output(outputs[next], next);
  for (auto& [number, value] : op.subgraph.variables) value = outputs[next++];
}

/// One operand of a WHILE, or one variable.
struct LoopValue {
  Term outer;
  /// False for one that the body hands on as it came, such as a weight.
  bool is_carried = true;
  /// What is taken to hold in every iteration.
  std::optional<Shape> shape;
};

Graph loop_body(const Operator& op, const std::vector<LoopValue>& values) {
  enum : uint8_t { kCondition, kBody };
  Graph graph;
  TermBuilder builder(graph, Builder::Scope::kSubgraph);
  builder.input(kInt64, Shape{});
  builder.input(kBool, Shape{});
  std::vector<Term> inner(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].is_carried) inner[i] = builder.input(values[i].outer.type(), values[i].shape);
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i].is_carried) inner[i] = builder.pass_in(values[i].outer);
  }
  Variables variables = op.subgraph.variables;
  size_t next = op.input_count();
  for (auto& [number, value] : variables) value = inner[next++];
  inner.resize(op.input_count());

  std::vector<Term> results = op.subgraph.call(op.options.scalar<int32_t>(kBody), inner, builder, variables);
  check_output_count(op, results.size());
  graph.outputs = {
      as_condition(op.subgraph.call(op.options.scalar<int32_t>(kCondition), results, builder, variables)).id};
  for (const auto& [number, value] : op.subgraph.variables) results.push_back(variables[number]);
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].is_carried) graph.outputs.push_back(results[i].id);
  }
  return graph;
}

/// Gives up what the body does not keep of each carried shape, and returns whether there was any such.
bool loosen_shapes(const Graph& body, std::vector<LoopValue>& values) {
  bool loosened = false;
  size_t next = 1;
  for (LoopValue& value : values) {
    if (!value.is_carried) continue;
    const std::optional<Shape>& result = body.values[body.outputs[next++]].shape;
    if (!value.shape) continue;
    std::optional<Shape> kept = result && result->rank() == value.shape->rank() ? value.shape : std::nullopt;
    for (int axis = 0; kept && result && axis < kept->rank(); ++axis) {
      if ((*kept)[axis] != (*result)[axis]) (*kept)[axis] = kUnknownDim;
    }
    loosened |= kept != value.shape;
    value.shape = kept;
  }
  return loosened;
}

void map_while(const Operator& op, OpRef) {
  check_output_count(op, op.input_count());
  std::vector<Term> operands = inputs_from(op, 0);
  const Term enters =
      as_condition(op.subgraph.call(op.options.scalar<int32_t>(0), operands, op.builder, op.subgraph.variables));
  for (const auto& [number, value] : op.subgraph.variables) operands.push_back(value);

  const Table body_table = op.subgraph.context.file.subgraph(op.options.scalar<int32_t>(1));
  const std::vector<int64_t> taken = body_table.ints(field::kSubgraphInputs);
  const std::vector<int64_t> given = body_table.ints(field::kSubgraphOutputs);
  std::vector<LoopValue> values;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool is_unchanged = i < op.input_count() && i < taken.size() && i < given.size() && taken[i] == given[i];
    values.push_back({operands[i], !is_unchanged, operands[i].value().shape});
  }

  // Shapes that hold before the loop, and that the body keeps, hold throughout.
  std::vector<Graph> body(1);
  for (int attempt = 0; attempt == 0 || loosen_shapes(body[0], values); ++attempt) {
    for (LoopValue& value : values) {
      if (attempt >= 3) value.shape.reset();
    }
    body[0] = loop_body(op, values);
  }

  std::vector<Term> inputs{Term{}, enters};
  for (const LoopValue& value : values) {
    if (value.is_carried) inputs.push_back(value.outer);
  }
  const size_t carried = inputs.size() - 2;
  for (const LoopValue& value : values) {
    if (!value.is_carried && !value.outer.value().constant) inputs.push_back(value.outer);
  }
  if (carried > 0) {
    const std::vector<Term> results =
        emit_outputs(ops::Loop, inputs, carried, {{attr::carried, carried}}, std::move(body));
    size_t next = 0;
    for (LoopValue& value : values) {
      if (value.is_carried) value.outer = results[next++];
    }
  }
  size_t next = 0;
  for (; next < op.output_count(); ++next) op.set_output(values[next].outer, next);
  for (auto& [number, value] : op.subgraph.variables) value = values[next++].outer;
}

/// A named operation that carries its own definition as a subgraph.
void map_composite(const Operator& op, OpRef) {
  const std::vector<Term> outputs =
      op.subgraph.call(op.options.scalar<int32_t>(1), inputs_from(op, 0), op.builder, op.subgraph.variables);
  check_output_count(op, outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) op.set_output(outputs[i], i);
}

/// The subgraph that gives variables their first values is evaluated here, at load.
void map_call_once(const Operator& op, OpRef) {
  ImportContext& context = op.subgraph.context;
  const auto index = op.options.scalar<int32_t>(0);
  if (!context.initializers.insert(index).second) return;
  Graph graph;
  TermBuilder builder(graph);
  Variables variables;
  std::set<int64_t> assigned_in_runs = std::exchange(context.assigned, {});
  op.subgraph.call(index, {}, builder, variables);
  context.assigned = std::move(assigned_in_runs);
  for (const auto& [number, value] : variables) {
    if (!value.value().constant) {
      fail(ErrorCode::kUnsupported, "a variable's first value, ", Quoted{value.value().name}, ", is not a constant");
    }
    context.initial_values[number] = value.value().constant;
  }
}

void map_var_handle(const Operator& op, OpRef) {
  const std::string name = text(Quoted{op.options.string(0)}, op.options.string(1));
  op.set_output(op.builder.scalar(kInt64, static_cast<double>(op.subgraph.context.variable_number(name))));
}

void map_read_variable(const Operator& op, OpRef) { op.set_output(op.subgraph.read_variable(op.constant_int(0))); }

void map_assign_variable(const Operator& op, OpRef) { op.subgraph.assign_variable(op.constant_int(0), op.input(1)); }

constexpr Mapping kMappings[] = {
    {"ASSIGN_VARIABLE", map_assign_variable},
    {"CALL_ONCE", map_call_once},
    {"IF", map_if},
    {"READ_VARIABLE", map_read_variable},
    {"STABLEHLO_COMPOSITE", map_composite},
    {"VAR_HANDLE", map_var_handle},
    {"WHILE", map_while},
};

}  // namespace

std::span<const Mapping> control_flow_mappings() { return kMappings; }

}  // namespace lanewise::tflite
