#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

// What the kernels' testers share. Kernels work in the arena, where no sanitizer sees an overrun, so a tester gives
// each operand a buffer of its own between guard bytes.

namespace lanewise::kernels::tester {

/// Memory between two guards, which must be intact when it is destroyed. The guards and the fresh memory read as NaNs,
/// so a float result shows that it used a guard, or that it was never written.
class GuardedBytes {
 public:
  /// As far as a kernel may read past an operand. The address sanitizer reports a read beyond it.
  static constexpr size_t kGuardBytes = 64;

  explicit GuardedBytes(size_t size);
  GuardedBytes(GuardedBytes&&) = default;
  ~GuardedBytes();

  std::byte* data() { return memory_.data() + kGuardBytes; }
  /// Whether these bytes still hold what they were made with, as the gaps of a strided output must.
  bool is_untouched(size_t first, size_t count) const;
  bool has_intact_guards() const;

 private:
  std::vector<std::byte> memory_;
};

template <class T>
class Guarded {
 public:
  explicit Guarded(size_t count)
      : bytes_(count * sizeof(T)), data_(reinterpret_cast<T*>(bytes_.data())), size_(count) {}

  T* data() const { return data_; }
  size_t size() const { return size_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](size_t index) const { return data_[index]; }
  bool is_untouched(size_t first, size_t count = 1) const {
    return bytes_.is_untouched(first * sizeof(T), count * sizeof(T));
  }

 private:
  GuardedBytes bytes_;
  T* data_;
  size_t size_;
};

/// Seeded operands. Ranges include both ends.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  int between(int low, int high);
  size_t size(size_t low, size_t high) { return between(static_cast<int>(low), static_cast<int>(high)); }
  bool flip() { return between(0, 1) == 1; }
  float real(float low = -1, float high = 1);

  Guarded<float> reals(size_t count, float low = -1, float high = 1);
  template <class T>
  Guarded<T> integers(size_t count, int low, int high) {
    Guarded<T> values(count);
    for (T& value : values) value = static_cast<T>(between(low, high));
    return values;
  }
  Guarded<uint8_t> bytes(size_t count) { return integers<uint8_t>(count, 0, UINT8_MAX); }

 private:
  std::mt19937 engine_;
};

/// Compares many results with one assertion, which is made when it is destroyed and names the first that was wrong. It
/// also fails if nothing was compared.
class Comparison {
 public:
  /// A result may be off by `tolerance` times the larger of 1 and its expected magnitude. A NaN matches only a NaN.
  explicit Comparison(double tolerance = 0) : tolerance_(tolerance) {}
  Comparison(const Comparison&) = delete;
  ~Comparison();

  void operator()(double actual, double expected);

 private:
  double tolerance_;
  size_t count_ = 0;
  size_t wrong_ = 0;
  size_t first_wrong_ = 0;
  double actual_ = 0;
  double expected_ = 0;
};

}  // namespace lanewise::kernels::tester
