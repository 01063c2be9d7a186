#include "formats/tflite/subgraph.h"

#include "base/interrupt.h"
#include "formats/tflite/mappings.h"
#include "ops/registry.h"

namespace lanewise::tflite {
namespace {

/// Many operators may share one tensor, and each node has a copy of its name.
std::string short_name(const TensorInfo& info) {
  constexpr size_t kMaxLength = 1024;
  return info.name.substr(0, kMaxLength);
}

template <class Mapper>
Mapper only(const std::vector<Mapper>& linked, const char* part) {
  if (linked.empty()) fail_not_linked(part);
  return linked[0];
}

bool has_quantized_operand(const Operator& op) {
  for (size_t i = 0; i < op.input_count(); ++i) {
    if (op.has_input(i) && op.input_info(i).quantization) return true;
  }
  for (size_t i = 0; i < op.output_count(); ++i) {
    if (op.output_info(i).quantization) return true;
  }
  return false;
}

}  // namespace

int32_t stored_zero(const TensorInfo& info) { return info.quantization ? info.quantization->zero_points[0] : 0; }

int64_t ImportContext::variable_number(const std::string& name) {
  return variable_numbers.emplace(name, std::ssize(variable_numbers)).first->second;
}

Subgraph::Subgraph(ImportContext& shared, int64_t index, TermBuilder& target, Variables& current, int depth)
    : context(shared), builder(target), variables(current), index_(index), depth_(depth) {}

std::vector<Term> Subgraph::map(std::span<const Term> inputs) {
  const Table table = context.file.subgraph(index_);
  const std::vector<int64_t> input_tensors = table.ints(field::kSubgraphInputs);
  if (input_tensors.size() != inputs.size()) {
    fail(ErrorCode::kModelInvalid, "subgraph ", index_, " has ", input_tensors.size(), " inputs, but is given ",
         inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) define(input_tensors[i], inputs[i]);
  const Tables operators = table.tables(field::kOperators);
  for (int64_t i = 0; i < operators.size(); ++i) map_operator(operators.at(i));
  std::vector<Term> outputs;
  for (const int64_t tensor : table.ints(field::kSubgraphOutputs)) outputs.push_back(value(tensor));
  return outputs;
}

std::vector<Term> Subgraph::call(int64_t index, std::span<const Term> inputs, TermBuilder& target,
                                 Variables& current) const {
  count_steps(std::ssize(current));
  if (depth_ >= limits::kMaxNesting) {
    fail(ErrorCode::kLimitExceeded, "subgraphs call each other more than ", limits::kMaxNesting, " deep");
  }
  return Subgraph(context, index, target, current, depth_ + 1).map(inputs);
}

void Subgraph::map_operator(const Table& table) {
  if (++context.mapped_operators > limits::kMaxNodes) {
    fail(ErrorCode::kLimitExceeded, "the model has more than ", limits::kMaxNodes, " operators");
  }
  const OperatorCode& code = context.file.code_of(table);
  const Operator op(*this, table, code.name);
  const Node origin{.name = op.output_count() > 0 ? short_name(op.output_info()) : "", .origin = code.name};
  builder.set_origin(origin.name, origin.origin);
  try {
    const Mapping* mapping = find_mapping(code);
    if (!mapping) return only(linked_user_mappers(), "registerOperator").map(op);
    const bool is_quantized = !code.is_custom && has_quantized_operand(op);
    if (is_quantized && only(linked_quantized_mappers(), "TFLite's integer operators").map(op)) return;
    mapping->map(op, mapping->graph_op);
  } catch (Error& error) {
    error.add_context(origin.describe());
    throw;
  }
}

Term Subgraph::value(int64_t tensor) {
  const TensorInfo& declared = info(tensor);
  const auto known = values_.find(tensor);
  if (known != values_.end()) return known->second;
  if (declared.is_variable) {
    const int64_t number = variable_of(tensor);
    ConstantPtr& initial = context.initial_values[number];
    if (!initial) {
      count_steps(checked_byte_size(declared.type, declared.shape));
      initial = Constant::from_tensor(Tensor::filled(declared.type, declared.shape, stored_zero(declared)));
    }
    return read_variable(number);
  }
  // An empty constant has no buffer to tell it by.
  if (!declared.constant && declared.shape.count() != 0) {
    fail(ErrorCode::kModelInvalid, "the tensor ", Quoted{declared.name},
         " has no elements in the file, and no earlier operator computes it");
  }
  const Term id = declared.constant ? builder.constant(declared.constant)
                                    : builder.constant(Tensor::zeros(declared.type, declared.shape));
  define(tensor, id);
  return id;
}

void Subgraph::define(int64_t tensor, Term value) {
  const TensorInfo& declared = info(tensor);
  if (value.type() != declared.type && !declared.is_list) {
    fail(ErrorCode::kModelInvalid, "the tensor ", Quoted{declared.name}, " is declared as ", declared.type,
         ", but comes out as ", value.type());
  }
  value.name_as(short_name(declared));
  values_[tensor] = value;
}

int64_t Subgraph::variable_of(int64_t tensor) const {
  return context.variable_number(text("tensor ", tensor, " of ", index_));
}

Term Subgraph::read_variable(int64_t number) const {
  if (const auto current = variables.find(number); current != variables.end()) return current->second;
  const auto initial = context.initial_values.find(number);
  if (initial == context.initial_values.end()) {
    fail(ErrorCode::kModelInvalid, "it reads a variable that nothing has set");
  }
  return builder.constant(initial->second);
}

void Subgraph::assign_variable(int64_t number, Term value) const {
  context.assigned.insert(number);
  variables[number] = value;
}

}  // namespace lanewise::tflite
