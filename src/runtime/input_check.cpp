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
  return "Resize or reshape the data to fit.";
}

}  // namespace

std::string list_names(std::span<const Port> ports) {
  constexpr size_t kMostShown = 24;
  std::string names;
  for (const Port& port : ports.first(std::min(ports.size(), kMostShown)))
    append_listed(names, text(Quoted{port.name}));
  if (ports.size() > kMostShown) names += text(" and ", ports.size() - kMostShown, " more");
  return ports.empty() ? "none" : names;
}

void check_input(const Port& port, const Tensor& tensor) {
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

}  // namespace lanewise
