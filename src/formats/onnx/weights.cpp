#include "formats/onnx/weights.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/checked.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/string_table.h"
#include "formats/onnx/narrow_types.h"
#include "ops/derivation.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

/// Reads elements that are stored number by number, in whichever of the format's lists.
Tensor read_listed(const ByteSourcePtr& source, ByteRange range, const std::string& name, ElementType type,
                   const Shape& shape) {
  enum Field : uint8_t { kFloats = 4, kInt32s, kInt64s = 7, kDoubles = 10, kUint64s };
  using Encoding = Message::Encoding;
  count_steps(range.length);
  WireFile file(source);
  std::vector<int64_t> bits;
  for (Message message(file, range); const uint32_t field = message.next();) {
    if (field == kFloats) message.append_repeated(Encoding::kFixed32, bits);
    if (field == kDoubles) message.append_repeated(Encoding::kFixed64, bits);
    if (field == kInt32s || field == kInt64s || field == kUint64s) message.append_repeated(Encoding::kVarint, bits);
  }
  if (std::ssize(bits) != shape.count()) {
    fail(ErrorCode::kModelInvalid, "the tensor ", Quoted{name}, " has dims ", shape, ", but holds ", bits.size(),
         " elements");
  }
  Tensor tensor = Tensor::allocate(type, shape);
  for (size_t i = 0; i < bits.size(); ++i) {
    if (type == kBool) bits[i] = bits[i] != 0;
    std::memcpy(tensor.as<uint8_t>() + i * size_of(type), &bits[i], size_of(type));
  }
  return tensor;
}

Tensor read_strings(const ByteSourcePtr& source, ByteRange range, const Shape& shape) {
  constexpr uint32_t kStrings = 6;
  count_steps(range.length);
  WireFile file(source);
  std::vector<std::string> strings;
  for (Message message(file, range); const uint32_t field = message.next();) {
    if (field == kStrings) strings.push_back(message.text());
  }
  return make_strings(shape, strings);
}

int64_t parse_byte_count(const std::string& digits, int64_t fallback) {
  if (digits.empty()) return fallback;
  int64_t value = -1;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, value).ptr != end || value < 0) {
    fail(ErrorCode::kModelInvalid, "its external offset or length, ", Quoted{digits}, ", is not a count of bytes");
  }
  return value;
}

void check_length(int64_t length, ElementType type, const Shape& shape) {
  const int64_t needed = checked_byte_size(type, shape);
  if (length != needed) {
    fail(ErrorCode::kModelInvalid, "it holds ", length, " bytes, but ", type, " ", shape, " needs ", needed);
  }
}

}  // namespace

ConstantPtr Weights::constant(const TensorProto& tensor) {
  const DataType type = data_type_of(tensor.data_type);
  const Shape shape(tensor.dims);
  if (!shape.is_static()) fail(ErrorCode::kModelInvalid, "its dims ", shape.span(), " hold a negative size");
  checked_byte_size(type.element, shape);
  if (!tensor.sparse_parts.empty()) return sparse(tensor, shape);
  if (type.narrow == Narrow::kNone) return stored(tensor, type.element, shape);
  const int bits = stored_bits(type.narrow);
  const ConstantPtr narrow = bits == 16 ? stored(tensor, kFloat16, shape)
                                        : stored(tensor, kUint8, {ceil_div<int64_t>(shape.count() * bits, 8)});
  const bool is_half = type.narrow == Narrow::kFloat16;
  const auto cast = is_half ? std::make_shared<Derivation>(Node{.type = ops::Cast}, std::vector{narrow}) : nullptr;
  return Constant::deferred(
      type.element, shape, [narrow, type, shape] { return widen(narrow->load(), type, shape); }, 1, cast);
}

ConstantPtr Weights::stored(const TensorProto& tensor, ElementType type, const Shape& shape) {
  if (type == kString && tensor.message.length == 0) return Constant::from_tensor(make_strings(shape, tensor.strings));
  if (type == kString) return Constant::from_tensor(read_strings(source_, tensor.message, shape));
  if (tensor.is_external) return external(tensor, type, shape);
  if (tensor.raw) {
    check_length(tensor.raw->length, type, shape);
    return Constant::from_source(type, shape, source_, tensor.raw->offset);
  }
  if (shape.count() > tensor.message.length) {
    fail(ErrorCode::kModelInvalid, "it has dims ", shape, ", but the file lacks its elements");
  }
  const std::shared_ptr<void> reserved =
      source_->reserve(tensor.message.offset, tensor.message.length + WireFile::kWindowBytes);
  return Constant::deferred(type, shape,
                            [source = source_, range = tensor.message, name = tensor.name, type, shape, reserved] {
                              return read_listed(source, range, name, type, shape);
                            });
}

ConstantPtr Weights::external(const TensorProto& tensor, ElementType type, const Shape& shape) {
  const Quoted location{tensor.location};
  ByteSourcePtr& file = external_files_[tensor.location];
  if (!file && options_.open_external) file = options_.open_external(tensor.location);
  if (!file) {
    fail(ErrorCode::kExternalData, "the weights file ", location,
         " is missing. Put it beside the model, or hand it over in the externalData option.");
  }
  const int64_t offset = parse_byte_count(tensor.offset, 0);
  const int64_t needed = checked_byte_size(type, shape);
  // Some writers give a length of 0 to mean "as much as it takes".
  if (const int64_t length = parse_byte_count(tensor.length, 0)) check_length(length, type, shape);
  if (offset > file->size() - needed) {
    fail(ErrorCode::kExternalData, "the weights file ", location, " has ", file->size(), " bytes, but ", needed,
         " are needed at offset ", offset, ". It is cut off, or belongs to another model: download it again.");
  }
  return Constant::from_source(type, shape, file, offset);
}

ConstantPtr Weights::sparse(const TensorProto& tensor, const Shape& shape) {
  const ConstantPtr values = constant(tensor.sparse_parts[0]);
  const ConstantPtr indices = constant(tensor.sparse_parts[1]);
  const int64_t count = values->shape().count();
  const bool is_flat = indices->shape() == Shape{count};
  if (!is_flat && indices->shape() != Shape{count, shape.rank()}) {
    fail(ErrorCode::kModelInvalid, "it has ", count, " sparse values, but indices with dims ", indices->shape());
  }
  const Shape indexed = is_flat ? Shape{shape.count()} : shape;
  return Constant::deferred(values->type(), shape, [values, indices, indexed] {
    count_steps(checked_byte_size(values->type(), indexed));
    const Tensor elements = values->load();
    const Tensor coordinates = indices->load();
    Tensor dense = Tensor::zeros(elements.type, indexed);
    const size_t size = size_of(dense.type);
    for (size_t i = 0, next = 0; i < elements.count(); ++i) {
      int64_t position = 0;
      for (const int64_t dim : indexed) {
        const int64_t index = coordinates.int_at(next++);
        if (index < 0 || index >= dim) {
          fail(ErrorCode::kModelInvalid, "a sparse tensor has the index ", index, " on an axis of size ", dim);
        }
        position = position * dim + index;
      }
      std::memcpy(dense.as<uint8_t>() + position * size, elements.as<uint8_t>() + i * size, size);
    }
    return dense;
  });
}

}  // namespace lanewise::onnx
