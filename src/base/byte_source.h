#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace lanewise {

/// A model's bytes, wherever they live: a file, a JavaScript array. They are read piece by piece, so that a whole
/// file never sits in the heap beside its packed copy. A read may cross into JavaScript: make few, not tiny ones.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  virtual int64_t size() const = 0;

  /// A MODEL_INVALID error unless the range lies within the source.
  void check_range(int64_t offset, int64_t length) const;
  /// Copies a range into `destination`, after `check_range`.
  void read(int64_t offset, int64_t length, void* destination) const;
  /// Says that a range will be read later, for as long as the result lives. A source that is held in memory may free
  /// the range once all who reserved it have let go.
  virtual std::shared_ptr<void> reserve(int64_t /*offset*/, int64_t /*length*/) const { return nullptr; }

 private:
  virtual void read_unchecked(int64_t offset, size_t length, void* destination) const = 0;
};

using ByteSourcePtr = std::shared_ptr<const ByteSource>;

ByteSourcePtr memory_source(std::vector<uint8_t> bytes);

}  // namespace lanewise
