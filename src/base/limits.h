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
/// Packed calls within each other.
inline constexpr int kMaxCallDepth = 4 * kMaxNesting;
/// Attributes of one ONNX node.
inline constexpr int kMaxAttributes = 1000;
/// A name, a text, or a list of labels.
inline constexpr int64_t kMaxTextBytes = int64_t{16} << 20;
/// A list or a block of options in a TFLite file.
inline constexpr int64_t kMaxListBytes = int64_t{64} << 20;
/// A window's sizes, strides and paddings. It leaves room to add a few such numbers within an int.
inline constexpr int64_t kMaxWindowExtent = int64_t{1} << 29;

/// The steps (base/interrupt.h) that a load may take.
inline constexpr int64_t kMaxLoadSteps = int64_t{1} << 29;
/// A load's memory for nodes, names and attributes, which functions and shared tables can multiply.
inline constexpr int64_t kMaxLoadGraphBytes = int64_t{256} << 20;
/// A load's memory for weights.
inline constexpr int64_t kMaxLoadWeightBytes = int64_t{1} << 30;
/// What each byte of a model's files adds to each of those three.
inline constexpr int64_t kLoadAllowancePerFileByte = 256;

/// A folded constant may outgrow its inputs up to this size; a larger one is computed in each run.
inline constexpr int64_t kMaxFoldedBytes = int64_t{16} << 20;
/// The same growth, summed over one load.
inline constexpr int64_t kMaxFoldedBytesPerLoad = int64_t{256} << 20;
/// A node that takes more operations than this, beyond a few for each element, is not folded either.
inline constexpr int64_t kMaxFoldedOperations = int64_t{1} << 27;

}  // namespace lanewise::limits
