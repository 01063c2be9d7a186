#include "quant/table.h"

#include "base/error.h"
#include "quant/requantize.h"

namespace lanewise {

Tensor all_stored_values(ElementType type) {
  if (!is_integer(type) || size_of(type) > 2) {
    fail(ErrorCode::kUnsupported, "its input is ", type, ", but must be an integer type of 8 or 16 bits");
  }
  const int count = 1 << 8 * size_of(type);
  Tensor values = Tensor::allocate(type, {count});
  for (int bits = 0; bits < count; ++bits) values.set_int(bits, bits);
  return values;
}

Tensor make_table(ElementType from, ElementType to, FunctionRef<int64_t(int32_t)> function) {
  const Tensor inputs = all_stored_values(from);
  const StoredRange range = StoredRange::of(to);
  Tensor table = Tensor::allocate(to, inputs.shape);
  for (size_t i = 0, count = inputs.count(); i < count; ++i) {
    table.set_int(i, range.clamp(function(static_cast<int32_t>(inputs.int_at(i)))));
  }
  return table;
}

}  // namespace lanewise
