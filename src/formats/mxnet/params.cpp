#include "formats/mxnet/params.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace lanewise::mxnet {
namespace {

using enum ElementType;

constexpr int64_t kListMagic = 0x112;
/// The first generation of arrays has no magic number, and starts with the rank.
constexpr uint32_t kWideDimsMagic = 0xF993FAC8;
constexpr uint32_t kStorageTypeMagic = 0xF993FAC9;
constexpr uint32_t kNumpyShapeMagic = 0xF993FACA;
constexpr int64_t kMaxNameBytes = 1 << 16;

/// Reads onwards through a window, so that the many small fields cost few reads of the source.
class Cursor {
 public:
  explicit Cursor(const ByteSource& source) : source_(source) {}

  int64_t position() const { return position_; }
  void skip(int64_t length) {
    source_.check_range(position_, length);
    position_ += length;
  }
  std::string_view bytes(int64_t length) {
    const int64_t start = position_;
    skip(length);
    if (position_ > window_start_ + std::ssize(window_)) {
      window_start_ = start;
      window_.resize(static_cast<size_t>(std::max(length, std::min(kWindowBytes, source_.size() - start))));
      source_.read(start, std::ssize(window_), window_.data());
    }
    return std::string_view(window_).substr(static_cast<size_t>(start - window_start_), static_cast<size_t>(length));
  }
  template <class T>
  T next() {
    T value;
    std::memcpy(&value, bytes(sizeof(T)).data(), sizeof(T));
    return value;
  }

 private:
  static constexpr int64_t kWindowBytes = 2048;

  const ByteSource& source_;
  int64_t position_ = 0;
  int64_t window_start_ = 0;
  std::string window_;
};

/// Null for an array that was saved without contents.
ConstantPtr read_array(const ByteSourcePtr& source, Cursor& cursor) {
  const auto magic = cursor.next<uint32_t>();
  const bool has_storage_type = magic == kStorageTypeMagic || magic == kNumpyShapeMagic;
  const bool has_wide_dims = has_storage_type || magic == kWideDimsMagic;
  if (has_storage_type && cursor.next<int32_t>() > 0) {
    fail(ErrorCode::kUnsupported, "it is sparse. Save the array's tostype('default') instead.");
  }
  const int64_t rank = has_wide_dims ? cursor.next<int32_t>() : int64_t{magic};
  if (rank == (magic == kNumpyShapeMagic ? -1 : 0)) return nullptr;
  Shape shape = Shape::filled(rank, 0);
  for (int64_t& size : shape) size = has_wide_dims ? cursor.next<int64_t>() : cursor.next<uint32_t>();
  if (!shape.is_static()) fail(ErrorCode::kModelInvalid, "it has dims ", shape.span());
  cursor.skip(2 * sizeof(int32_t));  // The device that it was saved from.
  const ElementType type = type_with_flag(cursor.next<int32_t>());
  ConstantPtr constant = Constant::from_source(type, shape, source, cursor.position());
  cursor.skip(constant->bytes());
  return constant;
}

int64_t read_count(Cursor& cursor, int64_t limit, const char* what) {
  const auto count = cursor.next<uint64_t>();
  if (count > static_cast<uint64_t>(limit)) {
    fail(ErrorCode::kModelInvalid, "it claims ", count, " ", what, ", but may have only ", limit);
  }
  return static_cast<int64_t>(count);
}

}  // namespace

ElementType type_with_flag(int64_t flag) {
  constexpr ElementType kTypes[] = {kFloat32, kFloat64, kFloat16, kUint8, kInt32, kInt8, kInt64, kBool};
  if (flag < 0 || flag >= std::ssize(kTypes)) fail(ErrorCode::kUnsupported, "its type has the unknown number ", flag);
  return kTypes[flag];
}

Params read_params(const ByteSourcePtr& source) {
  Cursor cursor(*source);
  if (source->size() < 8 || cursor.next<int64_t>() != kListMagic) {
    fail(ErrorCode::kModelFormat, "the params file is not one of MXNet's: it starts with ",
         Quoted{Cursor(*source).bytes(std::min<int64_t>(source->size(), 24))},
         ". Give the .params file that export or save_checkpoint wrote beside the symbol.");
  }
  std::string place = "the params file";
  try {
    cursor.skip(sizeof(int64_t));
    std::vector<ConstantPtr> arrays;
    for (int64_t count = read_count(cursor, limits::kMaxNodes, "arrays"); std::ssize(arrays) < count;) {
      place = text("array ", arrays.size(), " of the params file");
      arrays.push_back(read_array(source, cursor));
    }
    place = "the params file";
    if (read_count(cursor, limits::kMaxNodes, "names") != std::ssize(arrays)) {
      fail(ErrorCode::kModelInvalid, "its arrays have no names. Save them as a dictionary, not as a list.");
    }
    Params params;
    for (const ConstantPtr& array : arrays) {
      std::string_view name = cursor.bytes(read_count(cursor, kMaxNameBytes, "bytes for a name"));
      if (name.starts_with("arg:") || name.starts_with("aux:")) name.remove_prefix(4);
      if (array) params[std::string(name)] = array;
    }
    return params;
  } catch (Error& error) {
    error.add_context(place);
    throw;
  }
}

}  // namespace lanewise::mxnet
