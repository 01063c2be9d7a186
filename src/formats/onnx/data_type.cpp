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
    {{}, "bfloat16"},
    {{}, "float8e4m3fn"},
    {{}, "float8e4m3fnuz"},
    {{}, "float8e5m2"},
    {{}, "float8e5m2fnuz"},
    {{kUint8, Narrow::kUint4}},
    {{kInt8, Narrow::kInt4}},
    {{}, "float4e2m1"},
    {{}, "float8e8m0"},
    {{}, "uint2"},
    {{}, "int2"},
};

}  // namespace

DataType data_type_of(int64_t code) {
  if (code <= 0 || code >= std::ssize(kTypes)) fail(ErrorCode::kModelInvalid, "there is no element type ", code);
  const Entry& entry = kTypes[code];
  if (entry.missing_name) {
    fail(ErrorCode::kUnsupported, "the type ", entry.missing_name,
         " is not supported. Export the model with float32, float16, float64, integers, bool and strings only.");
  }
  return entry.type;
}

}  // namespace lanewise::onnx
