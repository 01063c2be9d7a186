#pragma once

#include <cstdint>

/// What a model may ask for. Anything larger is refused before the memory is spent.
namespace lanewise::limits {

inline constexpr int kMaxRank = 8;
/// One tensor must be addressable with a signed 32-bit offset.
inline constexpr int64_t kMaxTensorBytes = (int64_t{1} << 31) - 4096;
/// All of a session's memory, weights included, must fit a 32-bit address space.
inline constexpr int64_t kMaxModelBytes = int64_t{4000} << 20;
/// Nodes in one graph, after functions and composite operators are expanded.
inline constexpr int64_t kMaxNodes = 1'000'000;
/// Subgraphs within subgraphs, functions within functions, arrays within arrays.
inline constexpr int kMaxNesting = 64;
/// A folded constant may outgrow its inputs up to this size; a larger one is computed in each run.
inline constexpr int64_t kMaxFoldedBytes = int64_t{16} << 20;
/// The same growth, summed over one graph.
inline constexpr int64_t kMaxFoldedBytesPerGraph = int64_t{256} << 20;

}  // namespace lanewise::limits
