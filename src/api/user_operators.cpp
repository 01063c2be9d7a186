#include "api/user_operators.h"

#include <algorithm>
#include <cstring>

#include "ops/standard/ops.h"

namespace lanewise::api {
namespace {

using ffi::RetValue;

const UserOperator& operator_of(const Node& node) { return *static_cast<const UserOperator*>(node.op); }

std::string_view options_of(const Node& node) { return node.attributes[attr::options]; }

RetValue describe_operand(const Tensor* tensor) {
  if (!tensor) return {};
  return ffi::make_map({{"type", tensor->type}, {"dims", ffi::make_int_array(tensor->shape.span())}});
}

/// A node may leave out trailing outputs, so more results than outputs are no error.
const std::vector<RetValue>& results_for(const OpCall& call, const RetValue& returned, std::string_view part) {
  const std::vector<RetValue>& results = returned.ptr<ffi::ArrayObject>()->items;
  if (results.size() < call.outputs.size()) {
    fail(ErrorCode::kCallback, "the operator's ", part, " gave ", results.size(), " results, but the node has ",
         call.outputs.size(), " outputs.");
  }
  return results;
}

void sketch(const Sketch& sketch) {
  const std::vector<ElementType>& types = operator_of(sketch.node).output_types;
  for (size_t i = 0; i < sketch.outputs.size(); ++i) {
    Value& output = sketch.output(i);
    if (i < types.size()) output.type = types[i];
    if (output.type == ElementType::kNone) output.type = ElementType::kFloat32;
  }
}

void infer(const OpCall& call) {
  const RetValue returned =
      operator_of(call.node).shape_rule(ffi::make_array(call.inputs, describe_operand), options_of(call.node));
  const std::vector<RetValue>& shapes = results_for(call, returned, "shape rule");
  for (size_t i = 0; i < call.outputs.size(); ++i) call.output(i).shape = ffi::to_shape(shapes[i]);
}

void evaluate(const OpCall& call) {
  const auto lend = [](const Tensor* tensor) { return tensor ? RetValue(ffi::make_tensor(*tensor)) : RetValue(); };
  const RetValue returned = operator_of(call.node).compute(ffi::make_array(call.inputs, lend), options_of(call.node),
                                                           ffi::make_array(call.outputs, describe_operand));
  const std::vector<RetValue>& results = results_for(call, returned, "function");
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const Tensor result = results[i].ptr<ffi::TensorObject>()->owned();
    const Tensor& output = call.output(i);
    if (result.type != output.type || result.shape != output.shape) {
      fail(ErrorCode::kCallback, "the operator's function gave a ", result.type, " tensor with dims ", result.shape,
           " for output ", i, ", but its outputTypes and shape rule say ", output.type, " and ", output.shape, ".");
    }
    if (output.bytes() > 0) std::memcpy(output.data, result.data, output.bytes());
  }
}

}  // namespace

UserOperators::UserOperators(const ffi::PodValue& lookup) {
  if (!lookup.is_null()) lookup_ = ffi::PackedFunc(lookup);
}

const OpDef* UserOperators::find(std::string_view name) {
  if (const auto known = found_.find(name); known != found_.end()) return &known->second;
  const RetValue definition = lookup_ ? lookup_(name) : RetValue();
  if (definition.is_null()) return nullptr;

  const ffi::MapObject& parts = *definition.ptr<ffi::MapObject>();
  UserOperator made{{.type = ops::User,
                     .min_inputs = 0,
                     .max_inputs = kAnyCount,
                     .max_outputs = kAnyCount,
                     .sketch = sketch,
                     .infer = infer,
                     .evaluate = evaluate},
                    ffi::PackedFunc(parts["shapeRule"]),
                    ffi::PackedFunc(parts["compute"])};
  for (const RetValue& type : ffi::items_of(parts["outputTypes"])) made.output_types.push_back(type.as<ElementType>());
  return &found_.emplace(name, std::move(made)).first->second;
}

}  // namespace lanewise::api
