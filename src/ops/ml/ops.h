#pragma once

#include "ops/standard/ops.h"

// The operators of classical machine learning, and their attributes. docs/graph-operators.md defines them.

namespace lanewise {

/// How the leaves that a row reaches are combined.
enum class Aggregate : uint8_t { kSum, kMin, kMax };

namespace attr {

inline constexpr Key<Aggregate> aggregate{"aggregate", Aggregate::kSum};
/// One more than the highest column that a tree reads.
inline constexpr Key<int64_t> forest_features{"features"};
inline constexpr Key<int64_t> forest_targets{"n_targets"};

}  // namespace attr

namespace ops {

inline constexpr Op Forest{"Forest", 0, keys<attr::aggregate, attr::forest_features, attr::forest_targets>};
inline constexpr Op SquaredDistances{"SquaredDistances"};
inline constexpr Op ComparePairs{"ComparePairs"};
inline constexpr Op CouplePairs{"CouplePairs"};
inline constexpr Op MapEntries{"MapEntries", kAllocates, keys<attr::to>};

}  // namespace ops

}  // namespace lanewise
