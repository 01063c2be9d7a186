#include "ffi/packed_func.h"

#include "base/error.h"
#include "base/limits.h"

namespace lanewise::ffi {
namespace {

/// Functions can call each other without JavaScript between them, and nothing guards the end of a wasm stack.
class CallLevel {
 public:
  CallLevel() {
    if (depth >= limits::kMaxCallDepth) {
      fail(ErrorCode::kLimitExceeded, "packed calls are nested more than ", limits::kMaxCallDepth, " deep.");
    }
    ++depth;
  }
  ~CallLevel() { --depth; }
  CallLevel(const CallLevel&) = delete;
  CallLevel& operator=(const CallLevel&) = delete;

 private:
  static inline constinit thread_local int depth = 0;
};

}  // namespace

ArgValue Args::operator[](size_t index) const {
  if (index >= size()) {
    fail(ErrorCode::kInvalidArgument, "function ", Quoted{*function_}, ": argument ", index + 1, " is missing.");
  }
  return {values_[index], *function_, index};
}

void Args::expect_count(size_t count) const {
  if (size() != count) {
    fail(ErrorCode::kInvalidArgument, "function ", Quoted{*function_}, " takes ", count,
         count == 1 ? " argument" : " arguments", ", but got ", size(), ".");
  }
}

FunctionObject::FunctionObject(std::string_view name) : Object(kType), name_(name) {}

FunctionObject::~FunctionObject() = default;

RetValue PackedFunc::call_packed(std::span<const Value> values) const {
  if (!*this) fail(ErrorCode::kInvalidArgument, "an empty function was called.");
  const CallLevel level;
  // The function may replace or drop itself while it runs.
  const PackedFunc kept = *this;
  return kept.function().call(Args(kept.name(), values));
}

}  // namespace lanewise::ffi
