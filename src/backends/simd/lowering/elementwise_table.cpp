// Which vector function computes which elementwise operator. Types without a row of their own are widened to one.

#include "backends/simd/lowering/elementwise_table.h"

#include "kernels/arithmetic.h"
#include "kernels/convert.h"
#include "kernels/f32/elementwise.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

using enum ElementType;
using namespace kernels;

constexpr ElementwiseRow floats(OpRef op, const ElementwiseFunction& function) {
  return {op, kFloat32, kFloat32, &function};
}

}  // namespace

std::span<const ElementwiseRow> common_functions() {
  static constexpr ElementwiseRow kRows[] = {
      floats(ops::Add, kAdd),
      floats(ops::Sub, kSub),
      floats(ops::Mul, kMul),
      floats(ops::Div, kDiv),
      floats(ops::Min, kMin),
      floats(ops::Max, kMax),
      floats(ops::PRelu, kPRelu),
      floats(ops::Abs, kAbs),
      floats(ops::Neg, kNeg),
      floats(ops::Floor, kFloor),
      floats(ops::Ceil, kCeil),
      floats(ops::Round, kRound),
      floats(ops::Sign, kSign),
      floats(ops::Sqrt, kSqrt),
      floats(ops::Reciprocal, kReciprocal),
      floats(ops::HardSwish, kHardSwish),
      floats(ops::Exp, kExp),
      floats(ops::Sigmoid, kSigmoid),
      floats(ops::Silu, kSilu),
      floats(ops::Clip, kClip),
      floats(ops::HardSigmoid, kHardSigmoid),

      {ops::Equal, kFloat32, kBool, &Ordered<float>::kEqual},
      {ops::Less, kFloat32, kBool, &Ordered<float>::kLess},
      {ops::LessOrEqual, kFloat32, kBool, &Ordered<float>::kLessOrEqual},
      {ops::IsNaN, kFloat32, kBool, &Ordered<float>::kIsNaN},
      {ops::Where, kFloat32, kFloat32, &Bits<uint32_t>::kWhere},
      {ops::Equal, kInt32, kBool, &Ordered<int32_t>::kEqual},
      {ops::Less, kInt32, kBool, &Ordered<int32_t>::kLess},
      {ops::LessOrEqual, kInt32, kBool, &Ordered<int32_t>::kLessOrEqual},
      {ops::Add, kInt32, kInt32, &Numbers<int32_t>::kAdd},
      {ops::Sub, kInt32, kInt32, &Numbers<int32_t>::kSub},
      {ops::Mul, kInt32, kInt32, &Numbers<int32_t>::kMul},
      {ops::Min, kInt32, kInt32, &Numbers<int32_t>::kMin},
      {ops::Max, kInt32, kInt32, &Numbers<int32_t>::kMax},
      {ops::Where, kInt32, kInt32, &Bits<uint32_t>::kWhere},
      {ops::Equal, kInt64, kBool, &Ordered<int64_t>::kEqual},
      {ops::Less, kInt64, kBool, &Ordered<int64_t>::kLess},
      {ops::LessOrEqual, kInt64, kBool, &Ordered<int64_t>::kLessOrEqual},
      {ops::Add, kInt64, kInt64, &Numbers<int64_t>::kAdd},
      {ops::Sub, kInt64, kInt64, &Numbers<int64_t>::kSub},
      {ops::Mul, kInt64, kInt64, &Numbers<int64_t>::kMul},
      {ops::Min, kInt64, kInt64, &Numbers<int64_t>::kMin},
      {ops::Max, kInt64, kInt64, &Numbers<int64_t>::kMax},
      {ops::Neg, kInt64, kInt64, &Numbers<int64_t>::kNeg},
      {ops::Abs, kInt64, kInt64, &Numbers<int64_t>::kAbs},
      {ops::Sign, kInt64, kInt64, &Numbers<int64_t>::kSign},
      {ops::Where, kInt64, kInt64, &Bits<uint64_t>::kWhere},
      {ops::And, kBool, kBool, &Bits<uint8_t>::kAnd},
      {ops::Or, kBool, kBool, &Bits<uint8_t>::kOr},
      {ops::Xor, kBool, kBool, &Bits<uint8_t>::kXor},
      {ops::Where, kBool, kBool, &Bits<uint8_t>::kWhere},
      {ops::Not, kBool, kBool, &kNot},
      {ops::Div, kInt64, kInt64, &kIntegerDiv},
      {ops::FloorDiv, kInt64, kInt64, &kIntegerFloorDiv},
      {ops::Mod, kInt64, kInt64, &kIntegerMod},
      {ops::Fmod, kInt64, kInt64, &kIntegerFmod},

      {ops::Cast, kBool, kInt32, &Convert<uint8_t, int32_t>::kFunction},
      {ops::Cast, kUint8, kInt32, &Convert<uint8_t, int32_t>::kFunction},
      {ops::Cast, kInt8, kInt32, &Convert<int8_t, int32_t>::kFunction},
      {ops::Cast, kInt32, kBool, &Convert<int32_t, bool>::kFunction},
      {ops::Cast, kInt32, kUint8, &Convert<int32_t, uint8_t>::kFunction},
      {ops::Cast, kInt32, kInt8, &Convert<int32_t, uint8_t>::kFunction},
      {ops::Cast, kInt32, kInt64, &Convert<int32_t, int64_t>::kFunction},
      {ops::Cast, kInt32, kFloat32, &Convert<int32_t, float>::kFunction},
      {ops::Cast, kInt64, kBool, &Convert<int64_t, bool>::kFunction},
      {ops::Cast, kInt64, kInt32, &Convert<int64_t, int32_t>::kFunction},
      {ops::Cast, kInt64, kFloat32, &Convert<int64_t, float>::kFunction},
      {ops::Cast, kFloat32, kBool, &Convert<float, bool>::kFunction},
      {ops::Cast, kFloat32, kInt32, &Convert<float, int32_t>::kFunction},
      {ops::Cast, kFloat32, kInt64, &Convert<float, int64_t>::kFunction},
      {ops::Cast, kFloat16, kFloat32, &kWidenHalves},
      {ops::Cast, kFloat32, kFloat16, &kNarrowToHalves},
  };
  return kRows;
}

