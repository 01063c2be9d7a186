#include "ops/text/regex_syntax.h"

#include <algorithm>
#include <charconv>
#include <cwctype>
#include <optional>

#include "base/error.h"
#include "base/limits.h"
#include "base/utf8.h"

namespace lanewise {
namespace {

using namespace std::string_view_literals;
using Kind = RegexNode::Kind;

constexpr char32_t kLastCharacter = 0x10ffff;
constexpr int kMostRepeats = 1000;

/// The ranges are pairs of characters, in rising order. All these classes are ASCII only.
struct NamedClass {
  std::string_view name;
  std::string_view ranges;
};

constexpr NamedClass kClasses[] = {
    {"d", "09"},           {"s", "\t\n\f\r  "},   {"w", "09AZ__az"},   {"alnum", "09AZaz"},
    {"alpha", "AZaz"},     {"ascii", "\0\x7f"sv}, {"blank", "\t\t  "}, {"cntrl", "\0\x1f\x7f\x7f"sv},
    {"digit", "09"},       {"graph", "!~"},       {"lower", "az"},     {"print", " ~"},
    {"punct", "!/:@[`{~"}, {"space", "\t\r  "},   {"upper", "AZ"},     {"word", "09AZ__az"},
    {"xdigit", "09AFaf"},
};

/// Returns whether there is a class of that name.
bool add_class(CharacterSet& set, std::string_view name, bool is_negated) {
  const auto* found = std::ranges::find(kClasses, name, &NamedClass::name);
  if (found == std::end(kClasses)) return false;
  char32_t next = 0;
  for (size_t i = 0; i < found->ranges.size(); i += 2) {
    const char32_t first = static_cast<uint8_t>(found->ranges[i]);
    const char32_t last = static_cast<uint8_t>(found->ranges[i + 1]);
    if (!is_negated) set.ranges.emplace_back(first, last);
    if (is_negated && first > next) set.ranges.emplace_back(next, first - 1);
    next = last + 1;
  }
  if (is_negated) set.ranges.emplace_back(next, kLastCharacter);
  return true;
}

class Parser {
 public:
  explicit Parser(std::string_view pattern) : pattern_(pattern), rest_(pattern) {}

  RegexNode parse() {
    if (!is_utf8(pattern_)) refuse("it is not UTF-8");
    RegexNode root = choice(0);
    if (!rest_.empty()) refuse("a ) has no (");
    return root;
  }

 private:
  struct Flags {
    bool ignores_case = false;
    bool is_multiline = false;
    bool dot_takes_newline = false;
  };

  [[noreturn]] void refuse(std::string_view problem) const {
    fail(ErrorCode::kModelInvalid, "the pattern ", Quoted{pattern_}, " is no regular expression of RE2's: ", problem);
  }

  bool take(std::string_view start) {
    const bool is_there = rest_.starts_with(start);
    if (is_there) rest_.remove_prefix(start.size());
    return is_there;
  }

  char32_t next() {
    if (rest_.empty()) refuse("it ends too soon");
    return take_character(rest_);
  }

  /// Of at most `most_digits`.
  std::optional<uint32_t> number(int base, size_t most_digits) {
    uint32_t value = 0;
    const char* end = rest_.data() + std::min(most_digits, rest_.size());
    const auto [after, error] = std::from_chars(rest_.data(), end, value, base);
    if (error != std::errc()) return std::nullopt;
    rest_.remove_prefix(after - rest_.data());
    return value;
  }

  RegexNode choice(int depth) {
    if (depth > limits::kMaxNesting) refuse("its groups are nested too deep");
    RegexNode node{Kind::kChoice};
    do {
      node.parts.push_back(sequence(depth));
    } while (take("|"));
    return node;
  }

