#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace lanewise {

/// The bytes of a pattern, and its parts once its repetitions are written out.
inline constexpr int64_t kMaxRegexSize = 1 << 18;

/// The one character that stands for it in the other case, or itself.
char32_t change_case(char32_t character, bool to_upper);

struct CharacterSet {
  /// The first and the last of each run.
  std::vector<std::pair<char32_t, char32_t>> ranges;
  bool is_negated = false;
  bool ignores_case = false;

  bool contains(char32_t character) const;
};

/// A condition on the characters on both sides of a position.
enum class Boundary : uint8_t { kTextStart, kTextEnd, kLineStart, kLineEnd, kWord, kNotWord };

/// A regular expression as a tree. Nothing is captured, and how greedy a repetition is does not matter.
struct RegexNode {
  enum class Kind : uint8_t { kSequence, kChoice, kRepeat, kCharacter, kBoundary };
  static constexpr int kUnbounded = -1;

  Kind kind = Kind::kSequence;
  std::vector<RegexNode> parts;
  int fewest = 0;
  int most = kUnbounded;
  CharacterSet characters;
  Boundary boundary = Boundary::kTextStart;
};

/// Reads RE2's syntax, which ONNX prescribes. A pattern that breaks it is a MODEL_INVALID error, and one with a Unicode
/// class such as \p{L} an UNSUPPORTED one.
RegexNode parse_regex(std::string_view pattern);

}  // namespace lanewise
