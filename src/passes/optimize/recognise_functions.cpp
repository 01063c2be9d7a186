#include "passes/optimize/recognise_functions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "passes/rewriter.h"

namespace lanewise {
namespace {

/// Exporters write constants such as sqrt(2) with as few as four digits, or in float16.
bool is_near(double value, double expected) { return std::fabs(value - expected) <= 2e-4 * std::fabs(expected); }

/// A product of values and a number, however its multiplications are nested.
struct Monomial {
  double coefficient = 1;
  std::vector<ValueId> factors;

  bool is(double number, ValueId x, size_t power) const {
    return is_near(coefficient, number) && factors == std::vector<ValueId>(power, x);
  }
};

class Matcher {
 public:
  explicit Matcher(Rewriter& rewriter) : rewriter_(rewriter) {}

  bool rewrite(const Node& node) {
    if (rewriter_[node.outputs[0]].type != ElementType::kFloat32) return false;
    if (node.is("Pow")) return small_power(node);
    if (node.is("Add")) return norm_factor(node, 2);
    if (!node.is("Mul") && !node.is("Div")) return false;
    return gated_activation(node) || normalization(node) || (node.is("Mul") && norm_factor(node, 1));
  }

 private:
  /// The number in a constant that is too small to change a shape by broadcasting.
  std::optional<double> number(ValueId id) const {
    return rewriter_[id].rank() <= std::max(rank_, 0) ? rewriter_.scalar_value(id) : std::nullopt;
  }

  /// Multiplies `product` by `node`'s result, looking through up to `depth` levels, but not into `atom`.
  void expand(const Node& node, ValueId atom, int depth, Monomial& product) const {
    for (size_t i = 0; i < 2; ++i) {
      const ValueId id = node.inputs[i];
      if (const std::optional<double> value = number(id)) {
        product.coefficient *= node.is("Div") && i == 1 ? 1 / *value : *value;
      } else if (depth > 0 && id != atom && is_product(rewriter_.producer(id))) {
        expand(*rewriter_.producer(id), atom, depth - 1, product);
      } else {
        product.factors.push_back(id);
      }
    }
  }
  bool is_product(const Node* node) const {
    return node && (node->is("Mul") || (node->is("Div") && number(node->inputs[1])));
  }
  Monomial monomial(ValueId id, ValueId atom) const {
    Monomial product;
    if (id == atom || !is_product(rewriter_.producer(id))) return {1, {id}};
    expand(*rewriter_.producer(id), atom, 3, product);
    return product;
  }

  /// For `id` = y + `addend`, y.
  ValueId without_addend(ValueId id, double addend) const {
    const Node* sum = rewriter_.producer_of(id, "Add");
    for (size_t i = 0; sum && i < 2; ++i) {
      if (is_near(number(sum->inputs[i]).value_or(0), addend)) return sum->inputs[1 - i];
    }
    return kNoValue;
  }
  ValueId argument_of(ValueId id, std::string_view op) const {
    const Node* node = rewriter_.producer_of(id, op);
    return node ? node->inputs[0] : kNoValue;
  }

  bool is_tanh_gelu_argument(ValueId id, ValueId x) const {
    const Monomial scaled = monomial(id, x);
    if (scaled.factors.size() != 1 || !is_near(scaled.coefficient, std::numbers::sqrt2 * std::numbers::inv_sqrtpi))
      return false;
    const Node* sum = rewriter_.producer_of(scaled.factors[0], "Add");
    if (!sum || (sum->inputs[0] != x && sum->inputs[1] != x)) return false;
    return monomial(sum->inputs[sum->inputs[0] == x ? 1 : 0], x).is(0.044715, x, 3);
  }

  /// The operator that `coefficient` * x * `gate` is, or nothing.
  std::string_view activation_for(double coefficient, ValueId x, ValueId gate) const {
    const Node* node = rewriter_.producer(gate);
    if (!node) return {};
    const Attributes& attributes = node->attributes;
    if (is_near(coefficient, 1) && node->input(0) == x) {
      if (node->is("Sigmoid")) return "Silu";
      if (node->is("HardSigmoid") && is_near(attributes.real("alpha", 0.2), 1.0 / 6) &&
          attributes.real("beta", 0.5) == 0.5) {
        return "HardSwish";
      }
    }
    if (node->is("Clip") && is_near(coefficient, 1.0 / 6) && without_addend(node->inputs[0], 3) == x) {
      return attributes.real("min", -1) == 0 && attributes.real("max", 0) == 6 ? "HardSwish" : "";
    }
    if (!is_near(coefficient, 0.5)) return {};
    const ValueId curve = without_addend(gate, 1);
    if (const ValueId id = argument_of(curve, "Erf"); id != kNoValue) {
      return monomial(id, x).is(std::numbers::sqrt2 / 2, x, 1) ? "Gelu" : "";
    }
    const ValueId id = argument_of(curve, "Tanh");
    return id != kNoValue && is_tanh_gelu_argument(id, x) ? "GeluTanh" : "";
  }

