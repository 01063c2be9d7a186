#pragma once

#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/element_type.h"
#include "base/shape.h"

namespace lanewise {

/// The bytes of a dense tensor. A negative dimension or a size past the limit is an error.
int64_t checked_byte_size(ElementType type, const Shape& shape);

/// Dense, row-major elements. Copies share them. With no `owner`, `data` is borrowed, usually from an arena.
struct Tensor {
  ElementType type = ElementType::kNone;
  Shape shape;
  void* data = nullptr;
  Buffer owner;

  /// Uninitialised elements.
  static Tensor allocate(ElementType type, const Shape& shape);
  static Tensor zeros(ElementType type, const Shape& shape);
  static Tensor copy_of(ElementType type, const Shape& shape, const void* elements);
  /// A tensor of any real type whose elements all equal `value`.
  static Tensor filled(ElementType type, const Shape& shape, double value);
  /// A one-dimensional int64 tensor.
  static Tensor from_ints(std::span<const int64_t> values);
  /// A value that holds other tensors, which must own their data. An optional is a sequence of none or one.
  static Tensor sequence(std::vector<Tensor> items);

  explicit operator bool() const { return type != ElementType::kNone; }
  int rank() const { return shape.rank(); }
  size_t count() const { return static_cast<size_t>(shape.count()); }
  size_t bytes() const { return count() * size_of(type); }
  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
  /// The tensors of a sequence; an error for anything else.
  const std::vector<Tensor>& items() const;
  /// This tensor if it owns its data, or else a copy that does.
  Tensor owned() const;

  /// Element access for any real type, for parameters and cold loops. Floats become integers by saturating
  /// truncation (NaN gives 0), and integers narrow by wrapping.
  double real_at(size_t index) const;
  int64_t int_at(size_t index) const;
  void set_real(size_t index, double value) const;
  void set_int(size_t index, int64_t value) const;
  std::vector<int64_t> to_ints() const;
};

}  // namespace lanewise
