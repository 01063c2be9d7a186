#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/byte_source.h"

namespace lanewise::onnx {

struct ByteRange {
  int64_t offset = 0;
  int64_t length = 0;
};

/// A window that slides over a source. Protocol Buffers libraries want a whole message in memory, and here that
/// would be every weight of the model.
class WireFile {
 public:
  static constexpr int64_t kWindowBytes = 32 << 10;

  explicit WireFile(ByteSourcePtr source) : source_(std::move(source)) {}

  const ByteSource& source() const { return *source_; }
  /// `position` must be within the source.
  uint8_t byte_at(int64_t position) {
    if (position < start_ || position >= start_ + static_cast<int64_t>(window_.size())) slide_to(position);
    return window_[position - start_];
  }
  /// Counts one string or message that is kept, since each costs far more in memory than in the file.
  void count_entry();

 private:
  void slide_to(int64_t position);

  ByteSourcePtr source_;
  std::vector<uint8_t> window_;
  int64_t start_ = 0;
  int64_t entries_ = 0;
};

/// Walks the fields of one Protocol Buffers message. Whatever breaks the encoding is a MODEL_INVALID error.
class Message {
 public:
  enum class Encoding : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

  Message(WireFile& file, ByteRange range) : file_(file), range_(range), position_(range.offset) {}

  ByteRange range() const { return range_; }
  /// Moves to the next field, and returns its number; 0 at the end.
  uint32_t next();

  int64_t integer() const { return static_cast<int64_t>(scalar(Encoding::kVarint)); }
  float real() const;
  ByteRange bytes() const;
  std::string text() const;
  Message message() const;
  /// Appends the bits of a repeated number, whether the writer packed it or not.
  void append_repeated(Encoding encoding, std::vector<int64_t>& values) const;
  bool is_packed() const { return encoding_ == Encoding::kBytes; }

 private:
  uint64_t scalar(Encoding expected) const;
  uint64_t read_number(Encoding encoding);
  uint8_t read_byte();
  int64_t remaining() const { return range_.offset + range_.length - position_; }
  [[noreturn]] void fail_damaged() const;

  WireFile& file_;
  ByteRange range_;
  int64_t position_;
  Encoding encoding_ = Encoding::kVarint;
  /// The field's number, or the length of the bytes that end at `position_`.
  uint64_t value_ = 0;
};

}  // namespace lanewise::onnx
