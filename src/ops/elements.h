#pragma once

#include <cstddef>

#include "base/tensor.h"

// Runs of elements, widened to double or int64_t. They let one reference loop serve every element type, and choose
// the type once for each run instead of once for each element. Conversions are those of `Tensor::set_real`.

namespace lanewise {

/// The length of a run that suits a buffer on the stack.
inline constexpr size_t kRunLength = 256;

/// `count` elements of a tensor, from `first` on and `step` apart.
struct ElementRun {
  ptrdiff_t first = 0;
  size_t count = 0;
  ptrdiff_t step = 1;
};

ElementRun run_of(size_t first, size_t count, size_t step = 1);

void read_run(const Tensor& tensor, const ElementRun& run, double* values);
/// A uint64 keeps its bits.
void read_run(const Tensor& tensor, const ElementRun& run, int64_t* values);
void write_run(const Tensor& tensor, const ElementRun& run, const double* values);
void write_run(const Tensor& tensor, const ElementRun& run, const int64_t* values);

/// Integers that sort as the elements do, whatever their type. NaN sorts last, and the two zeros are equal.
void read_sort_keys(const Tensor& tensor, const ElementRun& run, int64_t* keys);

/// Converts all the elements of `from` into `to`, which has as many.
void convert_elements(const Tensor& from, const Tensor& to);
/// `tensor` itself if it has that type, or else a converted copy.
Tensor converted(const Tensor& tensor, ElementType type);

/// The sum of a[i] * b[i].
float dot(const float* a, const float* b, size_t count);

/// A tensor seen as [outer, length, inner] around one axis. A line is the `length` elements along that axis.
struct Lines {
  Lines(const Shape& shape, int axis);
  size_t count() const { return outer * inner; }
  ElementRun operator[](size_t line) const;

  size_t outer;
  size_t length;
  size_t inner;
};

/// A kernel's working memory, zeroed, and charged to the session as tensors are.
template <class T>
class Scratch {
 public:
  explicit Scratch(uint64_t count) : buffer_(Buffer::zeroed(static_cast<int64_t>(count * sizeof(T)))) {}
  T* data() const { return data_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  Buffer buffer_;
  T* data_ = buffer_.as<T>();
};

}  // namespace lanewise
