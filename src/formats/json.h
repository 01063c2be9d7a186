#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace lanewise {

/// A JSON value. The JSON library reads and writes the text, but its own tree is not used: freeing that allocates,
/// and so aborts when memory is short.
struct Json {
  struct Member;
  using Array = std::vector<Json>;
  using Object = std::vector<Member>;

  /// Absent if it is not valid JSON. Nesting past the limit is a LIMIT_EXCEEDED error.
  static std::optional<Json> parse(std::string_view text);
  /// Bytes that are not UTF-8 become U+FFFD.
  std::string to_text() const;

  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&value);
  }
  /// An object's last member of that name, or null.
  const Json* find(std::string_view name) const;
  /// A number, or a boolean as 0 or 1.
  std::optional<double> number() const;

  std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string, Array, Object> value;
};

struct Json::Member {
  std::string name;
  Json json;
};

}  // namespace lanewise
