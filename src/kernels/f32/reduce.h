#pragma once

#include <cstddef>
#include <cstdint>

// Reductions, pools and normalisations. Strides are in floats.

namespace lanewise::kernels {

/// `kPoolMax` is the maximum as pools define it, which passes over a NaN.
enum class Reducer : uint8_t { kSum, kMax, kMin, kPoolMax };

bool all_finite(const float* values, size_t count);

/// For each of `outputs` windows and each channel, scale * the reduction over `rows` x `columns` inputs. Neither
/// of those may be 0.
struct WindowReduction {
  const float* input = nullptr;
  size_t outputs = 1;
  size_t window_stride = 0;
  size_t rows = 1;
  size_t row_stride = 0;
  size_t columns = 1;
  size_t column_stride = 0;
  size_t channels = 0;
  float* out = nullptr;
  size_t out_stride = 0;
  float scale = 1;
};

void reduce_windows(Reducer reducer, const WindowReduction& reduction);

/// Reduces each of `rows` consecutive runs of `length` floats, at least one, to a number, and scales it.
void reduce_rows(Reducer reducer, const float* input, size_t rows, size_t length, float scale, float* out);

/// The softmax, or its logarithm, of each of `rows` consecutive runs. `out` may be `input`.
void softmax_rows(const float* input, size_t rows, size_t length, bool logarithm, float* out);

/// The same down each of `columns` columns, whose `length` elements lie `stride` apart. `out` may be `input`.
void softmax_columns(const float* input, size_t length, size_t stride, size_t columns, bool logarithm, float* out);

struct RowNormalization {
  size_t length = 0;
  /// `length` floats each, or null.
  const float* scale = nullptr;
  const float* bias = nullptr;
  float epsilon = 0;
  bool subtract_mean = true;
};

/// Layer normalisation of `rows` consecutive runs. `out` may be `input`.
void normalize_rows(const RowNormalization& normalization, const float* input, size_t rows, float* out);

}  // namespace lanewise::kernels
