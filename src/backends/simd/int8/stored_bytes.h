#pragma once

#include <optional>

#include "kernels/int8/elementwise.h"
#include "ops/quantized/parameters.h"
#include "ops/window.h"
#include "platform/cpu_info.h"

// Restates the graph's quantization and windows in the kernels' terms, where all activations are unsigned.

namespace lanewise::simd_int8 {

namespace int8 = kernels::int8;

constexpr bool is_byte(ElementType type) { return type == ElementType::kInt8 || type == ElementType::kUint8; }

/// What makes a byte of this type unsigned, which also raises its value by this much.
constexpr uint8_t unsigned_flip(ElementType type) { return type == ElementType::kInt8 ? int8::kTopBit : 0; }

int8::ByteInput byte_input(ElementType type, int32_t zero_point);
int8::ByteOutput byte_output(const QuantizedOutput& output);

/// The fastest instruction that is exact on `cpu`.
int8::Dot dot_for(const CpuModel& cpu);

/// For a QuantizedAdd, QuantizedSub or QuantizedMul on bytes. Absent when its scales are too far apart for the kernels.
std::optional<int8::BinaryRule> binary_rule(OpRef op, const Attributes& attributes, ElementType a, ElementType b,
                                            bool exact_rounding);

/// A window over one or two axes. With one, there is a single row.
struct PlaneWindow {
  int8::WindowAxis rows;
  int8::WindowAxis columns;

  static PlaneWindow of(const Window& window);
};

/// Entry `from_end` (1 for the last) of a window attribute such as `strides`, which is 1 when left out.
int64_t window_entry(const Attributes& attributes, const Key<Ints>& key, size_t from_end);

}  // namespace lanewise::simd_int8
