#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace lanewise {

class Shape;
enum class ElementType : uint8_t;

/// Text from a model or a user: shown in quotes, shortened, with control characters and bad UTF-8 escaped.
struct Quoted {
  std::string_view text;
};

/// One borrowed part of a message. Type-erased, so that each of the many messages costs little code.
class TextPart {
 public:
  TextPart(const char* text) : TextPart(std::string_view(text)) {}
  TextPart(const std::string& text) : TextPart(std::string_view(text)) {}
  TextPart(std::string_view text) : kind_(Kind::kText), size_(text.size()), pointer_(text.data()) {}
  TextPart(Quoted quoted) : kind_(Kind::kQuoted), size_(quoted.text.size()), pointer_(quoted.text.data()) {}
  template <std::integral T>
  TextPart(T value) : kind_(std::is_signed_v<T> ? Kind::kSigned : Kind::kUnsigned), integer_(value) {}
  TextPart(double value) : kind_(Kind::kReal), real_(value) {}
  TextPart(ElementType type) : kind_(Kind::kType), integer_(static_cast<int64_t>(type)) {}
  TextPart(const Shape& shape) : kind_(Kind::kShape), pointer_(&shape) {}
  TextPart(std::span<const int64_t> list) : kind_(Kind::kList), size_(list.size()), pointer_(list.data()) {}

  void append_to(std::string& out) const;

 private:
  enum class Kind : uint8_t { kText, kQuoted, kSigned, kUnsigned, kReal, kType, kShape, kList };
  Kind kind_;
  size_t size_ = 0;
  union {
    const void* pointer_;
    int64_t integer_;
    double real_;
  };
};

std::string join_text(std::initializer_list<TextPart> parts);

/// A part as one argument of a call. Literals of every length have one type, so that like messages share a function,
/// and each costs only its arguments.
template <class Part>
using Passed = std::conditional_t<std::is_class_v<Part>, const Part&, std::decay_t<const Part>>;

template <class... Parts>
[[gnu::noinline]] std::string join_passed(Parts... parts) {
  return join_text({TextPart(parts)...});
}

/// Concatenates strings, numbers, element types, shapes and `Quoted` names.
template <class... Parts>
[[gnu::always_inline]] inline std::string text(const Parts&... parts) {
  return join_passed<Passed<Parts>...>(parts...);
}

/// Appends `item` to a comma-separated list.
void append_listed(std::string& list, std::string_view item);

}  // namespace lanewise
