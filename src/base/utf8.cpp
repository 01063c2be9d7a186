#include "base/utf8.h"

#include <cstdint>

namespace lanewise {

size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(text[i]); };
  const uint8_t lead = byte(0);
  if (lead < 0x80) return 1;
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  // The second byte's range rules out overlong forms, surrogates, and all past U+10FFFF.
  const uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

bool is_utf8(std::string_view text) {
  while (const size_t length = utf8_length(text)) text.remove_prefix(length);
  return text.empty();
}

char32_t take_character(std::string_view& text) {
  const size_t length = utf8_length(text);
  char32_t character = static_cast<uint8_t>(text[0]);
  if (length > 1) character &= 0x7fU >> length;
  for (size_t i = 1; i < length; ++i) character = character << 6 | (static_cast<uint8_t>(text[i]) & 0x3f);
  text.remove_prefix(length > 0 ? length : 1);
  return character;
}

void append_character(std::string& text, char32_t character) {
  int following = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  const char32_t lead = following == 0 ? 0 : 0xff80U >> following;
  text += static_cast<char>(lead | character >> (6 * following));
  while (following-- > 0) text += static_cast<char>(0x80 | (character >> (6 * following) & 0x3f));
}

}  // namespace lanewise
