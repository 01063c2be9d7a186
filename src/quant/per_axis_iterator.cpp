#include "quant/per_axis_iterator.h"

#include <algorithm>

#include "base/error.h"

namespace lanewise {
namespace {

PerAxisIterator iterator_over(const Tensor& tensor, const Quantization& quantization) {
  StoredRange::of(tensor.type);
  if (!quantization.is_per_axis()) return {};
  const int64_t length = tensor.shape[resolve_axis(quantization.axis, tensor.rank())];
  if (length != static_cast<int64_t>(quantization.scales.size())) {
    fail(ErrorCode::kShapeMismatch, "there are ", quantization.scales.size(), " scales for axis ", quantization.axis,
         " of ", tensor.shape);
  }
  return {tensor.shape, quantization.axis};
}

}  // namespace

PerAxisIterator::PerAxisIterator(const Shape& shape, int axis) {
  const int resolved = resolve_axis(axis, shape.rank());
  inner_size_ = static_cast<size_t>(std::max<int64_t>(shape.count(resolved + 1, shape.rank()), 1));
  channel_count_ = static_cast<size_t>(std::max<int64_t>(shape[resolved], 1));
}

Decoder::Decoder(const Tensor& tensor, const Quantization& quantization)
    : PerAxisIterator(iterator_over(tensor, quantization)),
      data_(tensor.data),
      type_(tensor.type),
      quantization_(&quantization) {}

int32_t Decoder::stored() const {
  switch (type_) {
    case ElementType::kInt8:
      return static_cast<const int8_t*>(data_)[index()];
    case ElementType::kUint8:
      return static_cast<const uint8_t*>(data_)[index()];
    case ElementType::kInt16:
      return static_cast<const int16_t*>(data_)[index()];
    case ElementType::kUint16:
      return static_cast<const uint16_t*>(data_)[index()];
    default:
      return static_cast<const int32_t*>(data_)[index()];
  }
}

Encoder::Encoder(const Tensor& tensor, const Quantization& quantization, StoredRange range, Rounding rounding)
    : PerAxisIterator(iterator_over(tensor, quantization)),
      data_(tensor.data),
      type_(tensor.type),
      quantization_(&quantization),
      range_(range),
      rounding_(rounding) {}

void Encoder::set_stored(int64_t value) const {
  const int32_t stored = range_.clamp(value);
  switch (size_of(type_)) {
    case 1:
      static_cast<uint8_t*>(data_)[index()] = static_cast<uint8_t>(stored);
      break;
    case 2:
      static_cast<uint16_t*>(data_)[index()] = static_cast<uint16_t>(stored);
      break;
    default:
      static_cast<int32_t*>(data_)[index()] = stored;
  }
}

void Encoder::set_real(float value) const {
  set_centered(round_to_integer(value / quantization_->scales[channel()], rounding_));
}

}  // namespace lanewise