  RegexNode sequence(int depth) {
    RegexNode node;
    for (bool may_repeat = false; !rest_.empty() && rest_[0] != '|' && rest_[0] != ')';) {
      if (std::optional<RegexNode> repeat = repetition()) {
        if (!std::exchange(may_repeat, false)) refuse("a repetition has nothing to repeat");
        take("?");
        repeat->parts.push_back(std::move(node.parts.back()));
        node.parts.back() = std::move(*repeat);
      } else {
        const size_t count = node.parts.size();
        add_atom(node.parts, depth);
        may_repeat = node.parts.size() > count;
      }
    }
    return node;
  }

  std::optional<RegexNode> repetition() {
    constexpr size_t kMostDigits = 9;
    if (take("*")) return RegexNode{.kind = Kind::kRepeat};
    if (take("+")) return RegexNode{.kind = Kind::kRepeat, .fewest = 1};
    if (take("?")) return RegexNode{.kind = Kind::kRepeat, .most = 1};
    const std::string_view before = rest_;
    if (const std::optional<uint32_t> fewest = take("{") ? number(10, kMostDigits) : std::nullopt) {
      const std::optional<uint32_t> most = take(",") ? number(10, kMostDigits) : fewest;
      if (take("}")) {
        if (most.value_or(*fewest) > kMostRepeats || most.value_or(*fewest) < *fewest)
          refuse("a count is out of range");
        return RegexNode{.kind = Kind::kRepeat,
                         .fewest = static_cast<int>(*fewest),
                         .most = most ? static_cast<int>(*most) : RegexNode::kUnbounded};
      }
    }
    // Any other brace stands for itself.
    rest_ = before;
    return std::nullopt;
  }

  RegexNode any_of(CharacterSet set) const {
    set.ignores_case = flags_.ignores_case;
    return {.kind = Kind::kCharacter, .characters = std::move(set)};
  }
  RegexNode literal(char32_t character) const { return any_of({{{character, character}}}); }

  void add_atom(std::vector<RegexNode>& parts, int depth) {
    using enum Boundary;
    const std::pair<std::string_view, Boundary> boundaries[] = {{"^", flags_.is_multiline ? kLineStart : kTextStart},
                                                                {"$", flags_.is_multiline ? kLineEnd : kTextEnd},
                                                                {"\\A", kTextStart},
                                                                {"\\z", kTextEnd},
                                                                {"\\b", kWord},
                                                                {"\\B", kNotWord}};
    for (const auto& [spelling, boundary] : boundaries) {
      if (take(spelling)) return parts.push_back({.kind = Kind::kBoundary, .boundary = boundary});
    }
    if (take("(")) return add_group(parts, depth);
    if (take("[")) return parts.push_back(any_of(bracketed()));
    if (take("."))
      return parts.push_back(
          any_of(flags_.dot_takes_newline ? CharacterSet{{}, true} : CharacterSet{{{'\n', '\n'}}, true}));
    if (take("\\Q")) {
      while (!rest_.empty() && !take("\\E")) parts.push_back(literal(next()));
      return;
    }
    CharacterSet set;
    parts.push_back(add_escaped_class(set) ? any_of(std::move(set)) : literal(character()));
  }

  void add_group(std::vector<RegexNode>& parts, int depth) {
    const Flags outer = flags_;
    if (take("?P<") || take("?<")) {
      const size_t end = rest_.find('>');
      if (end == std::string_view::npos || rest_[0] == '=' || rest_[0] == '!')
        refuse("it looks behind, or a name has no end");
      rest_.remove_prefix(end + 1);
    } else if (take("?")) {
      for (bool is_set = true; !take(":");) {
        // Without a colon, the flags hold for the rest of the enclosing group.
        if (take(")")) return;
        const char32_t flag = next();
        if (flag == '-') is_set = false;
        if (flag == 'i') flags_.ignores_case = is_set;
        if (flag == 'm') flags_.is_multiline = is_set;
        if (flag == 's') flags_.dot_takes_newline = is_set;
        if (U"-imsU"sv.find(flag) == std::u32string_view::npos) refuse("it looks ahead, or has an unknown flag");
      }
    }
    parts.push_back(choice(depth + 1));
    if (!take(")")) refuse("a ( has no )");
    flags_ = outer;
  }

