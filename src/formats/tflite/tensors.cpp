#include "formats/tflite/tensors.h"

#include <algorithm>

#include "base/checked.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/string_table.h"
#include "formats/tflite/quantized.h"
#include "formats/tflite/sparsity.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

enum TensorField : uint8_t {
  kShape,
  kType,
  kBuffer,
  kName,
  kQuantization,
  kIsVariable,
  kSparsity,
  kSignature,
  kHasRank,
  kExternalBuffer = 10,
};
enum QuantizationField : uint8_t { kScales = 2, kZeroPoints, kDetailsType, kDetails, kAxis };
enum QuantizationDetails : uint8_t { kNoDetails, kBlockwise = 2 };

struct FileType {
  ElementType type;
  /// Set where the file stores an element in fewer bits than `type` has.
  uint8_t narrow_bits = 0;
  /// Set for a type that Lanewise lacks.
  const char* lacked = nullptr;
};

/// By the schema's codes.
constexpr FileType kFileTypes[] = {
    {kFloat32}, {kFloat16},  {kInt32},     {kUint8},       {kInt64},   {kString},
    {kBool},    {kInt16},    {kComplex64}, {kInt8},        {kFloat64}, {kNone, 0, "complex128"},
    {kUint64},  {kInt64},                                   // A variable's or a hash table's handle.
    {kFloat32},                                             // A list, whose items may have any type.
    {kUint32},  {kUint16},   {kInt8, 4},   {kFloat32, 16},  // bfloat16
    {kInt8, 2}, {kUint8, 4},
};

constexpr uint8_t kListCode = 14;

const FileType& type_of(const Table& tensor) {
  const auto code = tensor.scalar<uint8_t>(kType);
  if (code >= std::size(kFileTypes)) fail(ErrorCode::kUnsupported, "its type has the unknown code ", code);
  const FileType& type = kFileTypes[code];
  if (type.lacked) {
    fail(ErrorCode::kUnsupported, "its type is ", type.lacked,
         ", which Lanewise lacks. Convert the model without the part that uses it.");
  }
  return type;
}

Tensor widen(const Tensor& bytes, const FileType& type, const Shape& shape) {
  Tensor wide = Tensor::allocate(type.type, shape);
  const size_t bits = type.narrow_bits;
  const size_t count = wide.count();
  if (bits == 16) {
    for (size_t i = 0; i < count; ++i) wide.as<uint32_t>()[i] = uint32_t{bytes.as<uint16_t>()[i]} << 16;
    return wide;
  }
  const size_t per_byte = 8 / bits;
  const int sign = type.type == kInt8 ? 1 << (bits - 1) : 0;
  for (size_t i = 0; i < count; ++i) {
    const int value = bytes.as<uint8_t>()[i / per_byte] >> (i % per_byte * bits) & ((1 << bits) - 1);
    wide.as<uint8_t>()[i] = static_cast<uint8_t>((value ^ sign) - sign);
  }
  return wide;
}

int64_t bits_of(const FileType& type) {
  return type.narrow_bits != 0 ? type.narrow_bits : 8 * static_cast<int64_t>(size_of(type.type));
}

ConstantPtr dense_constant(const ModelFile& file, ByteRange bytes, const FileType& type, const Shape& shape) {
  const int64_t needed = ceil_div<int64_t>(checked_mul(shape.count(), bits_of(type)), 8);
  if (bytes.size < needed) {
    fail(ErrorCode::kModelInvalid, "it is ", type.type, " ", shape, ", which takes ", needed,
         " bytes, but its buffer has ", bytes.size);
  }
  if (type.narrow_bits == 0) return Constant::from_source(type.type, shape, file.source(), bytes.offset);
  const ConstantPtr packed = Constant::from_source(kUint8, {needed}, file.source(), bytes.offset);
  return Constant::deferred(type.type, shape, [packed, type, shape] { return widen(packed->load(), type, shape); });
}

/// The buffer holds the count, the offset of each string and of the last one's end, and then their characters.
ConstantPtr string_constant(const ModelFile& file, ByteRange range, const Shape& shape) {
  const Tensor buffer = Constant::from_source(kUint8, {range.size}, file.source(), range.offset)->load();
  count_steps(range.size);
  const std::string_view bytes(buffer.as<char>(), buffer.bytes());
  const auto word = [&](size_t index) { return index < bytes.size() / 4 ? buffer.as<uint32_t>()[index] : UINT32_MAX; };
  std::vector<std::string> strings;
  for (size_t i = 0; i < word(0); ++i) {
    const size_t start = word(i + 1);
    const size_t end = word(i + 2);
    if (start > end || end > bytes.size()) fail(ErrorCode::kModelInvalid, "its string ", i, " lies outside its buffer");
    strings.emplace_back(bytes.substr(start, end - start));
  }
  return Constant::from_tensor(make_strings(shape, strings));
}

