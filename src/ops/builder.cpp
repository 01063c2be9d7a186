#include "ops/builder.h"

#include <algorithm>

#include "base/interrupt.h"
#include "ops/derivation.h"
#include "ops/fold_budget.h"
#include "ops/registry.h"

namespace lanewise {
namespace {

/// Deferred constants that build on others run again for each use, and recurse; past this many, a result is kept
/// instead.
constexpr int kMaxDeferredCost = 24;

/// Tensors for an `OpCall` outside a run.
class Operands {
 public:
  explicit Operands(const Node& node) : node_(node), tensors_(node.inputs.size() + node.outputs.size()) {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const bool absent = i < node.inputs.size() && node.inputs[i] == kNoValue;
      pointers_.push_back(absent ? nullptr : &tensors_[i]);
    }
  }

  Tensor& input(size_t index) { return tensors_[index]; }
  Tensor& output(size_t index) { return tensors_[node_.inputs.size() + index]; }
  OpCall call() const {
    const std::span<Tensor* const> all(pointers_);
    return {node_, all.first(node_.inputs.size()), all.subspan(node_.inputs.size())};
  }

 private:
  const Node& node_;
  std::vector<Tensor> tensors_;
  std::vector<Tensor*> pointers_;
};

std::vector<Tensor> evaluate(const Derivation& deferred) {
  Operands operands(deferred.node);
  for (size_t i = 0; i < deferred.inputs.size(); ++i) {
    if (deferred.inputs[i]) operands.input(i) = deferred.inputs[i]->load();
  }
  std::vector<Tensor> outputs(deferred.output_types.size());
  for (size_t i = 0; i < outputs.size(); ++i) operands.output(i).type = deferred.output_types[i];
  evaluate_allocating(operands.call());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = operands.output(i);
  return outputs;
}

bool is_cheap(const OpCall& call) {
  if (!call.node.op->operations) return true;
  double allowed = limits::kMaxFoldedOperations;
  for (const Tensor* input : call.inputs) allowed += input ? 4 * static_cast<double>(input->count()) : 0;
  return call.node.op->operations(call) <= allowed;
}

void check_signature(const Node& node) {
  const OpDef& op = *node.op;
  const auto input_count = static_cast<int64_t>(node.inputs.size());
  if (input_count > op.max_inputs) {
    fail(ErrorCode::kModelInvalid, "it has ", input_count, " inputs, but takes at most ", op.max_inputs);
  }
  for (int i = 0; i < op.min_inputs; ++i) {
    if (node.input(i) == kNoValue) fail(ErrorCode::kModelInvalid, "input ", i, " is missing");
  }
  if (node.outputs.empty() || static_cast<int64_t>(node.outputs.size()) > op.max_outputs) {
    fail(ErrorCode::kModelInvalid, "it has ", node.outputs.size(), " outputs, but gives 1 to ", op.max_outputs);
  }
  for (const Attributes::Entry& entry : node.attributes.entries()) {
    if (!op.type->takes(*entry.key)) fail(ErrorCode::kInternal, op.type->name, " takes no such ", entry.key->name);
  }
}

}  // namespace

const Value& Builder::operator[](ValueId id) const {
  if (id < 0 || static_cast<size_t>(id) >= graph_.values.size()) {
    fail(ErrorCode::kModelInvalid, "an input that it needs is missing");
  }
  return graph_.values[id];
}

const Node* Builder::producer(ValueId id) const {
  return id >= 0 && static_cast<size_t>(id) < producers_.size() ? producers_[id] : nullptr;
}

void Builder::set_origin(std::string_view name, std::string_view op_type) {
  origin_name_ = name;
  origin_type_ = op_type;
}

ValueId Builder::new_value(Value value) {
  if (static_cast<int64_t>(graph_.values.size()) >= limits::kMaxValues) {
    fail(ErrorCode::kLimitExceeded, "the graph has more than ", limits::kMaxValues, " tensors");
  }
  count_steps(1);
  graph_.values.push_back(std::move(value));
  return static_cast<ValueId>(graph_.values.size() - 1);
}

ValueId Builder::input(ElementType type, const std::optional<Shape>& shape) {
  if (shape && shape->is_static()) checked_byte_size(type, *shape);
  graph_.inputs.push_back(new_value({.type = type, .shape = shape}));
  return graph_.inputs.back();
}

ValueId Builder::constant(ConstantPtr constant) {
  return new_value({.type = constant->type(), .shape = constant->shape(), .constant = std::move(constant)});
}

ValueId Builder::constant(const Tensor& tensor) { return constant(Constant::from_tensor(tensor)); }

ValueId Builder::scalar(ElementType type, double value) { return constant(Tensor::filled(type, {}, value)); }

ValueId Builder::ints(std::span<const int64_t> values) { return constant(Tensor::from_ints(values)); }

ValueId Builder::add(OpRef op, std::initializer_list<ValueId> inputs, std::initializer_list<Attribute> attributes) {
  return add(op, std::span(inputs.begin(), inputs.size()), Attributes(attributes));
}

ValueId Builder::add(OpRef op, std::span<const ValueId> inputs, const Attributes& attributes) {
  return add_with_outputs(op, inputs, 1, attributes)[0];
}

