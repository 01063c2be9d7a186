#include "formats/tflite/flatbuffer.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"

namespace lanewise::tflite {
namespace {

constexpr int64_t kPageBytes = 8192;
constexpr int64_t kPageCount = 61;
/// An importer walks some tables several times, but never this often.
constexpr int64_t kReadsOfEachByte = 16;
constexpr int64_t kBaseAllowance = int64_t{32} << 20;

}  // namespace

FlatBuffer::FlatBuffer(ByteSourcePtr source, ByteRange range)
    : source_(std::move(source)),
      range_(range),
      pages_(kPageCount),
      allowance_(kBaseAllowance + kReadsOfEachByte * range.size) {
  source_->check_range(range.offset, range.size);
}

Table FlatBuffer::root() const { return {*this, range_.offset + read<uint32_t>(range_.offset)}; }

void FlatBuffer::check_range(int64_t offset, int64_t length) const {
  source_->check_range(offset, length);
  if (offset < range_.offset || offset + length > range_.offset + range_.size) {
    fail(ErrorCode::kModelInvalid, "the part of the file at offset ", range_.offset, " refers to bytes outside itself");
  }
}

const FlatBuffer::Page& FlatBuffer::page_at(int64_t offset) const {
  const int64_t start = offset - offset % kPageBytes;
  Page& page = pages_[static_cast<size_t>(start / kPageBytes % kPageCount)];
  if (page.offset != start) {
    const int64_t size = std::min(kPageBytes, source_->size() - start);
    page.offset = -1;
    page.bytes.resize(static_cast<size_t>(size));
    source_->read(start, size, page.bytes.data());
    page.offset = start;
  }
  return page;
}

void FlatBuffer::read(int64_t offset, int64_t length, void* destination) const {
  check_range(offset, length);
  allowance_ -= length;
  if (allowance_ < 0) {
    fail(ErrorCode::kLimitExceeded, "the file's tables refer to each other far more often than those of any model");
  }
  if (offset % kPageBytes + length > kPageBytes) return source_->read(offset, length, destination);
  if (length == 0) return;
  const Page& page = page_at(offset);
  std::memcpy(destination, page.bytes.data() + (offset - page.offset), static_cast<size_t>(length));
}

Table Tables::at(int64_t index, const char* what) const {
  if (index < 0 || index >= size()) {
    fail(ErrorCode::kModelInvalid, "the file refers to ", what, " ", index, ", but has only ", size());
  }
  const int64_t position = offsets_.offset + 4 * index;
  return {*buffer_, position + buffer_->read<uint32_t>(position)};
}

Table::Table(const FlatBuffer& buffer, int64_t position)
    : buffer_(&buffer),
      position_(position),
      vtable_(position - buffer.read<int32_t>(position)),
      field_count_(buffer.read<uint16_t>(vtable_) / 2 - 2) {}

int64_t Table::locate(int field) const {
  if (field >= field_count_) return 0;
  const auto offset = buffer_->read<uint16_t>(vtable_ + 4 + int64_t{2} * field);
  return offset == 0 ? 0 : position_ + offset;
}

Table Table::table(int field) const {
  const int64_t position = locate(field);
  if (position == 0) return {};
  return {*buffer_, position + buffer_->read<uint32_t>(position)};
}

Tables Table::tables(int field) const { return {buffer_, range(field, 4)}; }

ByteRange Table::range(int field, int element_size) const {
  const int64_t position = locate(field);
  if (position == 0) return {};
  const int64_t start = position + buffer_->read<uint32_t>(position);
  const ByteRange elements{start + 4, int64_t{buffer_->read<uint32_t>(start)} * element_size};
  buffer_->check_range(elements.offset, elements.size);
  return elements;
}

ByteRange Table::readable_range(int field, int element_size) const {
  const ByteRange elements = range(field, element_size);
  if (elements.size > limits::kMaxListBytes) {
    fail(ErrorCode::kLimitExceeded, "a name or list in the file has ", elements.size, " bytes, but the limit is ",
         limits::kMaxListBytes);
  }
  return elements;
}

std::string Table::string(int field) const {
  const std::vector<char> characters = vector<char>(field);
  return {characters.begin(), characters.end()};
}

std::vector<int64_t> Table::ints(int field) const {
  const std::vector<int32_t> narrow = vector<int32_t>(field);
  return {narrow.begin(), narrow.end()};
}

}  // namespace lanewise::tflite
