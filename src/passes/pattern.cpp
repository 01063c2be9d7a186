#include "passes/pattern.h"

#include <cmath>
#include <utility>

#include "base/static_array.h"

namespace lanewise::pattern {
namespace {

using Kind = Step::Kind;

/// What must match after the part at hand. A part that fails, or whose rest does, leaves the bindings as they were.
using Rest = FunctionRef<bool()>;

/// How many Mul and Div nodes one product may span, which bounds the search.
constexpr int kMaxMultiplications = 4;
constexpr size_t kMaxFactors = kMaxMultiplications + 1;

/// An unordered list that needs no heap.
template <class T>
struct Bag {
  StaticArray<T, kMaxFactors> items;
  size_t count = 0;

  void add(T item) { items[count++] = item; }
  T take(size_t index) { return std::exchange(items[index], items[--count]); }
};

/// What is left of a product: its factors in the pattern, and the values that must supply them.
struct Monomial {
  Bag<const Step*> factors;
  Bag<ValueId> values;
  double wanted = 1;
  double found = 1;
  int multiplications = 0;

  void add_factors(const Step* step) {
    if (step->kind != Kind::kProduct || step->symbol != Step::kNoSymbol) return factors.add(step);
    add_operands(step);
  }
  void add_operands(const Step* product) {
    wanted *= product->number;
    for (const Step* step = product + 1; step != product + product->size; step += step->size) add_factors(step);
  }
};

class Matcher {
 public:
  Matcher(Rewriter& graph, const Node* root) : found{graph, root} { found.values.fill(kNoValue); }

  bool match(const Step* step, ValueId id, Rest rest) {
    if (id == kNoValue || (step->is_used_once && found.graph.uses(id) != 1)) return false;
    if (step->symbol == Step::kNoSymbol) return match_form(step, id, rest);
    ValueId& bound = found.values[step->symbol];
    if (bound != kNoValue) return bound == id && match_form(step, id, rest);
    bound = id;
    if (match_form(step, id, rest)) return true;
    bound = kNoValue;
    return false;
  }

  Match found;

 private:
  /// The root is not yet in the rebuilt graph.
  const Node* producer(ValueId id) const {
    const Node* node = found.root && found.root->outputs[0] == id ? found.root : found.graph.producer(id);
    return node && node->outputs[0] == id ? node : nullptr;
  }

  bool match_form(const Step* step, ValueId id, Rest rest) {
    switch (step->kind) {
      case Kind::kAny:
        return rest();
      case Kind::kConstant:
        return found.graph[id].constant && rest();
      case Kind::kNode:
        return match_node(step, producer(id), rest);
      case Kind::kProduct: {
        Monomial product;
        product.add_operands(step);
        return multiply_out(product, id, rest);
      }
      case Kind::kEither:
        for (const Step* form = step + 1; form != step + step->size; form += form->size) {
          if (match(form, id, rest)) return true;
        }
        return false;
      default:
        const std::optional<double> number = found.graph.scalar_value(id);
        if (!number || (step->kind == Kind::kExactNumber && *number != step->number)) return false;
        return (step->kind != Kind::kNearNumber || is_near(*number, step->number)) && with_number(id, rest);
    }
  }

  bool with_number(ValueId id, Rest rest) {
    const int before = found.number_rank;
    found.number_rank = std::max(before, found.graph[id].rank());
    if (rest()) return true;
    found.number_rank = before;
    return false;
  }

  bool match_node(const Step* step, const Node* node, Rest rest) {
    if (!node || (step->op && !node->is(step->op)) || (step->test && !step->test(found.graph, *node))) return false;
    const Step* end = step + step->size;
    if (match_inputs(step + 1, end, node->inputs, rest)) return true;
    if (!node->has(kCommutes) || step->size == 1) return false;
    const ValueId swapped[] = {node->inputs[1], node->inputs[0]};
    return match_inputs(step + 1, end, swapped, rest);
  }

  bool match_inputs(const Step* step, const Step* end, std::span<const ValueId> inputs, Rest rest) {
    if (step == end) return rest();
    return !inputs.empty() &&
           match(step, inputs[0], [&] { return match_inputs(step + step->size, end, inputs.subspan(1), rest); });
  }

  /// Goes on with the operands of the Mul, or of the Div by a number, that gives `id`.
  bool multiply_out(Monomial product, ValueId id, Rest rest) {
    const Node* node = producer(id);
    if (!node || ++product.multiplications > kMaxMultiplications) return false;
    if (node->is(ops::Mul)) {
      for (const ValueId input : node->inputs) product.values.add(input);
      return match_factors(product, rest);
    }
    const std::optional<double> divisor = node->is(ops::Div) ? found.graph.scalar_value(node->inputs[1]) : std::nullopt;
    if (!divisor) return false;
    product.found /= *divisor;
    product.values.add(node->inputs[0]);
    return with_number(node->inputs[1], [&] { return match_factors(product, rest); });
  }

  /// Each value is a number, one of the pattern's factors, or itself a product.
  bool match_factors(Monomial product, Rest rest) {
    if (product.values.count == 0)
      return product.factors.count == 0 && is_near(product.found, product.wanted) && rest();
    const ValueId id = product.values.take(0);
    if (const std::optional<double> number = found.graph.scalar_value(id)) {
      product.found *= *number;
      return with_number(id, [&] { return match_factors(product, rest); });
    }
    for (size_t i = 0; i < product.factors.count; ++i) {
      const auto others = [&] {
        Monomial left = product;
        left.factors.take(i);
        return match_factors(left, rest);
      };
      if (match(product.factors.items[i], id, others)) return true;
    }
    return multiply_out(product, id, rest);
  }
};

}  // namespace

bool is_near(double value, double expected) { return std::fabs(value - expected) <= 2e-4 * std::fabs(expected); }

std::optional<Match> match(Rewriter& graph, ValueId value, PatternRef pattern) {
  Matcher matcher(graph, graph.producer(value));
  if (!matcher.match(pattern.first, value, [] { return true; })) return std::nullopt;
  return matcher.found;
}

bool fuse(Rewriter& graph, const Node& node, PatternRef pattern, FunctionRef<ValueId(const Match&)> rewrite) {
  Matcher matcher(graph, &node);
  return node.outputs.size() == 1 && matcher.match(pattern.first, node.outputs[0], [&] {
    const ValueId fresh = rewrite(matcher.found);
    return fresh != kNoValue && graph.replace(node, fresh);
  });
}

bool fuse(Rewriter& graph, const Node& node, std::span<const Fusion> fusions) {
  return std::ranges::any_of(fusions,
                             [&](const Fusion& fusion) { return fuse(graph, node, fusion.pattern, fusion.rewrite); });
}

}  // namespace lanewise::pattern
