#include "formats/axis_names.h"

namespace lanewise {

void name_dynamic_axes(Port& port) {
  for (int axis = 0; port.shape && axis < port.shape->rank(); ++axis) {
    port.dim_names.push_back((*port.shape)[axis] == kUnknownDim ? text("dim_", axis) : "");
  }
}

void name_and_override_axes(Port& input, const ImportOptions& options) {
  name_dynamic_axes(input);
  for (const auto& [name, size] : options.dim_overrides) {
    for (int axis = 0; input.shape && axis < input.shape->rank(); ++axis) {
      if (!name.empty() && input.dim_names[axis] == name) (*input.shape)[axis] = size;
    }
  }
}

}  // namespace lanewise
