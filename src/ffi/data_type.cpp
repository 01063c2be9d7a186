#include "ffi/data_type.h"

#include "base/error.h"

namespace lanewise::ffi {

DLDataType to_dlpack(ElementType type) {
  if (size_of(type) == 0) fail(ErrorCode::kInvalidArgument, "DLPack has no data type for ", type, ".");
  DLDataTypeCode code = kDLComplex;
  if (is_float(type)) code = kDLFloat;
  if (is_integer(type)) code = is_unsigned(type) ? kDLUInt : kDLInt;
  if (type == ElementType::kBool) code = kDLBool;
  if (type == ElementType::kString) code = kDLOpaqueHandle;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(type)), 1};
}

ElementType from_dlpack(DLDataType type) {
  for (int i = static_cast<int>(ElementType::kFloat32); i < static_cast<int>(ElementType::kSequence); ++i) {
    const auto candidate = static_cast<ElementType>(i);
    const DLDataType known = to_dlpack(candidate);
    if (known.code == type.code && known.bits == type.bits && known.lanes == type.lanes) return candidate;
  }
  fail(ErrorCode::kInvalidArgument, "no element type has the DLPack code ", type.code, ", ", type.bits, " bits and ",
       type.lanes, " lanes.");
}

}  // namespace lanewise::ffi
