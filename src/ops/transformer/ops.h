#pragma once

#include "graph/operator.h"

// Attention and its companions, and their attributes. docs/graph-operators.md defines them.

namespace lanewise {

/// Which scores Attention also gives, numbered as ONNX's `qk_matmul_output_mode`.
enum class ScoreStage : uint8_t { kScaled, kCapped, kMasked, kSoftmax };

/// An Attention that stands for two MatMul nodes and a Softmax broadcasts as they do, and gives NaN where they do:
/// for a query that sees no key, and for a weight of zero times an infinite value.
enum class AttentionForm : uint8_t {
  kOperator,
  kDecomposed,
  kGuarded,  ///< Decomposed, with weights that are NaN set to zero.
};

namespace attr {

inline constexpr Key<int64_t> heads{"heads", 0};
/// When absent, the same as `heads`.
inline constexpr Key<int64_t> kv_heads{"kv_heads"};
/// When absent, 1 / sqrt(head size).
inline constexpr Key<double> scale{"scale"};
inline constexpr Key<double> softcap{"softcap", 0};
inline constexpr Key<bool> causal{"causal", false};
inline constexpr Key<int64_t> window{"window", 0};
/// `TokensFirst` bits.
inline constexpr Key<int64_t> tokens_first{"tokens_first", 0};
inline constexpr Key<ScoreStage> scores{"scores", ScoreStage::kScaled};
inline constexpr Key<AttentionForm> form{"form", AttentionForm::kOperator};
inline constexpr Key<int64_t> key_repeats{"key_repeats", 1};
inline constexpr Key<bool> filled_if{"filled_if", false};

inline constexpr Key<bool> interleaved{"interleaved", false};
inline constexpr Key<int64_t> rotary_embedding_dim{"rotary_embedding_dim", 0};
inline constexpr Key<int64_t> num_heads{"num_heads", 0};
inline constexpr Key<int64_t> cache_axis{"axis", -2};
inline constexpr Key<bool> circular{"circular", false};

}  // namespace attr

namespace ops {

inline constexpr Op Attention{"Attention", 0,
                              keys<attr::heads, attr::kv_heads, attr::scale, attr::softcap, attr::causal, attr::window,
                                   attr::tokens_first, attr::scores, attr::form, attr::key_repeats, attr::filled_if>};
inline constexpr Op RotaryEmbedding{"RotaryEmbedding", 0,
                                    keys<attr::interleaved, attr::rotary_embedding_dim, attr::num_heads>};
inline constexpr Op WriteCache{"WriteCache", 0, keys<attr::cache_axis, attr::circular>};

}  // namespace ops

}  // namespace lanewise