std::vector<ValueId> Builder::add_with_outputs(OpRef op, std::span<const ValueId> inputs, size_t output_count,
                                               const Attributes& attributes, std::vector<Graph> subgraphs) {
  return add_with_outputs(definition_of(op), inputs, output_count, attributes, std::move(subgraphs));
}

std::vector<ValueId> Builder::add_with_outputs(const OpDef& op, std::span<const ValueId> inputs, size_t output_count,
                                               const Attributes& attributes, std::vector<Graph> subgraphs) {
  if (output_count > kAnyCount) fail(ErrorCode::kLimitExceeded, "it has more than ", kAnyCount, " outputs");
  std::vector<ValueId> outputs(output_count);
  for (ValueId& output : outputs) output = new_value({});
  append({&op,
          op.type,
          origin_name_,
          origin_type_,
          {inputs.begin(), inputs.end()},
          outputs,
          attributes,
          std::move(subgraphs)});
  return outputs;
}

ValueId Builder::add_copy(Node node) {
  const ValueId output = new_value({});
  node.outputs = {output};
  append(std::move(node));
  return output;
}

void Builder::append(Node node) {
  if (static_cast<int64_t>(graph_.nodes.size()) >= limits::kMaxNodes) {
    fail(ErrorCode::kLimitExceeded, "the graph has more than ", limits::kMaxNodes, " nodes");
  }
  check_signature(node);
  count_steps(std::ssize(node.inputs));
  std::vector<const Value*> inputs;
  for (const ValueId id : node.inputs) inputs.push_back(id == kNoValue ? nullptr : &(*this)[id]);
  std::vector<Value*> outputs;
  for (const ValueId id : node.outputs) {
    Value& output = graph_.values[id];
    if (!inputs.empty() && inputs[0]) output.type = inputs[0]->type;
    output.shape.reset();
    outputs.push_back(&output);
  }

  try {
    if (node.op->sketch) node.op->sketch({node, inputs, outputs});
    if (infer_and_fold(node)) return;
  } catch (const Error& error) {
    const bool depends_on_run = error.code() == ErrorCode::kShapeMismatch || error.code() == ErrorCode::kInvalidValue;
    if (scope_ == Scope::kMain || !depends_on_run) throw;
    for (Value* output : outputs) output->shape.reset();
  }
  graph_.nodes.push_back(std::move(node));
  producers_.resize(graph_.values.size());
  for (const ValueId id : graph_.nodes.back().outputs) producers_[id] = &graph_.nodes.back();
}

bool Builder::infer_and_fold(const Node& node) {
  const OpDef& op = *node.op;
  if (op.has(kAllocates)) return false;
  Operands operands(node);
  bool all_constant = true;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoValue) continue;
    const Value& input = graph_.values[node.inputs[i]];
    if (!input.is_static() || (op.reads_value_of(i) && !input.constant)) return false;
    all_constant &= input.constant != nullptr;
    operands.input(i) = op.reads_value_of(i) ? input.constant->load() : Tensor{input.type, *input.shape};
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) operands.output(i).type = graph_.values[node.outputs[i]].type;
  infer_checked(operands.call());
  for (size_t i = 0; i < node.outputs.size(); ++i) graph_.values[node.outputs[i]].shape = operands.output(i).shape;

  if (op.has(kShapeOnly) && !op.has(kImpure)) {
    evaluate_allocating(operands.call());
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      graph_.values[node.outputs[i]].constant = Constant::from_tensor(operands.output(i));
    }
    return true;
  }
  return all_constant && !op.has(kImpure) && !node.epilogue && is_cheap(operands.call()) && fold(node);
}

bool Builder::fold(const Node& node) {
  const auto deferred = std::make_shared<Derivation>(node);
  int64_t input_bytes = 0;
  int64_t largest_input_bytes = 0;
  int cost = 1;
  for (const ValueId id : node.inputs) {
    deferred->inputs.push_back(id == kNoValue ? nullptr : graph_.values[id].constant);
    if (id == kNoValue) continue;
    input_bytes += deferred->inputs.back()->bytes();
    largest_input_bytes = std::max(largest_input_bytes, deferred->inputs.back()->bytes());
    cost += deferred->inputs.back()->cost();
  }
  int64_t output_bytes = 0;
  for (const ValueId id : node.outputs) {
    const Value& output = graph_.values[id];
    deferred->output_types.push_back(output.type);
    output_bytes += checked_byte_size(output.type, *output.shape);
  }

  const bool is_deferred = node.outputs.size() == 1 && output_bytes > Constant::kSmallBytes && cost <= kMaxDeferredCost;
  Value& first = graph_.values[node.outputs[0]];
  if (is_deferred) first.constant = deferred->find_result();
  if (is_deferred && first.constant) return true;

  FoldBudget* budget = FoldBudget::current();
  if (budget && !budget->take(input_bytes, largest_input_bytes, output_bytes)) return false;

  if (is_deferred) {
    first.constant =
        Constant::deferred(first.type, *first.shape, [deferred] { return evaluate(*deferred)[0]; }, cost, deferred);
    deferred->remember(first.constant);
    return true;
  }
  const std::vector<Tensor> results = evaluate(*deferred);
  for (size_t i = 0; i < results.size(); ++i) {
    graph_.values[node.outputs[i]].constant = Constant::from_tensor(results[i]);
  }
  return true;
}

}  // namespace lanewise
