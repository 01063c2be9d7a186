#include "formats/onnx/scope.h"

#include "base/interrupt.h"
#include "formats/onnx/converters.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

/// Each of the nodes that one node becomes has a copy of its name.
constexpr size_t kMaxNodeName = 1024;

/// A function's body is read again for each call, so a small file could ask for any amount of this work.
void count_lookup(std::string_view name) {
  constexpr int64_t kLookupSteps = 32;
  count_steps(kLookupSteps + std::ssize(name) / 4);
}

void count_reading(const NodeProto& node) {
  for (const std::string* name : {&node.op_type, &node.domain, &node.overload}) count_lookup(*name);
  count_steps(std::ssize(node.inputs) + std::ssize(node.outputs));
}

std::string function_key(const NodeProto& node) { return node.qualified_type() + ":" + node.overload; }

void convert_user_op(const OpDef& op, SourceNode& node) {
  node.set_outputs(emit_user_op(node.builder(), op, node.inputs(), node.output_count(), node.attributes_as_json()));
}

}  // namespace

ModelContext::ModelContext(const ModelProto& model, const ByteSourcePtr& source, const ImportOptions& options)
    : options_(options), weights_(source, options) {
  for (const FunctionProto& function : model.functions) functions_[function_key(function.signature)] = &function;
}

const FunctionProto* ModelContext::function_for(const NodeProto& node) const {
  if (functions_.empty()) return nullptr;
  const auto found = functions_.find(function_key(node));
  return found == functions_.end() ? nullptr : found->second;
}

std::string ModelContext::user_op_name(const NodeProto& node) const {
  if (!options_.find_user_op) return {};
  if (options_.find_user_op(node.qualified_type())) return node.qualified_type();
  return options_.find_user_op(node.op_type) ? node.op_type : std::string();
}

void ModelContext::enter_node() {
  if (++node_count_ > limits::kMaxNodes) {
    fail(ErrorCode::kLimitExceeded, "the model has more than ", limits::kMaxNodes, " nodes");
  }
  if (depth_++ > limits::kMaxNesting) {
    fail(ErrorCode::kLimitExceeded, "functions and subgraphs are nested more than ", limits::kMaxNesting, " deep");
  }
}

Scope::Scope(const Scope& outer, Frame& frame)
    : model_(outer.model_),
      frame_(frame),
      opset_(outer.opset_),
      outer_(&outer),
      function_(outer.function_),
      call_(outer.call_) {}

std::vector<const ValueInfoProto*> free_inputs(const GraphProto& graph) {
  std::unordered_map<std::string_view, size_t> initializers;
  for (const TensorProto& initializer : graph.initializers) initializers.emplace(initializer.name, 0);
  std::vector<const ValueInfoProto*> inputs;
  for (const ValueInfoProto& input : graph.inputs) {
    if (!initializers.contains(input.name)) inputs.push_back(&input);
  }
  return inputs;
}

std::vector<Term> Scope::convert(const GraphProto& graph, std::span<const Term> arguments) {
  const std::vector<const ValueInfoProto*> inputs = free_inputs(graph);
  if (inputs.size() != arguments.size()) {
    fail(ErrorCode::kModelInvalid, "its body has ", inputs.size(), " inputs, but is given ", arguments.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) define(inputs[i]->name, arguments[i]);
  for (const TensorProto& initializer : graph.initializers) {
    try {
      // Of two initializers with one name the last counts, as in other runtimes.
      terms_.erase(initializer.name);
      define(initializer.name, constant(initializer));
    } catch (Error& error) {
      error.add_context(text("initializer ", Quoted{initializer.name}));
      throw;
    }
  }
  for (const NodeProto& node : graph.nodes) convert_node(node);
  std::vector<Term> outputs;
  for (const ValueInfoProto& output : graph.outputs) outputs.push_back(find(output.name));
  return outputs;
}

Term Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope; scope = scope->outer_) {
    count_lookup(name);
    const auto found = scope->terms_.find(name);
    if (found != scope->terms_.end()) return frame_.reach(found->second);
  }
  fail(ErrorCode::kModelInvalid, "the value ", Quoted{name}, " is no input, initializer or output of an earlier node");
}

Term Scope::constant(const TensorProto& tensor) const {
  return {&builder(), builder().constant(model_.weights().constant(tensor)), data_type_of(tensor.data_type).narrow};
}

SourceNode::BoundAttribute Scope::call_attribute(std::string_view name) {
  if (!call_) fail(ErrorCode::kModelInvalid, "an attribute refers to ", Quoted{name}, " outside a function");
  if (const SourceNode::BoundAttribute* given = call_->find(name)) return *given;
  for (const AttributeProto& fallback : function_->signature.attributes) {
    count_lookup(name);
    if (fallback.name == name) return {name, &fallback, this};
  }
  return {};
}

void Scope::define(std::string_view name, const Term& term) {
  count_lookup(name);
  if (!terms_.emplace(name, term).second) fail(ErrorCode::kModelInvalid, "two values have the name ", Quoted{name});
  // A function's names repeat with each call, so they would identify nothing.
  if (!term || function_) return;
  std::string& known_name = term.builder->graph().values[term.id].name;
  if (known_name.empty()) known_name = name;
}

void Scope::convert_node(const NodeProto& proto) {
  const std::string& name = proto.name.empty() && !proto.outputs.empty() ? proto.outputs[0] : proto.name;
  try {
    model_.enter_node();
    count_reading(proto);
    SourceNode node(proto, *this);
    builder().set_origin(std::string_view(name).substr(0, kMaxNodeName), proto.op_type);
    if (const FunctionProto* function = model_.function_for(proto)) {
      call_function(*function, proto, node);
    } else if (node.output_count() > 0) {
      if (const Converter* converter = find_converter(proto.qualified_type())) {
        node.set_graph_op(converter->graph_op);
        if (const Term first = converter->convert(node)) node.set_output(0, first);
      } else {
        convert_user_op(*model_.options().find_user_op(model_.user_op_name(proto)), node);
      }
      node.check_attributes_read();
    }
    for (size_t i = 0; i < node.output_count(); ++i) {
      if (!node.wants_output(i)) continue;
      if (!node.outputs()[i]) fail(ErrorCode::kUnsupported, "output ", i, " is not supported");
      define(proto.outputs[i], node.outputs()[i]);
    }
    model_.leave_node();
  } catch (Error& error) {
    // Any other type is text from the file.
    const bool is_built_in = find_converter(proto.qualified_type()) != nullptr;
    error.add_context(
        text("node ", Quoted{name}, " (", is_built_in ? proto.op_type : text(Quoted{proto.op_type}), ")"));
    throw;
  }
}

void Scope::call_function(const FunctionProto& function, const NodeProto& proto, SourceNode& call) {
  Scope body(model_, frame_, function.opset > 0 ? function.opset : opset_);
  body.function_ = &function;
  body.call_ = &call;
  std::vector<Term> arguments(call.inputs().begin(), call.inputs().end());
  if (arguments.size() < function.body.inputs.size()) arguments.resize(function.body.inputs.size());
  const std::vector<Term> outputs = body.convert(function.body, arguments);
  if (outputs.size() < call.output_count()) {
    fail(ErrorCode::kModelInvalid, "it has ", proto.outputs.size(), " outputs, but its function gives ",
         outputs.size());
  }
  call.set_outputs(outputs);
}

}  // namespace lanewise::onnx
