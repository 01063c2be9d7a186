#pragma once

#include <cmath>

#include "kernels/vector.h"

namespace lanewise::kernels {

/// The type in which `T` wraps around instead of overflowing.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <class T>
LANEWISE_INLINE Wrapping<T> wrapping(T x) {
  return static_cast<Wrapping<T>>(x);
}

/// Of single elements, without branches, so that loops over them vectorise. Each takes two, and may ignore the second.
template <class T>
struct ElementFunctions {
  static uint8_t equal(T a, T b) { return a == b; }
  static uint8_t less(T a, T b) { return a < b; }
  static uint8_t less_or_equal(T a, T b) { return a <= b; }
  static uint8_t is_nan(T a, T /*b*/) { return std::isnan(a); }

  static T add(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); }
  static T subtract(T a, T b) { return static_cast<T>(wrapping(a) - wrapping(b)); }
  static T multiply(T a, T b) { return static_cast<T>(wrapping(a) * wrapping(b)); }
  static T minimum(T a, T b) { return a < b || is_nan(a, a) ? a : b; }
  static T maximum(T a, T b) { return a > b || is_nan(a, a) ? a : b; }
  static T negate(T a, T /*b*/) { return static_cast<T>(-wrapping(a)); }
  static T absolute(T a, T /*b*/) { return a <= 0 ? subtract(0, a) : a; }
  static T sign(T a, T /*b*/) { return a > 0 ? 1 : a < 0 ? -1 : a; }

  static T both(T a, T b) { return a & b; }
  static T either(T a, T b) { return a | b; }
  static T differ(T a, T b) { return a ^ b; }
  static T complement(T a, T /*b*/) { return static_cast<T>(~a); }
};

}  // namespace lanewise::kernels
