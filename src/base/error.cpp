#include "base/error.h"

#include <iterator>

namespace lanewise {

std::string_view name_of(ErrorCode code) {
  static constexpr std::string_view kNames[] = {
      "MODEL_FORMAT",  "MODEL_INVALID",  "UNSUPPORTED_OPERATOR", "UNSUPPORTED", "EXTERNAL_DATA", "LIMIT_EXCEEDED",
      "OUT_OF_MEMORY", "INPUT_MISSING",  "INPUT_UNKNOWN",        "INPUT_TYPE",  "INPUT_SHAPE",   "SHAPE_MISMATCH",
      "INVALID_VALUE", "INVALID_OPTION", "INVALID_ARGUMENT",     "TIMEOUT",     "DISPOSED",      "BUSY",
      "CALLBACK",      "INTERNAL",
  };
  static_assert(std::size(kNames) == static_cast<size_t>(ErrorCode::kInternal) + 1);
  return kNames[static_cast<size_t>(code)];
}

Error::~Error() = default;

void Error::add_context(std::string_view place) { message_ = text(place, ": ", message_); }

void throw_error(ErrorCode code, std::initializer_list<TextPart> parts) { throw Error(code, join_text(parts)); }

}  // namespace lanewise
