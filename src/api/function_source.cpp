#include "api/function_source.h"

#include <vector>

#include "base/error.h"

namespace lanewise::api {
namespace {

class FunctionSource final : public ByteSource {
 public:
  explicit FunctionSource(const ffi::MapObject& parts) : size_(parts["size"].as<int64_t>()), read_(parts["read"]) {
    if (size_ < 0) fail(ErrorCode::kInvalidArgument, "a file's size must be 0 or more bytes, not ", size_, ".");
    if (!parts["claim"].is_null()) claim_ = ffi::PackedFunc(parts["claim"]);
  }
  int64_t size() const override { return size_; }

  std::shared_ptr<void> reserve(int64_t offset, int64_t length) const override {
    if (!claim_) return nullptr;
    if (++reserved_count_ > released_->capacity()) released_->reserve(2 * reserved_count_);
    claim_(offset, length, 1);
    return {nullptr, [released = released_, range = Range{offset, length}](void*) { released->push_back(range); }};
  }

 private:
  struct Range {
    int64_t offset;
    int64_t length;
  };

  void read_unchecked(int64_t offset, size_t length, void* destination) const override {
    for (; !released_->empty(); released_->pop_back()) claim_(released_->back().offset, released_->back().length, -1);
    read_(offset, length, destination);
  }

  int64_t size_;
  ffi::PackedFunc read_;
  ffi::PackedFunc claim_;
  /// Ranges are let go of in destructors, which can neither allocate nor call JavaScript. So they wait here, in room
  /// that was made beforehand, until the next read.
  std::shared_ptr<std::vector<Range>> released_ = std::make_shared<std::vector<Range>>();
  mutable size_t reserved_count_ = 0;
};

}  // namespace

ByteSourcePtr function_source(const ffi::MapObject& parts) { return std::make_shared<FunctionSource>(parts); }

}  // namespace lanewise::api
