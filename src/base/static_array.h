#pragma once

#include <cstddef>
#include <type_traits>

namespace lanewise {

/// A fixed-size array that is trivially copyable and never touches the heap.
template <class T, size_t N>
class StaticArray {
  static_assert(std::is_trivially_copyable_v<T> && N > 0);

 public:
  constexpr StaticArray() = default;
  constexpr explicit StaticArray(const T& fill) {
    for (T& item : items_) item = fill;
  }

  constexpr T& operator[](size_t index) { return items_[index]; }
  constexpr const T& operator[](size_t index) const { return items_[index]; }
  static constexpr size_t size() { return N; }
  constexpr T* data() { return items_; }
  constexpr const T* data() const { return items_; }
  constexpr T* begin() { return items_; }
  constexpr T* end() { return items_ + N; }
  constexpr const T* begin() const { return items_; }
  constexpr const T* end() const { return items_ + N; }
  constexpr bool operator==(const StaticArray&) const = default;

 private:
  T items_[N]{};
};

}  // namespace lanewise
