#pragma once

#include <cstddef>
#include <cstdint>

#include "base/memory_account.h"

namespace lanewise {

/// Shared, uninitialised memory for tensors, packed weights and arenas. Kernels may read, never write,
/// `kSlack` bytes past its end. The count of owners is not atomic: pool workers only borrow pointers.
class Buffer {
 public:
  static constexpr size_t kAlignment = 64;
  static constexpr size_t kSlack = 64;

  Buffer() = default;
  /// Failure is an OUT_OF_MEMORY error.
  explicit Buffer(int64_t bytes);
  static Buffer zeroed(int64_t bytes);
  /// Shares the ownership of an object that is not plain bytes; `destroy` ends it.
  static Buffer owning(void* object, void (*destroy)(void*));
  Buffer(const Buffer& other) noexcept;
  Buffer(Buffer&& other) noexcept : block_(other.block_) { other.block_ = nullptr; }
  Buffer& operator=(Buffer other) noexcept;
  ~Buffer();

  explicit operator bool() const { return block_ != nullptr; }
  void* data() const;
  template <class T>
  T* as() const {
    return static_cast<T*>(data());
  }
  size_t size() const;
  /// Whether this is the only owner, so that the bytes may be written again.
  bool is_unique() const;

 private:
  struct Block;
  Block* block_ = nullptr;
};

}  // namespace lanewise
