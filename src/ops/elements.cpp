#include "ops/elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/interrupt.h"

namespace lanewise {
namespace {

using enum ElementType;

template <class From, class To>
void convert_run(const From* from, ptrdiff_t from_step, To* to, ptrdiff_t to_step, size_t count) {
  for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(count); ++i) {
    to[i * to_step] = static_cast<To>(from[i * from_step]);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
}

template <class T, class Wide>
void widen(const Tensor& tensor, const ElementRun& run, Wide* values) {
  convert_run(tensor.as<T>() + run.first, run.step, values, 1, run.count);
}

template <class T, class Wide>
void narrow(const Tensor& tensor, const ElementRun& run, const Wide* values) {
  convert_run(values, 1, tensor.as<T>() + run.first, run.step, run.count);
}

size_t position(const ElementRun& run, size_t index) { return run.first + static_cast<ptrdiff_t>(index) * run.step; }

/// Free of branches, so that it vectorises: whole models come with float16 weights.
void widen_halves(const uint16_t* halves, float* floats, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const uint32_t bits = halves[i];
    const uint32_t magnitude = bits & 0x7fff;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
    floats[i] = std::bit_cast<float>((bits & 0x8000) << 16 | (magnitude < 0x0400 ? subnormal : normal));
  }
}

}  // namespace

ElementRun run_of(size_t first, size_t count, size_t step) {
  return {static_cast<ptrdiff_t>(first), count, static_cast<ptrdiff_t>(step)};
}

void read_run(const Tensor& tensor, const ElementRun& run, double* values) {
  count_steps(run.count);
  switch (tensor.type) {
    case kFloat32:
      return widen<float>(tensor, run, values);
    case kInt8:
      return widen<int8_t>(tensor, run, values);
    case kUint8:
    case kBool:
      return widen<uint8_t>(tensor, run, values);
    default:
      for (size_t i = 0; i < run.count; ++i) values[i] = tensor.real_at(position(run, i));
  }
}

void read_run(const Tensor& tensor, const ElementRun& run, int64_t* values) {
  count_steps(run.count);
  switch (tensor.type) {
    case kInt64:
    case kUint64:
      return widen<int64_t>(tensor, run, values);
    case kInt32:
      return widen<int32_t>(tensor, run, values);
    case kInt8:
      return widen<int8_t>(tensor, run, values);
    case kUint8:
      return widen<uint8_t>(tensor, run, values);
    default:
      for (size_t i = 0; i < run.count; ++i) values[i] = tensor.int_at(position(run, i));
  }
}

void write_run(const Tensor& tensor, const ElementRun& run, const double* values) {
  if (tensor.type == kFloat32) return narrow<float>(tensor, run, values);
  if (tensor.type == kBool) return narrow<bool>(tensor, run, values);
  for (size_t i = 0; i < run.count; ++i) tensor.set_real(position(run, i), values[i]);
}

void write_run(const Tensor& tensor, const ElementRun& run, const int64_t* values) {
  switch (tensor.type) {
    case kInt64:
    case kUint64:
      return narrow<int64_t>(tensor, run, values);
    case kInt32:
    case kUint32:
      return narrow<uint32_t>(tensor, run, values);
    case kInt8:
    case kUint8:
      return narrow<uint8_t>(tensor, run, values);
    case kBool:
      return narrow<bool>(tensor, run, values);
    case kFloat32:
      return narrow<float>(tensor, run, values);
    default:
      for (size_t i = 0; i < run.count; ++i) tensor.set_int(position(run, i), values[i]);
  }
}

void read_sort_keys(const Tensor& tensor, const ElementRun& run, int64_t* keys) {
  if (!is_float(tensor.type)) {
    read_run(tensor, run, keys);
    if (tensor.type != kUint64) return;
    for (size_t i = 0; i < run.count; ++i) keys[i] ^= INT64_MIN;
    return;
  }
  for (size_t i = 0; i < run.count; ++i) {
    const size_t at = position(run, i);
    const double value = tensor.type == kFloat32 ? tensor.as<float>()[at] : tensor.real_at(at);
    // The bits of a NaN depend on the kernel and the CPU that made it, so all count alike.
    const int64_t magnitude = std::isnan(value) ? INT64_MAX : std::bit_cast<int64_t>(std::fabs(value));
    keys[i] = value < 0 ? -magnitude : magnitude;
  }
}

void convert_elements(const Tensor& from, const Tensor& to) {
  const size_t count = from.count();
  if (from.type == to.type) {
    if (count > 0) std::memcpy(to.data, from.data, from.bytes());
    return;
  }
  if (from.type == kFloat16 && to.type == kFloat32) return widen_halves(from.as<uint16_t>(), to.as<float>(), count);
  for (size_t first = 0; first < count; first += kRunLength) {
    const ElementRun run = run_of(first, std::min(kRunLength, count - first));
    if (is_float(from.type) || (from.type == kUint64 && is_float(to.type))) {
      double values[kRunLength];
      read_run(from, run, values);
      write_run(to, run, values);
    } else {
      int64_t values[kRunLength];
      read_run(from, run, values);
      write_run(to, run, values);
    }
  }
}

Tensor converted(const Tensor& tensor, ElementType type) {
  if (tensor.type == type) return tensor;
  Tensor result = Tensor::allocate(type, tensor.shape);
  convert_elements(tensor, result);
  return result;
}

float dot(const float* a, const float* b, size_t count) {
  count_steps(count / 4);
  // Separate sums round less than one long sum, and do not wait for each other.
  float sums[4] = {};
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    sums[0] += a[i] * b[i];
    sums[1] += a[i + 1] * b[i + 1];
    sums[2] += a[i + 2] * b[i + 2];
    sums[3] += a[i + 3] * b[i + 3];
  }
  for (; i < count; ++i) sums[0] += a[i] * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

Lines::Lines(const Shape& shape, int axis)
    : outer(static_cast<size_t>(shape.count(0, axis))),
      length(static_cast<size_t>(shape[axis])),
      inner(static_cast<size_t>(shape.count(axis + 1, shape.rank()))) {}

ElementRun Lines::operator[](size_t line) const {
  return run_of(line / inner * length * inner + line % inner, length, inner);
}

}  // namespace lanewise
