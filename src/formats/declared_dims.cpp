#include "formats/declared_dims.h"

#include <algorithm>

namespace lanewise {

void name_dynamic_axes(Port& port) {
  for (int axis = 0; port.shape && axis < port.shape->rank(); ++axis) {
    port.dim_names.push_back((*port.shape)[axis] == kUnknownDim ? text("dim_", axis) : "");
  }
}

void override_dims(Port& input, const ImportOptions& options) {
  for (const Port& given : options.shapes) {
    if (given.name != input.name) continue;
    input.shape = given.shape;
    input.dim_names = given.dim_names;
  }
  for (const auto& [name, size] : options.dim_overrides) {
    for (size_t axis = 0; input.shape && axis < input.dim_names.size(); ++axis) {
      if (!name.empty() && input.dim_names[axis] == name) (*input.shape)[static_cast<int>(axis)] = size;
    }
  }
}

void settle_replaced_shapes(Model& model, const ImportOptions& options) {
  if (options.shapes.empty()) return;
  for (const Port& given : options.shapes) {
    if (std::ranges::count(model.inputs, given.name, &Port::name) > 0) continue;
    fail(ErrorCode::kInvalidOption, "the option shapes names the input ", Quoted{given.name},
         ", but the model's inputs are: ", list_names(model.inputs), ".");
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    Port& output = model.outputs[i];
    const std::optional<Shape>& certain = model.graph.values[model.graph.outputs[i]].shape;
    if (output.shape && output.shape->rank() != (certain ? certain->rank() : output.shape->rank()))
      output.dim_names = {};
    if (output.shape) output.shape = Shape::filled(output.shape->rank(), kUnknownDim);
    if (certain) output.shape = certain;
  }
}

}  // namespace lanewise
