#pragma once

#include "base/function_ref.h"
#include "formats/onnx/attention.h"

// The usual forms of com.microsoft's attention operators. attention_variants.cpp rewrites the rare ones into them, so
// these pass over the inputs and attributes that ask for a rare form.

namespace lanewise::onnx {

namespace projecting {
enum Input : uint8_t { kTokens, kWeights, kBias, kPadding, kPast, kAttentionBias, kPastLength };
/// The two halves of Attention.
AttentionInputs project(SourceNode& node);
Term attend_with_past(SourceNode& node, AttentionInputs inputs);
}  // namespace projecting

namespace multi_head {
enum Input : uint8_t { kQuery, kKey, kValue, kBias, kPadding, kAttentionBias, kPastKey, kPastValue };
enum LaterInput : uint8_t { kPastLength = 8, kBeams };
Term convert(SourceNode& node);
}  // namespace multi_head

namespace grouped {
enum Input : uint8_t { kQuery, kKey, kValue, kPastKey, kPastValue, kLastPositions, kTotalLength, kCos, kSin };
enum LaterInput : uint8_t { kPositions = 9, kBias, kSinks, kKeyScale, kValueScale, kQueryNorm, kKeyNorm, kLengths };
/// `as_stored` gives what the new keys (0) or values (1) become in the cache.
Term convert(SourceNode& node, FunctionRef<Term(const Term& fresh, size_t which)> as_stored);
}  // namespace grouped

}  // namespace lanewise::onnx
