#include "formats/onnx/data_type.h"

#include <iterator>

#include "base/error.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

struct Entry {
  DataType type;
  const char* missing_name = nullptr;
};

/// Indexed by the format's numbers.
constexpr Entry kTypes[] = {
    {{}, "undefined"},
    {{kFloat32}},
    {{kUint8}},
    {{kInt8}},
    {{kUint16}},
    {{kInt16}},
    {{kInt32}},
    {{kInt64}},
    {{kString}},
    {{kBool}},
    {{kFloat32, Narrow::kFloat16}},
    {{kFloat64}},
    {{kUint32}},
    {{kUint64}},
    {{}, "complex64"},
    {{}, "complex128"},
    {{kFloat32, Narrow::kBfloat16}},
    {{kFloat32, Narrow::kE4m3}},
    {{kFloat32, Narrow::kE4m3Uz}},
    {{kFloat32, Narrow::kE5m2}},
    {{kFloat32, Narrow::kE5m2Uz}},
    {{kUint8, Narrow::kUint4}},
    {{kInt8, Narrow::kInt4}},
    {{kFloat32, Narrow::kE2m1}},
    {{kFloat32, Narrow::kE8m0}},
    {{kUint8, Narrow::kUint2}},
    {{kInt8, Narrow::kInt2}},
};

}  // namespace

DataType data_type_of(int64_t code) {
  if (code <= 0 || code >= std::ssize(kTypes)) fail(ErrorCode::kModelInvalid, "there is no element type ", code);
  const Entry& entry = kTypes[code];
  if (entry.missing_name) {
    fail(ErrorCode::kUnsupported, "the type ", entry.missing_name,
         " is not supported. Export the model with real numbers only.");
  }
  return entry.type;
}

}  // namespace lanewise::onnx
