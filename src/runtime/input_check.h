#pragma once

#include <span>
#include <vector>

#include "graph/model.h"
#include "runtime/run_options.h"

namespace lanewise {

/// Puts the given tensors into `ordered`, in the order of `ports`, and checks their names, types and shapes.
void order_inputs(std::span<const Port> ports, std::span<const NamedTensor> given, std::vector<Tensor>& ordered);

/// The error for a tensor that `port` does not accept, if it is one.
void check_input(const Port& port, const Tensor& tensor);

/// The ports' names, quoted, for a message.
std::string list_names(std::span<const Port> ports);

}  // namespace lanewise
