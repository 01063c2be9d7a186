#include "runtime/input_check.h"

#include <algorithm>

#include "base/error.h"

namespace lanewise {
namespace {

bool accepts(const Shape& declared, const Shape& given) {
  if (declared.rank() != given.rank()) return false;
  for (int axis = 0; axis < declared.rank(); ++axis) {
    if (declared[axis] != kUnknownDim && declared[axis] != given[axis]) return false;
  }
  return true;
}

std::string describe_dims(const Port& port, const Shape& declared) {
  std::string dims;
  for (size_t axis = 0; axis < declared.span().size(); ++axis) {
    const bool is_named = axis < port.dim_names.size() && !port.dim_names[axis].empty();
    const int64_t dim = declared.span()[axis];
    append_listed(dims, dim != kUnknownDim ? text(dim) : is_named ? text(Quoted{port.dim_names[axis]}) : "any");
  }
  return text("[", dims, "]");
}

std::string_view likely_cure(const Shape& declared, const Shape& given) {
  if (given.rank() == 4 && accepts(declared, given.permuted({0, 2, 3, 1}))) {
    return "The data looks channels-first; this model is channels-last.";
  }
  if (given.rank() == 4 && accepts(declared, given.permuted({0, 3, 1, 2}))) {
    return "The data looks channels-last; this model is channels-first.";
  }
  if (given.rank() + 1 == declared.rank() && accepts(declared, given.padded_to(declared.rank()))) {
    return "Add a leading batch dimension of 1.";
  }
  return "Resize or reshape the data to fit. If the model works at other sizes too, give them in the load option "
         "shapes.";
}

bool is_plain(const Port& port) { return port.kind == PortKind::kTensor && !port.is_optional; }

/// Whether `value` has the form and the element type of the port's kind. Its dims are not checked.
bool has_form(const Port& port, const Tensor& value) {
  if (port.kind == PortKind::kTensor) return value.type == port.type;
  if (value.type != ElementType::kSequence) return false;
  const std::vector<Tensor>& items = value.items();
  if (port.kind == PortKind::kSequence) return std::ranges::count(items, port.type, &Tensor::type) == std::ssize(items);
  if (items.size() != 2 || items[0].type != port.key_type || items[1].type != port.type) return false;
  const int rank = items[1].rank();
  return (rank == 1 || (rank == 2 && port.kind == PortKind::kMaps)) && items[0].shape == Shape{items[1].shape.back()};
}

bool holds(const Port& port, const Tensor& value) {
  if (!port.is_optional) return has_form(port, value);
  if (value.type != ElementType::kSequence) return false;
  return value.items().empty() || (value.items().size() == 1 && has_form(port, value.items()[0]));
}

std::string describe_type(const Port& port) {
  return text(port.is_optional ? "an optional " : "a ", name_of(port.kind), " of ", port.type);
}

}  // namespace

void check_input(const Port& port, const Tensor& tensor) {
  if (!is_plain(port)) {
    if (holds(port, tensor)) return;
    fail(ErrorCode::kInputType, "input ", Quoted{port.name}, " must be ", describe_type(port),
         ". Make its tensors with that type.");
  }
  if (tensor.type != port.type) {
    const bool can_quantize = port.quantization && tensor.type == ElementType::kFloat32;
    fail(ErrorCode::kInputType, "input ", Quoted{port.name}, " is ", tensor.type, ", but the model expects ", port.type,
         can_quantize ? ". Convert the data with quantize()." : ". Make the Tensor with that type.");
  }
  if (port.shape && !accepts(*port.shape, tensor.shape)) {
    fail(ErrorCode::kInputShape, "input ", Quoted{port.name}, " has dims ", tensor.shape, ", but the model expects ",
         describe_dims(port, *port.shape), ". ", likely_cure(*port.shape, tensor.shape));
  }
}

void check_inputs(std::span<const Port> ports, std::vector<Tensor>& inputs) {
  if (inputs.size() > ports.size()) {
    fail(ErrorCode::kInputUnknown, "the model has ", ports.size(), " inputs, but got ", inputs.size(), ".");
  }
  inputs.resize(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].shape == Shape{} && inputs[i].shape == Shape{1}) inputs[i].shape = {};
    if (inputs[i]) check_input(ports[i], inputs[i]);
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    if (inputs[i]) continue;
    fail(ErrorCode::kInputMissing, "input ", Quoted{ports[i].name},
         " is missing. The model's inputs are: ", list_names(ports), ".");
  }
}

void check_outputs(std::span<const Port> ports, std::span<const Tensor> outputs) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (is_plain(ports[i]) ? outputs[i].type != ElementType::kSequence : holds(ports[i], outputs[i])) continue;
    fail(ErrorCode::kModelInvalid, "output ", Quoted{ports[i].name}, " is declared as ", describe_type(ports[i]),
         ", but the graph gives something else");
  }
}

}  // namespace lanewise
