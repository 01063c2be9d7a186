#include "runtime/carried_state.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/input_check.h"

namespace lanewise {
namespace {

Port move_to_end(std::vector<Port>& ports, std::vector<ValueId>& values, std::string_view name, std::string_view kind) {
  const auto found = std::find_if(ports.begin(), ports.end(), [&](const Port& port) { return port.name == name; });
  if (found == ports.end()) {
    fail(ErrorCode::kInvalidOption, "the option state names the ", kind, " ", Quoted{name}, ", but the model's ", kind,
         "s are: ", list_names(ports), ".");
  }
  const auto value = values.begin() + (found - ports.begin());
  std::rotate(value, value + 1, values.end());
  Port port = *found;
  ports.erase(found);
  return port;
}

std::string_view dim_name(const Port& port, int axis) {
  return static_cast<size_t>(axis) < port.dim_names.size() ? std::string_view(port.dim_names[axis]) : "";
}

/// The axis along which a cache grows, or -1: the last dynamic one, unless it is alone and the output calls it the
/// same.
int growing_axis(const Port& input, const Port& output, const Shape& shape) {
  const auto dynamic_count = std::count(shape.begin(), shape.end(), kUnknownDim);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != kUnknownDim) continue;
    const bool is_renamed = !dim_name(input, axis).empty() && dim_name(input, axis) != dim_name(output, axis);
    return dynamic_count > 1 || (is_renamed && axis > 0) ? axis : -1;
  }
  return -1;
}

/// The size of the inputs' dimension of that name, or else the batch size.
int64_t size_of_dim(std::string_view name, std::span<const Tensor> inputs, std::span<const Port> ports) {
  for (size_t i = 0; i < ports.size() && !name.empty(); ++i) {
    for (int axis = 0; axis < inputs[i].rank(); ++axis) {
      if (dim_name(ports[i], axis) == name) return inputs[i].shape[axis];
    }
  }
  return !ports.empty() && inputs[0].rank() > 1 ? inputs[0].shape[0] : 1;
}

}  // namespace

CarriedState::CarriedState(Model& model, std::span<const std::pair<std::string, std::string>> pairs) {
  for (const Tensor& initial : model.states) entries_.push_back({.initial = initial.owned()});
  for (const auto& [input_name, output_name] : pairs) {
    Entry& entry = entries_.emplace_back();
    entry.input = move_to_end(model.inputs, model.graph.inputs, input_name, "input");
    entry.output = move_to_end(model.outputs, model.graph.outputs, output_name, "output");
    const bool is_tensor = entry.input.kind == PortKind::kTensor && !entry.input.is_optional;
    if (!is_tensor || !entry.input.shape || entry.input.type != entry.output.type) {
      fail(ErrorCode::kInvalidOption, "the option state pairs the input ", Quoted{input_name}, " (", entry.input.type,
           ") with the output ", Quoted{output_name}, " (", entry.output.type,
           "), but they need one type, and the input must be a tensor with declared dims");
    }
  }
}

void CarriedState::append_to(std::vector<Tensor>& inputs, std::span<const Port> ports) const {
  for (const Entry& entry : entries_) {
    if (entry.current || !entry.input.shape) {
      if (entry.input.shape) check_input(entry.input, entry.current);
      inputs.push_back(entry.current ? entry.current : entry.initial);
      continue;
    }
    Shape shape = *entry.input.shape;
    const int growing = growing_axis(entry.input, entry.output, shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] != kUnknownDim) continue;
      shape[axis] = axis == growing ? 0 : size_of_dim(dim_name(entry.input, axis), inputs, ports);
    }
    inputs.push_back(Tensor::zeros(entry.input.type, shape));
  }
}

void CarriedState::take_next(std::vector<Tensor>& outputs) {
  const size_t first = outputs.size() - entries_.size();
  for (size_t i = 0; i < entries_.size(); ++i) entries_[i].next = std::move(outputs[first + i]);
  outputs.resize(first);
}

void CarriedState::advance() {
  for (Entry& entry : entries_) {
    if (entry.next) entry.current = std::exchange(entry.next, {});
  }
}

void CarriedState::drop_next() {
  for (Entry& entry : entries_) entry.next = {};
}

std::vector<Tensor*> CarriedState::tensors() {
  std::vector<Tensor*> tensors;
  for (Entry& entry : entries_) tensors.push_back(&entry.current);
  return tensors;
}

void CarriedState::reset() {
  for (Entry& entry : entries_) entry.current = entry.next = {};
}

}  // namespace lanewise
