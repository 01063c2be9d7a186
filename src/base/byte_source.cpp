#include "base/byte_source.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/error.h"
#include "base/interrupt.h"

namespace lanewise {
namespace {

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::vector<uint8_t> bytes) : bytes_(std::move(bytes)) {}
  int64_t size() const override { return static_cast<int64_t>(bytes_.size()); }

 private:
  void read_unchecked(int64_t offset, size_t length, void* destination) const override {
    std::memcpy(destination, bytes_.data() + offset, length);
  }

  std::vector<uint8_t> bytes_;
};

}  // namespace

void ByteSource::check_range(int64_t offset, int64_t length) const {
  if (offset < 0 || length < 0 || offset > size() || length > size() - offset) {
    fail(ErrorCode::kModelInvalid, "the file has ", size(), " bytes, but it refers to ", length, " bytes at offset ",
         offset, ". It is cut off or damaged: download or export it again.");
  }
}

void ByteSource::read(int64_t offset, int64_t length, void* destination) const {
  check_range(offset, length);
  // In pieces, so that a watch is not kept waiting by one large tensor.
  constexpr int64_t kPieceBytes = int64_t{4} << 20;
  for (int64_t done = 0; done < length; done += kPieceBytes) {
    const int64_t piece = std::min(length - done, kPieceBytes);
    count_steps(piece / 16);
    read_unchecked(offset + done, static_cast<size_t>(piece), static_cast<std::byte*>(destination) + done);
  }
}

ByteSourcePtr memory_source(std::vector<uint8_t> bytes) { return std::make_shared<MemorySource>(std::move(bytes)); }

}  // namespace lanewise
