#include "base/buffer.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/heap.h"
#include "base/limits.h"

namespace lanewise {

/// Sits at the start of the allocation that it describes.
struct Buffer::Block {
  static const size_t kOverhead;

  size_t owners = 1;
  size_t size = 0;
  void* data = nullptr;
  void (*destroy)(void*) = nullptr;
  std::shared_ptr<MemoryAccount> account;
};

const size_t Buffer::Block::kOverhead = sizeof(Block) + kAlignment + kSlack;

Buffer::Buffer(int64_t bytes) {
  const std::shared_ptr<MemoryAccount>* owner = MemoryScope::current_account();
  MemoryAccount* account = owner ? owner->get() : nullptr;
  if (account && bytes > account->limit - account->charged()) {
    fail(ErrorCode::kOutOfMemory, "the session holds ", account->charged(), " bytes and needs ", bytes,
         " more, but its memoryLimit is ", account->limit, ". Raise the limit, or use smaller inputs.");
  }
  if (account && bytes > account->allowed.buffers - account->used) {
    fail(ErrorCode::kLimitExceeded, "loading needs ", account->used + bytes,
         " bytes, but the limit for a file of this size is ", account->allowed.buffers,
         ". Export the model with its weights written out in full.");
  }
  const bool addressable = bytes >= 0 && bytes <= limits::kMaxModelBytes;
  void* memory = addressable ? allocate_or_null(Block::kOverhead + static_cast<size_t>(bytes)) : nullptr;
  if (!memory) {
    fail(ErrorCode::kOutOfMemory, "there is no room for ", bytes,
         " more bytes. Dispose of other sessions, or use smaller inputs or memoryPolicy 'minimize'.");
  }
  block_ = new (memory) Block;
  block_->size = static_cast<size_t>(bytes);
  auto* after_block = reinterpret_cast<std::byte*>(block_ + 1);
  block_->data = after_block + (-reinterpret_cast<uintptr_t>(after_block) & (kAlignment - 1));
  if (account) {
    block_->account = *owner;
    account->used += bytes;
    account->bookkeeping += Block::kOverhead;
    account->peak = std::max(account->peak, account->used);
  }
}

Buffer Buffer::zeroed(int64_t bytes) {
  Buffer buffer(bytes);
  std::memset(buffer.data(), 0, buffer.size() + kSlack);
  return buffer;
}

Buffer Buffer::owning(void* object, void (*destroy)(void*)) {
  std::unique_ptr<void, void (*)(void*)> guard(object, destroy);
  Buffer buffer(0);
  buffer.block_->data = guard.release();
  buffer.block_->destroy = destroy;
  return buffer;
}

Buffer::Buffer(const Buffer& other) noexcept : block_(other.block_) {
  if (block_) ++block_->owners;
}

Buffer& Buffer::operator=(Buffer other) noexcept {
  std::swap(block_, other.block_);
  return *this;
}

Buffer::~Buffer() {
  if (!block_ || --block_->owners > 0) return;
  if (block_->destroy) block_->destroy(block_->data);
  if (block_->account) {
    block_->account->used -= static_cast<int64_t>(block_->size);
    block_->account->bookkeeping -= Block::kOverhead;
  }
  block_->~Block();
  std::free(block_);
}

void* Buffer::data() const { return block_ ? block_->data : nullptr; }
size_t Buffer::size() const { return block_ ? block_->size : 0; }
bool Buffer::is_unique() const { return block_ && block_->owners == 1; }

}  // namespace lanewise
