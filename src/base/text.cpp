#include "base/text.h"

#include <cstdio>

#include "base/element_type.h"
#include "base/shown_order.h"
#include "base/utf8.h"

namespace lanewise {
namespace {

constexpr size_t kMaxQuotedBytes = 200;
constexpr size_t kMaxListedNumbers = 16;

/// The length of the printable UTF-8 character that starts `rest`, or 0.
size_t printable_length(std::string_view rest) {
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(rest[i]); };
  const uint8_t lead = byte(0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const size_t length = utf8_length(rest);
  const bool is_c1_control = length == 2 && lead == 0xc2 && byte(1) < 0xa0;
  return is_c1_control ? 0 : length;
}

void append_quoted(std::string& out, std::string_view rest) {
  out += '"';
  const size_t limit = out.size() + kMaxQuotedBytes;
  while (!rest.empty() && out.size() < limit) {
    const size_t length = printable_length(rest);
    if (length == 0) {
      const auto byte = static_cast<uint8_t>(rest[0]);
      constexpr std::string_view kHex = "0123456789abcdef";
      out += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
    }
    out += rest.substr(0, length);
    rest.remove_prefix(length == 0 ? 1 : length);
  }
  out += rest.empty() ? "\"" : "...\"";
}

void append_numbers(std::string& out, std::span<const int64_t> numbers, bool negative_is_unknown) {
  out += '[';
  for (size_t i = 0; i < numbers.size() && i < kMaxListedNumbers; ++i) {
    if (i > 0) out += ", ";
    out += negative_is_unknown && numbers[i] < 0 ? "?" : std::to_string(numbers[i]);
  }
  out += numbers.size() > kMaxListedNumbers ? ", ...]" : "]";
}

}  // namespace

void TextPart::append_to(std::string& out) const {
  switch (kind_) {
    case Kind::kText:
      out.append(static_cast<const char*>(pointer_), size_);
      break;
    case Kind::kQuoted:
      append_quoted(out, {static_cast<const char*>(pointer_), size_});
      break;
    case Kind::kSigned:
      out += std::to_string(integer_);
      break;
    case Kind::kUnsigned:
      out += std::to_string(static_cast<uint64_t>(integer_));
      break;
    case Kind::kReal: {
      char digits[32];
      out.append(digits, std::snprintf(digits, sizeof digits, "%.7g", real_));
      break;
    }
    case Kind::kType:
      out += name_of(static_cast<ElementType>(integer_));
      break;
    case Kind::kShape:
      append_numbers(out, ShownOrder::dims(*static_cast<const Shape*>(pointer_)).span(), true);
      break;
    case Kind::kList:
      append_numbers(out, {static_cast<const int64_t*>(pointer_), size_}, false);
      break;
  }
}

std::string join_text(std::initializer_list<TextPart> parts) {
  std::string out;
  for (const TextPart& part : parts) part.append_to(out);
  return out;
}

void append_listed(std::string& list, std::string_view item) {
  if (!list.empty()) list += ", ";
  list += item;
}

}  // namespace lanewise