/// Null for a tensor that the model computes.
ConstantPtr constant_of(const ModelFile& file, const Table& tensor, const Shape& shape) {
  if (tensor.scalar<uint32_t>(kExternalBuffer) != 0) {
    fail(ErrorCode::kUnsupported, "its elements are in another file. Convert the model with its weights inside.");
  }
  const ByteRange bytes = file.buffer(tensor.scalar<uint32_t>(kBuffer));
  const FileType& type = type_of(tensor);
  if (type.type == kString) return bytes.size == 0 ? nullptr : string_constant(file, bytes, shape);
  if (const Table sparsity = tensor.table(kSparsity)) {
    const ConstantPtr values = dense_constant(file, bytes, type, {bytes.size * 8 / bits_of(type)});
    return densified(file.source(), sparsity, values, shape);
  }
  return bytes.size == 0 ? nullptr : dense_constant(file, bytes, type, shape);
}

/// Weights with a scale, and perhaps a zero point, for each block of their last axis, as float32.
ConstantPtr from_blocks(const ModelFile& file, const Tables& tensors, const Table& details, const ConstantPtr& stored) {
  enum : uint8_t { kScalesTensor, kZeroPointsTensor, kBlockSize, kBlockShape };
  if (details.range(kBlockShape).size > 0)
    fail(ErrorCode::kUnsupported, "its blocks must be given by one size, not by a shape");
  const int64_t block_size = details.scalar<int32_t>(kBlockSize);
  if (!stored || stored->shape().rank() == 0 || block_size <= 0 || stored->shape().back() % block_size != 0) {
    fail(ErrorCode::kModelInvalid, "it is not a constant whose rows divide into blocks of ", block_size);
  }
  const auto per_block = [&](int field) {
    const Table table = tensors.at(details.scalar<int32_t>(field), "tensor");
    return dense_constant(file, file.buffer(table.scalar<uint32_t>(kBuffer)), type_of(table),
                          {stored->shape().count() / block_size});
  };
  const ConstantPtr scales = per_block(kScalesTensor);
  const ConstantPtr zero_points =
      details.scalar<int32_t>(kZeroPointsTensor) > 0 ? per_block(kZeroPointsTensor) : nullptr;
  return Constant::deferred(kFloat32, stored->shape(), [=] {
    const Tensor elements = stored->load();
    const Tensor scale = scales->load();
    const Tensor zero_point = zero_points ? zero_points->load() : Tensor::zeros(kInt8, scale.shape);
    Tensor real = Tensor::allocate(kFloat32, elements.shape);
    for (size_t i = 0, count = real.count(); i < count; ++i) {
      const size_t block = i / static_cast<size_t>(block_size);
      real.set_real(i, (elements.real_at(i) - zero_point.real_at(block)) * scale.real_at(block));
    }
    return real;
  });
}

void read_quantization(const ModelFile& file, const Tables& tensors, const Table& table, TensorInfo& info) {
  const auto details = table.scalar<uint8_t>(kDetailsType);
  if (details == kBlockwise) {
    info.constant = from_blocks(file, tensors, table.table(kDetails), info.constant);
    info.type = kFloat32;
    return;
  }
  if (details != kNoDetails) fail(ErrorCode::kUnsupported, "it has a kind of quantization that Lanewise lacks");
  std::vector<float> scales = table.vector<float>(kScales);
  if (scales.empty() || (scales.size() == 1 && scales[0] == 0)) return;
  info.quantization =
      checked_quantization(info, std::move(scales), table.vector<int64_t>(kZeroPoints), table.scalar<int32_t>(kAxis));
}

}  // namespace

TensorInfo read_tensor(const ModelFile& file, const Tables& tensors, int64_t index) {
  const Table table = tensors.at(index, "tensor");
  TensorInfo info{.name = table.string(kName), .is_variable = table.flag(kIsVariable)};
  try {
    info.type = type_of(table).type;
    info.is_list = table.scalar<uint8_t>(kType) == kListCode;
    info.shape = Shape(table.ints(kShape));
    const Shape signature(table.ints(kSignature));
    info.signature = signature.rank() == info.shape.rank() ? signature : info.shape;
    for (int64_t& size : info.signature) size = std::max(size, kUnknownDim);
    info.has_rank = info.shape.rank() > 0 || table.flag(kHasRank);
    info.constant = constant_of(file, table, info.shape);
    if (is_integer(info.type)) read_quantization(file, tensors, table.table(kQuantization), info);
  } catch (Error& error) {
    error.add_context(text("tensor ", Quoted{info.name}));
    throw;
  }
  return info;
}

}  // namespace lanewise::tflite
