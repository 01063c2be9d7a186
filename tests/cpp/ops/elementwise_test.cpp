#include <doctest/doctest.h>

#include <cmath>

#include "ops/op_case.h"
#include "ops/standard/ops.h"

namespace lanewise::op_test {
namespace {

using enum ElementType;

TEST_CASE("arithmetic broadcasts both operands, and empty tensors") {
  CHECK(shown(run(ops::Sub, {f32({2, 1}, {10, 20}), f32({1, 2, 3})})) == "float32 [2, 3] 9 8 7 19 18 17");
  CHECK(shown(run(ops::Mul, {counting({2, 2}), f32({2, 1}, {2, -1})})) == "float32 [2, 2] 0 2 -2 -3");
  CHECK(shown(run(ops::Add, {counting({0, 3}), counting({3})})) == "float32 [0, 3]");
  CHECK(failure(ops::Add, {counting({2}), counting({3})}) ==
        "SHAPE_MISMATCH: dims [2] and [3] cannot be broadcast together");
  CHECK(failure(ops::Add, {counting({1}), i64({1})}) == "MODEL_INVALID: input 1 is int64, but input 0 is float32");
}

TEST_CASE("a row longer than one run is combined to its end") {
  const Tensor sums = run(ops::Add, {counting({2, 700}), f32({2, 1}, {0, 1000})});
  for (size_t i = 0; i < 1400; ++i) REQUIRE(sums.real_at(i) == (i < 700 ? i : i + 1000));
}

TEST_CASE("each kind of integer division rounds its own way") {
  const Inputs operands{i64({7, -7, 7, -7, INT64_MIN}), i64({2, 2, -2, -2, -1})};
  CHECK(shown(run(ops::Div, operands)) == "int64 [5] 3 -3 -3 3 -9223372036854775808");
  CHECK(shown(run(ops::FloorDiv, operands)) == "int64 [5] 3 -4 -4 3 -9223372036854775808");
  CHECK(shown(run(ops::Mod, operands)) == "int64 [5] 1 1 -1 -1 0");
  CHECK(shown(run(ops::Fmod, operands)) == "int64 [5] 1 -1 1 -1 0");
  for (const OpRef op : std::initializer_list<OpRef>{ops::Div, ops::FloorDiv, ops::Mod, ops::Fmod}) {
    CHECK(failure(op, {i64({7}), i64({0})}) == "INVALID_VALUE: the integer 7 is divided by zero");
  }
}

TEST_CASE("integers keep all 64 bits and wrap at their own width") {
  CHECK(shown(run(ops::Add, {i64({9007199254740993}), i64({2})})) == "int64 [1] 9007199254740995");
  CHECK(shown(run(ops::Pow, {i64({3, -1, 2}), i64({39, -3, -1})})) == "int64 [3] 4052555153018976267 -1 0");
  CHECK(shown(run(ops::Clip, {i64({9007199254740993, -5})}, {{attr::min, 0.0}})) == "int64 [2] 9007199254740993 0");
  CHECK(shown(run(ops::Add, {typed(kUint8, {1}, {200}), typed(kUint8, {1}, {100})})) == "uint8 [1] 44");
  CHECK(shown(run(ops::ShiftLeft, {typed(kUint8, {2}, {3, 3}), typed(kUint8, {2}, {7, 70})})) == "uint8 [2] 128 0");
}

TEST_CASE("uint64 compares and divides without a sign") {
  const Inputs operands{typed(kUint64, {1}, {0x1p63}), typed(kUint64, {1}, {2})};
  CHECK(shown(run(ops::Greater, operands)) == "bool [1] 1");
  CHECK(shown(run(ops::Min, operands)) == "uint64 [1] 2");
  CHECK(shown(run(ops::Div, operands)) == "uint64 [1] 4611686018427387904");
  CHECK(shown(run(ops::ShiftRight, operands)) == "uint64 [1] 2305843009213693952");
}

TEST_CASE("NaN passes through extremes and fails every comparison") {
  const Inputs operands{f32({NAN, 1}), f32({1, NAN})};
  CHECK(shown(run(ops::Max, operands)) == "float32 [2] nan nan");
  CHECK(shown(run(ops::Min, operands)) == "float32 [2] nan nan");
  CHECK(shown(run(ops::GreaterOrEqual, operands)) == "bool [2] 0 0");
  CHECK(shown(run(ops::Clip, {f32({NAN, -1, 9})}, {{attr::min, 0.0}, {attr::max, 6.0}})) == "float32 [3] nan 0 6");
}

TEST_CASE("activations stay finite far from zero") {
  const Inputs x{f32({-1000, 1, 1000})};
  CHECK(shown(run(ops::Sigmoid, x)) == "float32 [3] 0 0.73106 1");
  CHECK(shown(run(ops::Softplus, x)) == "float32 [3] 0 1.3133 1000");
  CHECK(shown(run(ops::Gelu, x)) == "float32 [3] 0 0.84134 1000");
  CHECK(shown(run(ops::GeluTanh, x)) == "float32 [3] 0 0.84119 1000");
  CHECK(shown(run(ops::HardSwish, x)) == "float32 [3] 0 0.66667 1000");
  CHECK(shown(run(ops::Round, {f32({0.5, 1.5, -2.5})})) == "float32 [3] 0 2 -2");
}

TEST_CASE("Cast truncates, and reads every kind of float16") {
  CHECK(shown(run(ops::Cast, {f32({-1.9, 1.9, NAN})}, {{attr::to, kInt32}})) == "int32 [3] -1 1 0");
  CHECK(shown(run(ops::Cast, {f32({0, 0.25, NAN})}, {{attr::to, kBool}})) == "bool [3] 0 1 1");
  CHECK(shown(run(ops::Cast, {i64({256, 0})}, {{attr::to, kBool}})) == "bool [2] 1 0");
  const uint16_t halves[] = {0x3c00, 0xc100, 0x7bff, 0x03ff, 0xfc00, 0x7e00};
  CHECK(shown(run(ops::Cast, {Tensor::copy_of(kFloat16, {6}, halves)}, {{attr::to, kFloat32}})) ==
        "float32 [6] 1 -2.5 65504 6.0976e-05 -inf nan");
}

TEST_CASE("Where broadcasts all three inputs") {
  CHECK(shown(run(ops::Where, {typed(kBool, {2}, {1, 0}), i64({2, 1}, {1, 2}), i64({}, {9})})) ==
        "int64 [2, 2] 1 9 2 9");
}

}  // namespace
}  // namespace lanewise::op_test
