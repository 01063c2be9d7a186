#pragma once

#include <span>
#include <vector>

#include "graph/model.h"

namespace lanewise {

/// Checks that there is an input for each port, of its type and shape. A vector of one element becomes the scalar that
/// its port expects.
void check_inputs(std::span<const Port> ports, std::vector<Tensor>& inputs);

/// The error for a tensor that `port` does not accept, if it is one.
void check_input(const Port& port, const Tensor& tensor);

/// A damaged model may give a sequence for a tensor, or the other way round.
void check_outputs(std::span<const Port> ports, std::span<const Tensor> outputs);

}  // namespace lanewise
