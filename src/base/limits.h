#pragma once

#include <cstdint>

/// What a model may ask for. Anything larger is refused before the memory is spent. docs/limits.md lists the same.
namespace lanewise::limits {

inline constexpr int kMaxRank = 8;
/// One tensor must be addressable with a signed 32-bit offset.
inline constexpr int64_t kMaxTensorBytes = (int64_t{1} << 31) - 4096;
/// A model's file, its weights, and all of a session's memory must each fit a 32-bit address space.
inline constexpr int64_t kMaxModelBytes = int64_t{4000} << 20;
/// An MXNet symbol file. The largest published ones have a few megabytes.
inline constexpr int64_t kMaxJsonBytes = int64_t{32} << 20;
/// Nodes in one graph, after functions and composite operators are expanded.
inline constexpr int64_t kMaxNodes = 1'000'000;
/// Tensors in one graph.
inline constexpr int64_t kMaxValues = 8'000'000;
/// Subgraphs within subgraphs, functions within functions, arrays within arrays.
inline constexpr int kMaxNesting = 64;
/// A folded constant may outgrow its inputs up to this size; a larger one is computed in each run.
inline constexpr int64_t kMaxFoldedBytes = int64_t{16} << 20;
/// The same growth, summed over one graph.
inline constexpr int64_t kMaxFoldedBytesPerGraph = int64_t{256} << 20;
/// A node that takes more operations than this, beyond a few for each element, is not folded either.
inline constexpr int64_t kMaxFoldedOperations = int64_t{1} << 27;
/// The steps (base/interrupt.h) that a load may take, and how many more each byte of its files adds.
inline constexpr int64_t kMaxLoadSteps = int64_t{1} << 29;
inline constexpr int64_t kLoadStepsPerFileByte = 256;
/// The same for the memory of nodes, names and attributes, which functions and shared tables can multiply.
inline constexpr int64_t kMaxGraphBytes = int64_t{256} << 20;
inline constexpr int64_t kGraphBytesPerFileByte = 64;

}  // namespace lanewise::limits
