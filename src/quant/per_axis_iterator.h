#pragma once

#include <cstddef>
#include <cstdint>

#include "base/tensor.h"
#include "quant/quantization.h"
#include "quant/requantize.h"

namespace lanewise {

/// Walks a dense tensor, and knows the current element's channel: its index along one axis.
class PerAxisIterator {
 public:
  /// For a tensor that is one channel.
  PerAxisIterator() = default;
  /// `axis` may be negative.
  PerAxisIterator(const Shape& shape, int axis);

  size_t index() const { return index_; }
  size_t channel() const { return channel_count_ == 1 ? 0 : index_ / inner_size_ % channel_count_; }

  PerAxisIterator& set_index(size_t index) {
    index_ = index;
    return *this;
  }
  PerAxisIterator& reset() { return set_index(0); }
  PerAxisIterator& operator++() { return set_index(index_ + 1); }
  PerAxisIterator& operator+=(size_t steps) { return set_index(index_ + steps); }
  PerAxisIterator& operator-=(size_t steps) { return set_index(index_ - steps); }
  /// Moves to the element at `index`.
  PerAxisIterator& operator[](size_t index) { return set_index(index); }

 private:
  size_t index_ = 0;
  size_t inner_size_ = 1;
  size_t channel_count_ = 1;
};

/// Reads a tensor of any integer type of up to 32 bits. It borrows the tensor's data and the quantization.
/// A number of scales that does not fit the tensor is a SHAPE_MISMATCH error.
class Decoder : public PerAxisIterator {
 public:
  Decoder(const Tensor& tensor, const Quantization& quantization);

  Decoder& operator[](size_t index) {
    set_index(index);
    return *this;
  }
  int32_t stored() const;
  /// The stored value less its channel's zero point.
  int64_t centered() const { return int64_t{stored()} - quantization_->zero_points[channel()]; }
  float real() const { return static_cast<float>(centered()) * quantization_->scales[channel()]; }

 private:
  const void* data_;
  ElementType type_;
  const Quantization* quantization_;
};

/// Writes such a tensor. Every value saturates at the ends of `range`.
class Encoder : public PerAxisIterator {
 public:
  Encoder(const Tensor& tensor, const Quantization& quantization, StoredRange range, Rounding rounding);

  Encoder& operator[](size_t index) {
    set_index(index);
    return *this;
  }
  void set_stored(int64_t value) const;
  void set_centered(int64_t value) const { set_stored(value + quantization_->zero_points[channel()]); }
  void set_real(float value) const;

 private:
  void* data_;
  ElementType type_;
  const Quantization* quantization_;
  StoredRange range_;
  Rounding rounding_;
};

}  // namespace lanewise
