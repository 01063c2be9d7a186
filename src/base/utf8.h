#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lanewise {

/// The bytes of the well-formed character that starts `text`, or 0 if none does.
size_t utf8_length(std::string_view text);
bool is_utf8(std::string_view text);

/// Removes the first character from `text`, which must not be empty. A byte that is no part of a well-formed
/// character is read as Latin-1.
char32_t take_character(std::string_view& text);
void append_character(std::string& text, char32_t character);

}  // namespace lanewise
