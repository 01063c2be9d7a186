#pragma once

#include <algorithm>
#include <array>

#include "ops/standard/ops.h"
#include "passes/rewriter.h"

/// A notation in which the nodes that a fusion looks for read as their formula:
///
///     constexpr Symbol x{0};
///     constexpr Pattern kSilu = x * op(ops::Sigmoid, x);
///
/// A product matches however its multiplications are nested and ordered, and wherever its numbers stand.
namespace lanewise::pattern {

using NodeTest = bool (*)(const Rewriter&, const Node&);

/// One part of a pattern, which its operands follow.
struct Step {
  enum class Kind : uint8_t { kAny, kConstant, kAnyNumber, kNearNumber, kExactNumber, kNode, kProduct, kEither };
  static constexpr uint8_t kNoSymbol = 0xFF;

  Kind kind = Kind::kAny;
  uint8_t symbol = kNoSymbol;
  /// With all its operands' steps.
  uint8_t size = 1;
  bool is_used_once = false;
  /// For `kNode`. None stands for any operator.
  OpRef op = {};
  NodeTest test = nullptr;
  double number = 0;
};

template <size_t Size>
struct Pattern {
  std::array<Step, Size> steps;

  /// The same, with the value that it matches bound to a symbol.
  constexpr Pattern as(const Pattern<1>& symbol) const {
    Pattern named = *this;
    named.steps[0].symbol = symbol.steps[0].symbol;
    return named;
  }
  /// Only if nothing else reads the value, so that fusing it away repeats no work.
  constexpr Pattern used_once() const {
    Pattern sole = *this;
    sole.steps[0].is_used_once = true;
    return sole;
  }
  /// Only if the node passes `test`.
  constexpr Pattern where(NodeTest test) const {
    Pattern tested = *this;
    tested.steps[0].test = test;
    return tested;
  }
};

/// Matches any value, and the same one wherever it stands. A pattern's symbols have different numbers.
struct Symbol : Pattern<1> {
  static constexpr uint8_t kCount = 6;
  constexpr explicit Symbol(uint8_t number) : Pattern<1>{{Step{.symbol = number}}} {}
};

template <size_t... Sizes>
constexpr Pattern<(1 + ... + Sizes)> joined(Step first, const Pattern<Sizes>&... operands) {
  first.size = (1 + ... + Sizes);
  Pattern<(1 + ... + Sizes)> all{{first}};
  [[maybe_unused]] auto end = all.steps.begin() + 1;
  ((end = std::copy(operands.steps.begin(), operands.steps.end(), end)), ...);
  return all;
}

inline constexpr Pattern<1> kAnything = joined({});
inline constexpr Pattern<1> kConstant = joined({.kind = Step::Kind::kConstant});
/// A constant with one element.
inline constexpr Pattern<1> kAnyNumber = joined({.kind = Step::Kind::kAnyNumber});
/// Exporters write constants such as sqrt(2) with as few as four digits, or in float16.
constexpr Pattern<1> about(double number) { return joined({.kind = Step::Kind::kNearNumber, .number = number}); }
constexpr Pattern<1> exactly(double number) { return joined({.kind = Step::Kind::kExactNumber, .number = number}); }

/// The first output of a node whose first inputs match `inputs`, in either order if the operator `kCommutes`.
template <size_t... Sizes>
constexpr auto op(OpRef type, const Pattern<Sizes>&... inputs) {
  return joined({.kind = Step::Kind::kNode, .op = type}, inputs...);
}
inline constexpr Pattern<1> kAnyNode = op({});

template <size_t... Sizes>
constexpr auto either(const Pattern<Sizes>&... forms) {
  return joined({.kind = Step::Kind::kEither}, forms...);
}

template <size_t A, size_t B>
constexpr auto operator*(const Pattern<A>& a, const Pattern<B>& b) {
  return joined({.kind = Step::Kind::kProduct, .number = 1}, a, b);
}
template <size_t A>
constexpr auto operator*(double coefficient, const Pattern<A>& a) {
  return joined({.kind = Step::Kind::kProduct, .number = coefficient}, a);
}
template <size_t A>
constexpr auto operator/(const Pattern<A>& a, double divisor) {
  return 1 / divisor * a;
}
template <size_t A, size_t B>
constexpr auto operator/(const Pattern<A>& a, const Pattern<B>& b) {
  return op(ops::Div, a, b);
}
template <size_t A, size_t B>
constexpr auto operator+(const Pattern<A>& a, const Pattern<B>& b) {
  return op(ops::Add, a, b);
}
template <size_t A>
constexpr auto operator+(const Pattern<A>& a, double addend) {
  return a + about(addend);
}
template <size_t A, size_t B>
constexpr auto operator-(const Pattern<A>& a, const Pattern<B>& b) {
  return op(ops::Sub, a, b);
}

bool is_near(double value, double expected);

/// A pattern of any size, which must outlive this.
struct PatternRef {
  template <size_t Size>
  constexpr PatternRef(const Pattern<Size>& pattern) : first(pattern.steps.data()) {}
  const Step* first;
};

/// The values that a pattern's symbols stand for.
struct Match {
  Rewriter& graph;
  /// The node that gives the whole pattern's value, if there is one.
  const Node* root;
  std::array<ValueId, Symbol::kCount> values;
  /// The most axes that any of the matched numbers has.
  int number_rank = 0;

  /// `kNoValue` for a symbol in a form of `either` that was not taken.
  ValueId operator[](const Symbol& symbol) const { return values[symbol.steps[0].symbol]; }
  const Value& value(const Symbol& symbol) const { return graph[(*this)[symbol]]; }
  /// These are for symbols that name a node and a number.
  const Node& node(const Symbol& symbol) const { return *graph.producer((*this)[symbol]); }
  double number(const Symbol& symbol) const { return graph.scalar_value((*this)[symbol]).value_or(0); }
  /// Whether the numbers leave the symbol's shape as it is when they are broadcast against it.
  bool numbers_fit(const Symbol& symbol) const { return number_rank <= std::max(value(symbol).rank(), 0); }
};

/// The first way in which `pattern` matches a value that is already in the rebuilt graph.
std::optional<Match> match(Rewriter& graph, ValueId value, PatternRef pattern);

/// Calls `rewrite` for each way in which `pattern` matches the output of `node`, until it returns a value other than
/// `kNoValue`, which then replaces that output. Returns whether one did, for a rule to return.
bool fuse(Rewriter& graph, const Node& node, PatternRef pattern, FunctionRef<ValueId(const Match&)> rewrite);

struct Fusion {
  PatternRef pattern;
  ValueId (*rewrite)(const Match&);
};

/// Tries each in turn.
bool fuse(Rewriter& graph, const Node& node, std::span<const Fusion> fusions);

}  // namespace lanewise::pattern
