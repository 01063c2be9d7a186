#include "base/memory_account.h"

#include <cstdlib>
#include <utility>

#ifdef __APPLE__
#include <malloc/malloc.h>
#define malloc_usable_size malloc_size
#else
#include <malloc.h>
#endif

#include "base/heap.h"
#include "base/interrupt.h"
#include "base/limits.h"

namespace lanewise {
namespace {

constinit thread_local MemoryScope* current_scope = nullptr;

MemoryAccount* account_to_charge() {
  const std::shared_ptr<MemoryAccount>* account = MemoryScope::current_account();
  return account ? account->get() : nullptr;
}

/// Null on failure, whose `cause` it then sets.
void* try_allocate(size_t bytes, OutOfMemory::Cause& cause) {
  using enum OutOfMemory::Cause;
  MemoryAccount* account = account_to_charge();
  cause = kHeapIsFull;
  if (bytes > static_cast<size_t>(limits::kMaxModelBytes)) return nullptr;
  if (account) {
    const int64_t total = account->bookkeeping + static_cast<int64_t>(bytes);
    if (total > account->allowed.bookkeeping) cause = kBookkeepingLimit;
    if (total - MemoryAccount::kFreeBookkeeping > account->limit - account->used) cause = kMemoryLimit;
    if (cause != kHeapIsFull) return nullptr;
  }
  void* memory = allocate_or_null(bytes);
  if (memory && account) {
    account->bookkeeping += static_cast<int64_t>(malloc_usable_size(memory));
    // Whatever is allocated gets filled, so this sees the work that no loop counts.
    add_steps(static_cast<int64_t>(bytes / 16));
  }
  return memory;
}

void* allocate(size_t bytes) {
  OutOfMemory::Cause cause{};
  if (void* memory = try_allocate(bytes, cause)) return memory;
  throw OutOfMemory(cause);
}

void release(void* memory) {
  MemoryAccount* account = account_to_charge();
  if (memory && account) account->bookkeeping -= static_cast<int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

MemoryScope::MemoryScope(std::shared_ptr<MemoryAccount> account)
    : account_(std::move(account)), outer_(std::exchange(current_scope, this)) {}

MemoryScope::~MemoryScope() { current_scope = outer_; }

const std::shared_ptr<MemoryAccount>* MemoryScope::current_account() {
  return current_scope ? &current_scope->account_ : nullptr;
}

ErrorCode OutOfMemory::code() const {
  return cause_ == Cause::kBookkeepingLimit ? ErrorCode::kLimitExceeded : ErrorCode::kOutOfMemory;
}

const char* OutOfMemory::what() const noexcept {
  if (cause_ == Cause::kHeapIsFull) return "there is no more memory. Dispose of other sessions, or use smaller inputs.";
  if (cause_ == Cause::kMemoryLimit) {
    return "the session needs more memory than its memoryLimit. Raise the limit, or use smaller inputs.";
  }
  static_assert(limits::kMaxLoadGraphBytes == 256 << 20 && limits::kLoadAllowancePerFileByte == 256);
  return "the model's nodes, names and attributes take more than the limit of 256 MB plus 256 times its size. Export "
         "it again, with its functions inlined.";
}

}  // namespace lanewise

// Replacing these is what lets `memoryLimit` cover every container, whatever a model makes it hold.
void* operator new(size_t bytes) { return lanewise::allocate(bytes); }
void* operator new[](size_t bytes) { return lanewise::allocate(bytes); }
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  lanewise::OutOfMemory::Cause cause{};
  return lanewise::try_allocate(bytes, cause);
}
void operator delete(void* memory) noexcept { lanewise::release(memory); }
void operator delete[](void* memory) noexcept { lanewise::release(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { lanewise::release(memory); }
void operator delete[](void* memory, size_t /*bytes*/) noexcept { lanewise::release(memory); }
