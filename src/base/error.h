#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "base/text.h"

namespace lanewise {

/// Users see these as `LanewiseError.code`, so a code's name and meaning never change.
enum class ErrorCode : uint8_t {
  kModelFormat,          ///< The bytes are no model at all.
  kModelInvalid,         ///< A model of a known format that is cut off or breaks the format's rules.
  kUnsupportedOperator,  ///< One or more operators that Lanewise lacks.
  kUnsupported,          ///< A valid attribute, type or feature that Lanewise lacks.
  kExternalData,         ///< A weights file that is missing, too short or outside the model's folder.
  kLimitExceeded,        ///< Past one of base/limits.h.
  kOutOfMemory,
  kInputMissing,
  kInputUnknown,
  kInputType,
  kInputShape,
  kShapeMismatch,  ///< A node's operands do not fit each other.
  kInvalidValue,   ///< A node met data that it cannot use: an index out of range, a division by zero.
  kInvalidOption,
  kInvalidArgument,
  kTimeout,
  kDisposed,
  kBusy,      ///< A session was entered again from one of its own callbacks.
  kCallback,  ///< A user's function threw or returned something unusable.
  kInternal,
};

/// The stable string form, such as "INPUT_SHAPE".
std::string_view name_of(ErrorCode code);

/// The one exception type. Its message names the cause and, where there is one, the cure.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}
  ~Error() override;
  Error(const Error&) = default;
  Error& operator=(const Error&) = default;

  ErrorCode code() const { return code_; }
  const char* what() const noexcept override { return message_.c_str(); }
  /// Puts "`place`: " before the message, as the error passes a layer that knows where it happened.
  void add_context(std::string_view place);

 private:
  ErrorCode code_;
  std::string message_;
};

[[noreturn]] void throw_error(ErrorCode code, std::initializer_list<TextPart> parts);

template <class... Parts>
[[noreturn]] [[gnu::noinline]] void throw_passed(ErrorCode code, Parts... parts) {
  throw_error(code, {TextPart(parts)...});
}

/// Throws an `Error` whose message is `text(parts...)`.
template <class... Parts>
[[noreturn]] [[gnu::always_inline]] inline void fail(ErrorCode code, const Parts&... parts) {
  throw_passed<Passed<Parts>...>(code, parts...);
}

}  // namespace lanewise