/// A family of their own, because some fall back on the C library, whose tables take 10 KB of a download.
std::span<const ElementwiseRow> transcendental_functions() {
  static constexpr ElementwiseRow kRows[] = {
      floats(ops::Log, kLog), floats(ops::Pow, kPow),   floats(ops::Softplus, kSoftplus), floats(ops::Tanh, kTanh),
      floats(ops::Erf, kErf), floats(ops::Gelu, kGelu), floats(ops::GeluTanh, kGeluTanh), floats(ops::Elu, kElu),
      floats(ops::Sin, kSin), floats(ops::Cos, kCos),
  };
  return kRows;
}

std::span<const ElementwiseRow> rare_functions() {
  static constexpr ElementwiseRow kRows[] = {
      floats(ops::Tan, kTan),
      floats(ops::Asin, kAsin),
      floats(ops::Acos, kAcos),
      floats(ops::Atan, kAtan),
      floats(ops::Atan2, kAtan2),
      floats(ops::Sinh, kSinh),
      floats(ops::Cosh, kCosh),
      floats(ops::Asinh, kAsinh),
      floats(ops::Acosh, kAcosh),
      floats(ops::Atanh, kAtanh),

      {ops::Neg, kInt32, kInt32, &Numbers<int32_t>::kNeg},
      {ops::Abs, kInt32, kInt32, &Numbers<int32_t>::kAbs},
      {ops::Sign, kInt32, kInt32, &Numbers<int32_t>::kSign},
      {ops::BitwiseAnd, kUint8, kUint8, &Bits<uint8_t>::kAnd},
      {ops::BitwiseOr, kUint8, kUint8, &Bits<uint8_t>::kOr},
      {ops::BitwiseXor, kUint8, kUint8, &Bits<uint8_t>::kXor},
      {ops::BitwiseNot, kUint8, kUint8, &Bits<uint8_t>::kComplement},
      {ops::BitwiseAnd, kInt32, kInt32, &Bits<uint32_t>::kAnd},
      {ops::BitwiseOr, kInt32, kInt32, &Bits<uint32_t>::kOr},
      {ops::BitwiseXor, kInt32, kInt32, &Bits<uint32_t>::kXor},
      {ops::BitwiseNot, kInt32, kInt32, &Bits<uint32_t>::kComplement},
      {ops::BitwiseAnd, kInt64, kInt64, &Bits<uint64_t>::kAnd},
      {ops::BitwiseOr, kInt64, kInt64, &Bits<uint64_t>::kOr},
      {ops::BitwiseXor, kInt64, kInt64, &Bits<uint64_t>::kXor},
      {ops::BitwiseNot, kInt64, kInt64, &Bits<uint64_t>::kComplement},
      {ops::ShiftLeft, kInt64, kInt64, &kShiftLeft},
      {ops::ShiftRight, kInt64, kInt64, &kShiftRight},
      {ops::Add, kUint64, kUint64, &Numbers<int64_t>::kAdd},
      {ops::Sub, kUint64, kUint64, &Numbers<int64_t>::kSub},
      {ops::Mul, kUint64, kUint64, &Numbers<int64_t>::kMul},
      {ops::Equal, kUint64, kBool, &Ordered<int64_t>::kEqual},
      {ops::BitwiseAnd, kUint64, kUint64, &Bits<uint64_t>::kAnd},
      {ops::BitwiseOr, kUint64, kUint64, &Bits<uint64_t>::kOr},
      {ops::BitwiseXor, kUint64, kUint64, &Bits<uint64_t>::kXor},
      {ops::BitwiseNot, kUint64, kUint64, &Bits<uint64_t>::kComplement},
      {ops::Where, kUint64, kUint64, &Bits<uint64_t>::kWhere},
      {ops::Equal, kFloat64, kBool, &Ordered<double>::kEqual},
      {ops::Less, kFloat64, kBool, &Ordered<double>::kLess},
      {ops::LessOrEqual, kFloat64, kBool, &Ordered<double>::kLessOrEqual},
      {ops::IsNaN, kFloat64, kBool, &Ordered<double>::kIsNaN},
      {ops::Add, kFloat64, kFloat64, &Numbers<double>::kAdd},
      {ops::Sub, kFloat64, kFloat64, &Numbers<double>::kSub},
      {ops::Mul, kFloat64, kFloat64, &Numbers<double>::kMul},
      {ops::Min, kFloat64, kFloat64, &Numbers<double>::kMin},
      {ops::Max, kFloat64, kFloat64, &Numbers<double>::kMax},
      {ops::Neg, kFloat64, kFloat64, &Numbers<double>::kNeg},
      {ops::Abs, kFloat64, kFloat64, &Numbers<double>::kAbs},
      {ops::Sign, kFloat64, kFloat64, &Numbers<double>::kSign},
      {ops::Where, kFloat64, kFloat64, &Bits<uint64_t>::kWhere},
      {ops::Div, kFloat64, kFloat64, &kDoubleDiv},
      {ops::Sqrt, kFloat64, kFloat64, &kDoubleSqrt},

      {ops::Cast, kInt16, kInt32, &Convert<int16_t, int32_t>::kFunction},
      {ops::Cast, kUint16, kInt32, &Convert<uint16_t, int32_t>::kFunction},
      {ops::Cast, kUint32, kInt64, &Convert<uint32_t, int64_t>::kFunction},
      {ops::Cast, kInt32, kInt16, &Convert<int32_t, uint16_t>::kFunction},
      {ops::Cast, kInt32, kUint16, &Convert<int32_t, uint16_t>::kFunction},
      {ops::Cast, kInt64, kUint32, &Convert<int64_t, int32_t>::kFunction},
      {ops::Cast, kInt64, kFloat64, &Convert<int64_t, double>::kFunction},
      {ops::Cast, kFloat32, kFloat64, &Convert<float, double>::kFunction},
      {ops::Cast, kFloat64, kBool, &Convert<double, bool>::kFunction},
      {ops::Cast, kFloat64, kInt64, &Convert<double, int64_t>::kFunction},
      {ops::Cast, kFloat64, kFloat32, &Convert<double, float>::kFunction},
  };
  return kRows;
}

const ElementwiseFunction* vector_function_of(OpRef op, ElementType type, ElementType result) {
  static const std::vector<ElementwiseFamily> families = linked_elementwise_families();
  for (const ElementwiseFamily family : families) {
    for (const ElementwiseRow& row : family()) {
      if (row.op == op && row.type == type && row.result == result) return row.function;
    }
  }
  return nullptr;
}

}  // namespace lanewise