  bool gated_activation(const Node& node) {
    rank_ = rewriter_[node.inputs[0]].rank();
    if (!is_product(&node)) return false;
    // x may itself be a product, so each of the nearest operands is tried in its place.
    std::vector<ValueId> candidates = node.inputs;
    for (const ValueId id : node.inputs) {
      const Node* inner = rewriter_.producer(id);
      if (is_product(inner)) candidates.insert(candidates.end(), inner->inputs.begin(), inner->inputs.end());
    }
    for (const ValueId x : candidates) {
      rank_ = rewriter_[x].rank();
      if (!is_product(&node)) continue;
      Monomial product;
      expand(node, x, 1, product);
      if (product.factors.size() != 2 || (product.factors[0] != x && product.factors[1] != x)) continue;
      const std::string_view op =
          activation_for(product.coefficient, x, product.factors[product.factors[0] == x ? 1 : 0]);
      if (!op.empty()) return rewriter_.replace(node, rewriter_.add(op, {x}));
    }
    return false;
  }

  bool small_power(const Node& node) {
    const ValueId x = node.inputs[0];
    rank_ = rewriter_[x].rank();
    const double exponent = number(node.inputs[1]).value_or(0);
    if (exponent != 2 && exponent != 3) return false;
    const ValueId square = rewriter_.add("Mul", {x, x});
    return rewriter_.replace(node, exponent == 2 ? square : rewriter_.add("Mul", {square, x}));
  }

  /// For `id` = the mean of y along the last axis, with that axis kept, y.
  ValueId averaged(ValueId id) const {
    const Node* mean = rewriter_.producer_of(id, "ReduceMean");
    if (!mean || mean->attributes.integer("keepdims", 1) == 0) return kNoValue;
    const double axis = rewriter_.scalar_value(mean->input(1)).value_or(limits::kMaxRank);
    const int rank = rewriter_[id].rank();
    return axis == -1 || (rank > 0 && axis == rank - 1) ? mean->inputs[0] : kNoValue;
  }

  /// For `id` = mean(y * y) + epsilon, epsilon.
  std::optional<double> epsilon_of(ValueId id, ValueId y) const {
    const Node* sum = rewriter_.producer_of(id, "Add");
    for (size_t i = 0; sum && i < 2; ++i) {
      const Node* square = rewriter_.producer_of(averaged(sum->inputs[i]), "Mul");
      if (square && square->inputs[0] == y && square->inputs[1] == y) return number(sum->inputs[1 - i]);
    }
    return std::nullopt;
  }

  /// For `id` = 1 / y, y.
  ValueId inverted(ValueId id) const {
    const Node* quotient = rewriter_.producer_of(id, "Div");
    return quotient && number(quotient->inputs[0]) == 1 ? quotient->inputs[1] : argument_of(id, "Reciprocal");
  }

  bool normalization(const Node& node) {
    for (size_t side = 0; side < (node.is("Mul") ? 2 : 1); ++side) {
      const ValueId y = node.inputs[side];
      rank_ = rewriter_[y].rank();
      const ValueId deviation = node.is("Mul") ? inverted(node.inputs[1 - side]) : node.inputs[1];
      const std::optional<double> epsilon = epsilon_of(argument_of(deviation, "Sqrt"), y);
      if (!epsilon) continue;
      const Node* centring = rewriter_.producer_of(y, "Sub");
      const bool is_centred = centring && averaged(centring->inputs[1]) == centring->inputs[0];
      return rewriter_.replace(node, rewriter_.add("LayerNorm", {is_centred ? centring->inputs[0] : y},
                                                   {{"axis", -1}, {"epsilon", *epsilon}, {"rms", !is_centred}}));
    }
    return false;
  }

  /// Makes a constant that multiplies or shifts a LayerNorm's result its input number `slot`.
  bool norm_factor(const Node& node, size_t slot) {
    for (size_t side = 0; side < 2; ++side) {
      const Node* norm = rewriter_.sole_producer(node.inputs[side], "LayerNorm");
      const Value& factor = rewriter_[node.inputs[1 - side]];
      if (!norm || !factor.constant || norm->input(slot) != kNoValue || norm->input(2) != kNoValue) continue;
      const std::optional<Shape>& shape = rewriter_[node.inputs[side]].shape;
      const Shape& factor_shape = factor.constant->shape();
      if (!shape || factor_shape.rank() == 0 || factor_shape.rank() > shape->rank()) continue;
      if (factor_shape.count() != factor_shape.back() || factor_shape.back() != shape->back()) continue;
      if (norm->attributes.integer("axis", -1) != -1) continue;
      std::vector<ValueId> inputs = norm->inputs;
      inputs.resize(3, kNoValue);
      inputs[slot] = node.inputs[1 - side];
      rewriter_.set_origin(norm->name, norm->origin);
      return rewriter_.replace(node, rewriter_.add("LayerNorm", inputs, norm->attributes));
    }
    return false;
  }

  Rewriter& rewriter_;
  /// The rank of the value that a pattern is a function of.
  int rank_ = 0;
};

}  // namespace

void recognise_functions(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) { return Matcher(rewriter).rewrite(node); });
}

}  // namespace lanewise
