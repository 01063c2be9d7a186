#include "base/tensor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/interrupt.h"

namespace lanewise {
namespace {

using enum ElementType;

int64_t saturate_to_int64(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return INT64_MAX;
  return static_cast<int64_t>(std::max(value, -0x1p63));
}

[[noreturn]] void fail_not_real(ElementType type) {
  fail(ErrorCode::kUnsupported, "expected real numbers, but the type is ", type);
}

}  // namespace

int64_t checked_byte_size(ElementType type, const Shape& shape) {
  // Empty axes count as 1 here, so that the strides of an empty tensor cannot overflow either.
  int64_t extent = std::max<int64_t>(static_cast<int64_t>(size_of(type)), 1);
  bool empty = size_of(type) == 0;
  for (const int64_t dim : shape) {
    if (dim < 0) fail(ErrorCode::kShapeMismatch, "dims ", shape.span(), " hold a negative size");
    empty |= dim == 0;
    if (dim <= limits::kMaxTensorBytes) extent *= std::max<int64_t>(dim, 1);
    if (dim > limits::kMaxTensorBytes || extent > limits::kMaxTensorBytes) {
      fail(ErrorCode::kLimitExceeded, "a ", type, " tensor with dims ", shape, " is past the limit of ",
           limits::kMaxTensorBytes, " bytes for one tensor");
    }
  }
  return empty ? 0 : extent;
}

Tensor Tensor::allocate(ElementType type, const Shape& shape) {
  Buffer buffer(checked_byte_size(type, shape));
  void* data = buffer.data();
  return {type, shape, data, std::move(buffer)};
}

Tensor Tensor::zeros(ElementType type, const Shape& shape) {
  Tensor tensor = allocate(type, shape);
  std::memset(tensor.data, 0, tensor.bytes());
  return tensor;
}

Tensor Tensor::copy_of(ElementType type, const Shape& shape, const void* elements) {
  Tensor tensor = allocate(type, shape);
  if (tensor.bytes() > 0) std::memcpy(tensor.data, elements, tensor.bytes());
  return tensor;
}

Tensor Tensor::filled(ElementType type, const Shape& shape, double value) {
  Tensor tensor = allocate(type, shape);
  for (size_t i = 0, count = tensor.count(); i < count; ++i) tensor.set_real(i, value);
  return tensor;
}

Tensor Tensor::from_ints(std::span<const int64_t> values) {
  return copy_of(kInt64, {static_cast<int64_t>(values.size())}, values.data());
}

Tensor Tensor::sequence(std::vector<Tensor> items) {
  auto* held = new std::vector<Tensor>(std::move(items));
  return {
      kSequence, {}, held, Buffer::owning(held, [](void* list) { delete static_cast<std::vector<Tensor>*>(list); })};
}

const std::vector<Tensor>& Tensor::items() const {
  if (type != kSequence) fail(ErrorCode::kModelInvalid, "expected a sequence, but got a ", type, " tensor");
  return *as<std::vector<Tensor>>();
}

Tensor Tensor::owned() const { return owner ? *this : copy_of(type, shape, data); }

double Tensor::real_at(size_t index) const {
  switch (type) {
    case kFloat32:
      return as<float>()[index];
    case kFloat16:
      return half_to_float(as<uint16_t>()[index]);
    case kFloat64:
      return as<double>()[index];
    case kUint64:
      return static_cast<double>(as<uint64_t>()[index]);
    default:
      return static_cast<double>(int_at(index));
  }
}

int64_t Tensor::int_at(size_t index) const {
  switch (type) {
    case kInt8:
      return as<int8_t>()[index];
    case kInt16:
      return as<int16_t>()[index];
    case kInt32:
      return as<int32_t>()[index];
    case kInt64:
    case kUint64:
      return as<int64_t>()[index];
    case kUint8:
      return as<uint8_t>()[index];
    case kUint16:
      return as<uint16_t>()[index];
    case kUint32:
      return as<uint32_t>()[index];
    case kBool:
      return as<uint8_t>()[index] != 0;
    default:
      if (!is_float(type)) fail_not_real(type);
      return saturate_to_int64(real_at(index));
  }
}

void Tensor::set_real(size_t index, double value) const {
  count_steps(1);
  if (type == kFloat32) {
    as<float>()[index] = static_cast<float>(value);
  } else if (type == kFloat16) {
    as<uint16_t>()[index] = float_to_half(static_cast<float>(value));
  } else if (type == kFloat64) {
    as<double>()[index] = value;
  } else if (type == kUint64 && value >= 0x1p63) {
    as<uint64_t>()[index] = value >= 0x1p64 ? UINT64_MAX : static_cast<uint64_t>(value);
  } else {
    set_int(index, type == kBool ? value != 0 : saturate_to_int64(value));
  }
}

void Tensor::set_int(size_t index, int64_t value) const {
  count_steps(1);
  if (is_float(type)) {
    set_real(index, static_cast<double>(value));
  } else if (type == kBool) {
    as<uint8_t>()[index] = value != 0;
  } else if (!is_integer(type)) {
    fail_not_real(type);
  } else if (size_of(type) == 1) {
    as<uint8_t>()[index] = static_cast<uint8_t>(value);
  } else if (size_of(type) == 2) {
    as<uint16_t>()[index] = static_cast<uint16_t>(value);
  } else if (size_of(type) == 4) {
    as<uint32_t>()[index] = static_cast<uint32_t>(value);
  } else {
    as<int64_t>()[index] = value;
  }
}

std::vector<int64_t> Tensor::to_ints() const {
  std::vector<int64_t> values(count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = int_at(i);
  return values;
}

}  // namespace lanewise
