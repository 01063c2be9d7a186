#pragma once

#include "formats/term.h"
#include "ops/quantized/minifloats.h"

// The types that the graph and its ports hold in wider ones, one value to an element.

namespace lanewise::onnx {

/// Absent for any other type.
std::optional<Minifloat> minifloat_of(Narrow narrow);
/// Of one element in a file.
int stored_bits(Narrow narrow);
/// The lowest value of an integer type of 2 or 4 bits.
int lowest_of(Narrow narrow);

/// From the bytes of a file, or the halves of a 16-bit type.
Tensor widen(const Tensor& stored, DataType type, const Shape& shape);

/// A cast that also rounds to a minifloat, by `attributes` of RoundToMinifloat, and wraps round a small integer type.
Term narrowed(const Term& x, DataType to, Attributes attributes = {});

}  // namespace lanewise::onnx
