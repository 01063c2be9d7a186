#pragma once

#include <optional>

#include "graph/graph.h"
#include "kernels/f32/winograd.h"

namespace lanewise {

/// The Winograd scheme that should be fastest for an ungrouped convolution with unit strides and dilations, if it
/// clearly beats the direct kernel and enlarges the weights by at most `spare_bytes`. Takes its growth from those.
std::optional<kernels::WinogradScheme> choose_winograd(const Shape& weights, const Value& output, int64_t& spare_bytes);

}  // namespace lanewise
