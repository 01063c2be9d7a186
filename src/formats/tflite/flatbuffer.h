#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/byte_source.h"

namespace lanewise::tflite {

/// A part of the file.
struct ByteRange {
  int64_t offset = 0;
  int64_t size = 0;
};

class Table;

/// A FlatBuffer in a byte source, read through a few cached pages so that the weights between its tables stay
/// where they are. Every offset is checked as it is followed.
class FlatBuffer {
 public:
  FlatBuffer(ByteSourcePtr source, ByteRange range);

  const ByteSourcePtr& source() const { return source_; }
  Table root() const;
  void check_range(int64_t offset, int64_t length) const;
  void read(int64_t offset, int64_t length, void* destination) const;
  template <class T>
  T read(int64_t offset) const {
    T value;
    read(offset, sizeof(T), &value);
    return value;
  }

 private:
  struct Page {
    int64_t offset = -1;
    std::vector<uint8_t> bytes;
  };
  const Page& page_at(int64_t offset) const;

  ByteSourcePtr source_;
  ByteRange range_;
  mutable std::vector<Page> pages_;
  /// Tables may share their parts, so a small file could describe endless work. This many more bytes may be read.
  mutable int64_t allowance_;
};

/// A vector of tables.
class Tables {
 public:
  Tables() = default;
  Tables(const FlatBuffer* buffer, ByteRange offsets) : buffer_(buffer), offsets_(offsets) {}

  int64_t size() const { return offsets_.size / 4; }
  /// `what` names an item, for the error when there is none at `index`.
  Table at(int64_t index, const char* what = "entry") const;

 private:
  const FlatBuffer* buffer_ = nullptr;
  ByteRange offsets_;
};

/// Fields are numbered from 0 in the order of the schema; a union takes two numbers, its type and then its table.
/// An absent table has no fields, and an absent field reads as its fallback or as empty.
class Table {
 public:
  Table() = default;
  Table(const FlatBuffer& buffer, int64_t position);

  explicit operator bool() const { return buffer_ != nullptr; }
  bool has(int field) const { return locate(field) != 0; }
  template <class T>
  T scalar(int field, T fallback = {}) const {
    const int64_t position = locate(field);
    return position != 0 ? buffer_->read<T>(position) : fallback;
  }
  bool flag(int field, bool fallback = false) const { return scalar<uint8_t>(field, fallback) != 0; }
  Table table(int field) const;
  Tables tables(int field) const;
  /// Where a vector's elements lie, without reading them.
  ByteRange range(int field, int element_size = 1) const;
  std::string string(int field) const;
  /// A vector of int32.
  std::vector<int64_t> ints(int field) const;
  template <class T>
  std::vector<T> vector(int field) const {
    const ByteRange elements = readable_range(field, sizeof(T));
    std::vector<T> items(static_cast<size_t>(elements.size / sizeof(T)));
    if (!items.empty()) buffer_->read(elements.offset, elements.size, items.data());
    return items;
  }

 private:
  /// 0 when the field is absent.
  int64_t locate(int field) const;
  /// `range`, for a vector that is about to be read into memory.
  ByteRange readable_range(int field, int element_size) const;

  const FlatBuffer* buffer_ = nullptr;
  int64_t position_ = 0;
  int64_t vtable_ = 0;
  int field_count_ = 0;
};

}  // namespace lanewise::tflite
