#pragma once

#include "graph/attributes.h"

namespace lanewise {

/// The `padding` attribute. The "same" forms pad so that output = ceil(input / stride), with the odd one at the
/// end (upper) or at the start (lower), and ignore `pads`.
enum class Padding : uint8_t { kExplicit, kSameUpper, kSameLower };

/// A sliding window over the spatial axes of a channels-last tensor. Each member has one entry for each such axis.
struct Window {
  Shape input;
  Shape output;
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads_begin;
  Shape pads_end;
};

/// Reads and checks `strides`, `dilations`, `pads`, `padding` and `ceil_mode` for an input of [batch, spatial...,
/// channels]. Output position o reads the inputs at o * stride - pads_begin + k * dilation. All results fit an int.
Window resolve_window(const Attributes& attributes, const Shape& input, const Shape& kernel);

/// The same for ConvTranspose, with `output_padding` and `output_shape`. Input position i adds to the outputs at
/// i * stride - pads_begin + k * dilation.
Window resolve_transposed_window(const Attributes& attributes, const Shape& input, const Shape& kernel);

}  // namespace lanewise
