#pragma once

#include "graph/model.h"

namespace lanewise {

/// Makes the outputs or the inner tensors with these names the model's only outputs. No names leave it as it is.
void choose_outputs(Model& model, std::span<const std::string> names);

}  // namespace lanewise
