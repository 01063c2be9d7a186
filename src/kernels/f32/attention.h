#pragma once

#include <cstddef>
#include <cstdint>

// The parts of attention that are not matrix products, and the two products for a single query, for which packing
// the keys and values would cost more than it saves. Strides are in floats.

namespace lanewise::kernels {

/// How one query's products with its keys become scores.
struct Scoring {
  float scale = 1;
  /// 0 for none.
  float softcap = 0;
  /// Added to the scores. May be null.
  const float* mask = nullptr;
  /// The score of one more key, which has no value. -infinity for none.
  float sink = 0;
};

/// Turns `count` products into a softmax's numerators, and returns what they must be multiplied by: 0 if every key
/// is hidden. Writes zeros up to the next multiple of four.
float weigh_keys(const Scoring& scoring, float* products, size_t count);

/// mask[i] = keep[i] ? 0 : -infinity.
void mask_from_flags(const uint8_t* keep, size_t count, float* mask);

/// `out` may be `values`.
void scale_floats(const float* values, size_t count, float factor, float* out);

/// `count` keys or values of `size` floats, which is a positive multiple of four.
struct TokenVectors {
  const float* data = nullptr;
  size_t stride = 0;
  size_t count = 0;
  size_t size = 0;
};

/// products[i] = the dot product of `query` and key i.
void multiply_keys(const float* query, const TokenVectors& keys, float* products);

/// Adds weights[i] * value i to `sums`, in order.
void mix_values(const float* weights, const TokenVectors& values, float* sums);

/// out = factor * the sum of the vectors.
void add_spans(const TokenVectors& sums, float factor, float* out);

/// Turns `pairs` pairs of `input` into `out`, which may be the same. `pairs` is a multiple of four.
void rotate_pairs(const float* input, const float* cosines, const float* sines, size_t pairs, bool interleaved,
                  float* out);

}  // namespace lanewise::kernels
