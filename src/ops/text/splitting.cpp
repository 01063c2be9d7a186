// Operators that cut each string into pieces, which go along a new last axis.

#include <algorithm>

#include "base/interrupt.h"
#include "base/string_table.h"
#include "base/utf8.h"
#include "ops/shape_rules.h"
#include "ops/text/ops.h"
#include "ops/text/regex.h"

namespace lanewise {
namespace {

using enum ElementType;
using Pieces = std::vector<std::string_view>;

/// The pieces of all the strings, one after the other.
struct Rows {
  std::vector<StringId> ids;
  std::vector<size_t> lengths;

  /// The shorter rows end in `padding`.
  Tensor padded(Shape shape, StringId padding) const {
    const size_t width = lengths.empty() ? 0 : std::ranges::max(lengths);
    shape.push_back(static_cast<int64_t>(width));
    Tensor tensor = Tensor::allocate(kString, shape);
    auto* out = tensor.as<StringId>();
    auto next = ids.begin();
    for (const size_t length : lengths) {
      out = std::fill_n(std::copy_n(next, length, out), width - length, padding);
      next += static_cast<ptrdiff_t>(length);
    }
    return tensor;
  }
};

Rows split_each(const Tensor& input, FunctionRef<Pieces(std::string_view)> split) {
  if (input.type != kString) fail(ErrorCode::kModelInvalid, "its input is a ", input.type, ", but must hold strings");
  StringTable& table = current_strings();
  Rows rows;
  for (const StringId id : std::span(input.as<StringId>(), input.count())) {
    // A copy, because the table moves as it grows.
    const std::string whole(table[id]);
    const Pieces pieces = split(whole);
    for (const std::string_view piece : pieces) rows.ids.push_back(table.intern(piece));
    rows.lengths.push_back(pieces.size());
  }
  return rows;
}

void sketch_pieces(const Sketch& sketch) {
  expect_type(sketch, {0, 1}, kString);
  std::optional<Shape> shape = sketch.input(0).shape;
  if (sketch.outputs.size() > 1) {
    sketch.output(1).type = kInt64;
    sketch.output(1).shape = shape;
  }
  if (shape) shape->push_back(kUnknownDim);
  sketch.output().shape = shape;
}

/// Without a delimiter, any run of white space is one, and none is kept at the ends.
Pieces split_at(std::string_view rest, std::string_view delimiter, int64_t most_splits) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  const auto skip_space = [&] { rest.remove_prefix(std::min(rest.find_first_not_of(kSpace), rest.size())); };
  if (delimiter.empty()) {
    rest = rest.substr(0, rest.find_last_not_of(kSpace) + 1);
    skip_space();
  }
  Pieces pieces;
  if (rest.empty()) return pieces;
  count_steps(std::ssize(rest) * std::ssize(delimiter));
  while (most_splits < 0 || std::ssize(pieces) < most_splits) {
    const size_t end = delimiter.empty() ? rest.find_first_of(kSpace) : rest.find(delimiter);
    if (end == std::string_view::npos) break;
    pieces.push_back(rest.substr(0, end));
    rest.remove_prefix(end + delimiter.size());
    if (delimiter.empty()) skip_space();
  }
  pieces.push_back(rest);
  return pieces;
}

void evaluate_split(const OpCall& call) {
  const Attributes& attributes = call.attributes();
  const Rows rows = split_each(call.input(0), [&](std::string_view whole) {
    return split_at(whole, attributes[attr::delimiter], attributes[attr::maxsplit]);
  });
  call.output() = rows.padded(call.input(0).shape, 0);
  if (call.outputs.size() < 2) return;
  call.output(1) = Tensor::allocate(kInt64, call.input(0).shape);
  std::ranges::copy(rows.lengths, call.output(1).as<int64_t>());
}

std::vector<Regex> compile_all(const Tensor& patterns) {
  std::vector<Regex> compiled;
  for (const std::string& pattern : strings_of(patterns)) compiled.emplace_back(pattern);
  return compiled;
}

class Tokenizer {
 public:
  explicit Tokenizer(const OpCall& call)
      : tokenizing_(call.attributes()[attr::tokenizing]),
        fewest_characters_(call.attributes()[attr::mincharnum]),
        patterns_(compile_all(call.input(1))) {}

  Pieces operator()(std::string_view whole) {
    Pieces tokens;
    if (tokenizing_ == Tokenizing::kCharacters) {
      for (size_t at = 0; at < whole.size(); at += tokens.back().size()) {
        tokens.push_back(whole.substr(at, utf8_length(whole.substr(at))));
      }
      return tokens;
    }
    // Each pattern works on what the one before has left.
    tokens = {whole};
    for (Regex& pattern : patterns_) {
      for (const std::string_view part : std::exchange(tokens, {})) add_tokens(part, pattern, tokens);
    }
    return tokens;
  }

 private:
  bool add_if_long_enough(std::string_view token, Pieces& tokens) const {
    const auto starts_character = [](char byte) { return (static_cast<uint8_t>(byte) & 0xc0) != 0x80; };
    if (std::ranges::count_if(token, starts_character) < std::max<int64_t>(fewest_characters_, 1)) return false;
    tokens.push_back(token);
    return true;
  }

  void add_tokens(std::string_view whole, Regex& pattern, Pieces& tokens) const {
    const bool is_separator = tokenizing_ == Tokenizing::kBetweenMatches;
    size_t from = 0;
    while (from < whole.size()) {
      const std::optional<Regex::Match> match = pattern.search(whole, from);
      if (!match) break;
      const auto [start, end] = *match;
      const bool is_taken = add_if_long_enough(
          is_separator ? whole.substr(from, start - from) : whole.substr(start, end - start), tokens);
      const bool goes_past_match = is_separator ? end > start : is_taken;
      from = goes_past_match ? end : start + std::max<size_t>(utf8_length(whole.substr(start)), 1);
    }
    if (is_separator && from < whole.size()) add_if_long_enough(whole.substr(from), tokens);
  }

  Tokenizing tokenizing_;
  int64_t fewest_characters_;
  std::vector<Regex> patterns_;
};

void sketch_tokenize(const Sketch& sketch) {
  sketch_pieces(sketch);
  // A bad pattern fails the load.
  if (const ConstantPtr& patterns = sketch.input(1).constant) compile_all(patterns->load());
}

void evaluate_tokenize(const OpCall& call) {
  const bool is_marked = call.attributes()[attr::mark];
  Tokenizer tokenizer(call);
  bool has_tokens = false;
  Rows rows = split_each(call.input(0), [&](std::string_view whole) {
    Pieces tokens = tokenizer(whole);
    has_tokens |= !tokens.empty();
    if (is_marked) tokens.insert(tokens.begin(), "\x02");
    if (is_marked) tokens.emplace_back("\x03");
    return tokens;
  });
  // With no token at all there are no marks either.
  if (!has_tokens) rows = {};
  call.output() = rows.padded(call.input(0).shape, current_strings().intern(call.attributes()[attr::pad_value]));
}

constexpr OpDef kOps[] = {
    {.type = ops::StringSplit, .max_outputs = 2, .sketch = sketch_pieces, .evaluate = evaluate_split},
    {.type = ops::Tokenize, .min_inputs = 2, .max_inputs = 2, .sketch = sketch_tokenize, .evaluate = evaluate_tokenize},
};

}  // namespace

std::span<const OpDef> splitting_ops() { return kOps; }

}  // namespace lanewise
