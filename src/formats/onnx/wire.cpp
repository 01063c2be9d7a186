#include "formats/onnx/wire.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/limits.h"

namespace lanewise::onnx {
namespace {

constexpr int64_t kMaxEntries = limits::kMaxValues;

}  // namespace

void WireFile::slide_to(int64_t position) {
  window_.resize(static_cast<size_t>(std::min(kWindowBytes, source_->size() - position)));
  start_ = position;
  source_->read(position, static_cast<int64_t>(window_.size()), window_.data());
}

void WireFile::count_entry() {
  if (++entries_ > kMaxEntries) {
    fail(ErrorCode::kLimitExceeded, "the model has more than ", kMaxEntries, " names, nodes and attributes");
  }
}

void Message::fail_damaged() const {
  fail(ErrorCode::kModelInvalid, "the ONNX file is cut off or damaged near byte ", position_, " of ",
       file_.source().size(), ". Download or export it again.");
}

uint8_t Message::read_byte() {
  if (remaining() <= 0) fail_damaged();
  return file_.byte_at(position_++);
}

uint64_t Message::read_number(Encoding encoding) {
  uint64_t value = 0;
  if (encoding == Encoding::kFixed32 || encoding == Encoding::kFixed64) {
    const int bits = encoding == Encoding::kFixed32 ? 32 : 64;
    for (int shift = 0; shift < bits; shift += 8) value |= uint64_t{read_byte()} << shift;
    return value;
  }
  if (encoding != Encoding::kVarint && encoding != Encoding::kBytes) fail_damaged();
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = read_byte();
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  fail_damaged();
}

uint32_t Message::next() {
  if (remaining() == 0) return 0;
  const uint64_t tag = read_number(Encoding::kVarint);
  if (tag < 8 || tag > UINT32_MAX) fail_damaged();
  encoding_ = static_cast<Encoding>(tag & 7);
  value_ = read_number(encoding_);
  if (encoding_ == Encoding::kBytes) {
    if (value_ > INT64_MAX) fail_damaged();
    const auto length = static_cast<int64_t>(value_);
    file_.source().check_range(position_, length);
    if (length > remaining()) fail_damaged();
    position_ += length;
  }
  return static_cast<uint32_t>(tag >> 3);
}

uint64_t Message::scalar(Encoding expected) const {
  if (encoding_ != expected) fail_damaged();
  return value_;
}

float Message::real() const { return std::bit_cast<float>(static_cast<uint32_t>(scalar(Encoding::kFixed32))); }

ByteRange Message::bytes() const {
  const auto length = static_cast<int64_t>(scalar(Encoding::kBytes));
  return {position_ - length, length};
}

std::string Message::text() const {
  file_.count_entry();
  const ByteRange range = bytes();
  if (range.length > limits::kMaxTextBytes) {
    fail(ErrorCode::kLimitExceeded, "a name or text has ", range.length, " bytes, but the limit is ",
         limits::kMaxTextBytes);
  }
  std::string result(static_cast<size_t>(range.length), '\0');
  int64_t position = range.offset;
  for (char& letter : result) letter = static_cast<char>(file_.byte_at(position++));
  return result;
}

Message Message::message() const {
  file_.count_entry();
  return {file_, bytes()};
}

void Message::append_repeated(Encoding encoding, std::vector<int64_t>& values) const {
  if (!is_packed()) {
    values.push_back(static_cast<int64_t>(scalar(encoding)));
    return;
  }
  for (Message packed(file_, bytes()); packed.remaining() > 0;) {
    if (values.size() >= limits::kMaxTensorBytes / 16) {
      fail(ErrorCode::kLimitExceeded, "a list has more than ", values.size(), " numbers. Store it as raw data.");
    }
    values.push_back(static_cast<int64_t>(packed.read_number(encoding)));
  }
}

}  // namespace lanewise::onnx