  CharacterSet bracketed() {
    CharacterSet set{.is_negated = take("^")};
    do {
      if (add_escaped_class(set) || add_named_class(set)) continue;
      const char32_t first = character();
      const char32_t last = !rest_.starts_with("-]") && take("-") ? character() : first;
      if (last < first) refuse("a range runs backwards");
      set.ranges.emplace_back(first, last);
    } while (!take("]"));
    return set;
  }

  /// Such as [:alpha:].
  bool add_named_class(CharacterSet& set) {
    if (!rest_.starts_with("[:") || rest_.find(":]", 2) == std::string_view::npos) return false;
    take("[:");
    const bool is_negated = take("^");
    const size_t end = rest_.find(":]");
    if (end < 2 || !add_class(set, rest_.substr(0, end), is_negated)) refuse("a class has an unknown name");
    rest_.remove_prefix(end + 2);
    return true;
  }

  /// Such as \d, or its opposite \D.
  bool add_escaped_class(CharacterSet& set) {
    if (rest_.size() < 2 || rest_[0] != '\\') return false;
    const auto name = static_cast<char>(rest_[1] | ' ');
    if (name == 'p') {
      fail(ErrorCode::kUnsupported, "the pattern ", Quoted{pattern_},
           " has a Unicode class. Export the model with ranges of characters in its place.");
    }
    if (!add_class(set, {&name, 1}, name != rest_[1])) return false;
    rest_.remove_prefix(2);
    return true;
  }

  char32_t character() {
    if (!take("\\")) return next();
    // A single digit other than 0 would refer to a group.
    const auto is_octal = [&](size_t i) { return i < rest_.size() && rest_[i] >= '0' && rest_[i] <= '7'; };
    if (is_octal(0) && (rest_[0] == '0' || is_octal(1))) return number(8, 3).value_or(0);
    if (take("x")) {
      const bool is_braced = take("{");
      const size_t before = rest_.size();
      const std::optional<uint32_t> code = number(16, is_braced ? 8 : 2);
      if (!code || *code > kLastCharacter || !(is_braced ? take("}") : before - rest_.size() == 2))
        refuse("a \\x has a bad number");
      return *code;
    }
    const char32_t escaped = next();
    if (const size_t control = U"afnrtv"sv.find(escaped); control != std::u32string_view::npos)
      return U"\a\f\n\r\t\v"[control];
    if (escaped > 0x7f || std::iswalnum(static_cast<wint_t>(escaped)) != 0) refuse("it has an unknown escape");
    return escaped;
  }

  std::string_view pattern_;
  std::string_view rest_;
  Flags flags_;
};

}  // namespace

char32_t change_case(char32_t character, bool to_upper) {
  // The C library would give the capital sharp s, which Unicode does not make its upper case.
  if (character == U'ß') return character;
  const auto wide = static_cast<wint_t>(character);
  return static_cast<char32_t>(to_upper ? std::towupper(wide) : std::towlower(wide));
}

bool CharacterSet::contains(char32_t character) const {
  const auto lists = [this](char32_t wanted) {
    return std::ranges::any_of(ranges,
                               [=](const auto& range) { return wanted >= range.first && wanted <= range.second; });
  };
  const bool is_listed =
      lists(character) ||
      (ignores_case && (lists(change_case(character, false)) || lists(change_case(character, true))));
  return is_listed != is_negated;
}

RegexNode parse_regex(std::string_view pattern) {
  if (std::ssize(pattern) > kMaxRegexSize) {
    fail(ErrorCode::kLimitExceeded, "a pattern has ", pattern.size(), " bytes, but the limit is ", kMaxRegexSize);
  }
  return Parser(pattern).parse();
}

}  // namespace lanewise
