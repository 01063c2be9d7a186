#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "graph/graph.h"
#include "kernels/f32/winograd.h"

namespace lanewise {

/// Keeps a patch's extent small.
inline constexpr int64_t kMaxWinogradDilation = 1024;

/// The tiles along an axis. Each `dilation` neighbouring tiles interleave.
constexpr size_t winograd_tile_count(size_t outputs, size_t tile, size_t dilation) {
  return outputs / (tile * dilation) * dilation + std::min(outputs % (tile * dilation), dilation);
}

/// The Winograd scheme that should be fastest for an ungrouped convolution with unit strides, if it
/// clearly beats the direct kernel and enlarges the weights by at most `spare_bytes`. Takes its growth from those.
std::optional<kernels::WinogradScheme> choose_winograd(const Shape& weights, std::span<const int64_t> dilations,
                                                       const Value& output, int64_t& spare_bytes);

}  // namespace lanewise
