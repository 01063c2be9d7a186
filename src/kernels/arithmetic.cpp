#include "kernels/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "kernels/element_functions.h"
#include "kernels/elementwise_loop.h"

namespace lanewise::kernels {
namespace {

template <class T, auto Apply>
constexpr ElementwiseFunction kBinary = {map_in_vectors<T, Apply, true>, sizeof(T)};
template <class T, auto Apply>
constexpr ElementwiseFunction kUnary = {map_in_vectors<T, Apply, false>, sizeof(T)};
template <class T, auto Apply>
constexpr ElementwiseFunction kTest = {map_in_vectors<T, Apply, true, 64 / sizeof(T)>, sizeof(T)};
template <auto Apply>
constexpr ElementwiseFunction kSingly = {map_singly<int64_t, Apply, true>, 40};

template <class T>
void select(const ElementwiseRun& run) {
  const auto* flags = static_cast<const uint8_t*>(run.a);
  const auto* if_true = static_cast<const T*>(run.b);
  const auto* if_false = static_cast<const T*>(run.c);
  auto* out = static_cast<T*>(run.out);
  const size_t count = run.count;
  constexpr int kWidth = sizeof(T) == 1 ? 16 : 32 / sizeof(T);
#pragma clang loop vectorize(assume_safety) vectorize_width(kWidth) interleave_count(1) unroll(disable)
  for (size_t i = 0; i < count; ++i) {
    const T mask = static_cast<T>(0 - static_cast<T>(flags[i]));
    out[i] = (if_true[i] & mask) | (if_false[i] & ~mask);
  }
}

uint8_t is_false(uint8_t a, uint8_t /*b*/) { return a == 0; }

int64_t quotient(int64_t a, int64_t b) { return a / b; }
int64_t truncated_remainder(int64_t a, int64_t b) { return a % b; }
bool rounds_up(int64_t remainder, int64_t divisor) { return remainder != 0 && (remainder ^ divisor) < 0; }
int64_t floored_quotient(int64_t a, int64_t b) { return a / b - (rounds_up(a % b, b) ? 1 : 0); }
int64_t floored_remainder(int64_t a, int64_t b) { return a % b + (rounds_up(a % b, b) ? b : 0); }
int64_t shift_left(int64_t a, int64_t b) { return wrapping(b) < 64 ? static_cast<int64_t>(wrapping(a) << b) : 0; }
int64_t shift_right(int64_t a, int64_t b) { return a >> std::min<uint64_t>(b, 63); }

double divide(double a, double b) { return a / b; }
double square_root(double a, double /*b*/) { return std::sqrt(a); }

}  // namespace

template <class T>
const ElementwiseFunction Ordered<T>::kEqual = kTest<T, ElementFunctions<T>::equal>;
template <class T>
const ElementwiseFunction Ordered<T>::kLess = kTest<T, ElementFunctions<T>::less>;
template <class T>
const ElementwiseFunction Ordered<T>::kLessOrEqual = kTest<T, ElementFunctions<T>::less_or_equal>;
template <class T>
const ElementwiseFunction Ordered<T>::kIsNaN = kTest<T, ElementFunctions<T>::is_nan>;

template <class T>
const ElementwiseFunction Numbers<T>::kAdd = kBinary<T, ElementFunctions<T>::add>;
template <class T>
const ElementwiseFunction Numbers<T>::kSub = kBinary<T, ElementFunctions<T>::subtract>;
template <class T>
const ElementwiseFunction Numbers<T>::kMul = kBinary<T, ElementFunctions<T>::multiply>;
template <class T>
const ElementwiseFunction Numbers<T>::kMin = kBinary<T, ElementFunctions<T>::minimum>;
template <class T>
const ElementwiseFunction Numbers<T>::kMax = kBinary<T, ElementFunctions<T>::maximum>;
template <class T>
const ElementwiseFunction Numbers<T>::kNeg = kUnary<T, ElementFunctions<T>::negate>;
template <class T>
const ElementwiseFunction Numbers<T>::kAbs = kUnary<T, ElementFunctions<T>::absolute>;
template <class T>
const ElementwiseFunction Numbers<T>::kSign = kUnary<T, ElementFunctions<T>::sign>;

template <class T>
const ElementwiseFunction Bits<T>::kAnd = kBinary<T, ElementFunctions<T>::both>;
template <class T>
const ElementwiseFunction Bits<T>::kOr = kBinary<T, ElementFunctions<T>::either>;
template <class T>
const ElementwiseFunction Bits<T>::kXor = kBinary<T, ElementFunctions<T>::differ>;
template <class T>
const ElementwiseFunction Bits<T>::kComplement = kUnary<T, ElementFunctions<T>::complement>;
template <class T>
const ElementwiseFunction Bits<T>::kWhere = {select<T>, 2 * sizeof(T)};

template struct Ordered<float>;
template struct Ordered<double>;
template struct Ordered<int32_t>;
template struct Ordered<int64_t>;
template struct Numbers<double>;
template struct Numbers<int32_t>;
template struct Numbers<int64_t>;
template struct Bits<uint8_t>;
template struct Bits<uint32_t>;
template struct Bits<uint64_t>;

constexpr ElementwiseFunction kNot = kUnary<uint8_t, is_false>;
constexpr ElementwiseFunction kIntegerDiv = kSingly<quotient>;
constexpr ElementwiseFunction kIntegerFloorDiv = kSingly<floored_quotient>;
constexpr ElementwiseFunction kIntegerMod = kSingly<floored_remainder>;
constexpr ElementwiseFunction kIntegerFmod = kSingly<truncated_remainder>;
constexpr ElementwiseFunction kShiftLeft = kSingly<shift_left>;
constexpr ElementwiseFunction kShiftRight = kSingly<shift_right>;
constexpr ElementwiseFunction kDoubleDiv = kBinary<double, divide>;
constexpr ElementwiseFunction kDoubleSqrt = kUnary<double, square_root>;

}  // namespace lanewise::kernels
