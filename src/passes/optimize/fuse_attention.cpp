#include "passes/optimize/fuse_attention.h"

#include <algorithm>
#include <cmath>

#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/standard/transpose.h"
#include "ops/transformer/attention.h"
#include "ops/transformer/ops.h"
#include "passes/optimize/repeated_heads.h"
#include "passes/pattern.h"

namespace lanewise {
namespace {

/// The most nodes that are looked through at each place.
constexpr int kMaxSteps = 6;

/// Putting this in a score's place is the same as adding it, as the sum rounds to it.
constexpr double kAbsorbingFill = -1e20;

/// PyTorch follows the softmax with a Where that turns NaN into 0.
constexpr pattern::Symbol probabilities{0};
constexpr pattern::Pattern kGuardedSoftmax =
    op(ops::Where, op(ops::IsNaN, pattern::op(ops::Softmax).as(probabilities)).used_once(), pattern::exactly(0),
       probabilities)
        .used_once();

Shape tokens_first_order() { return {0, 2, 1, 3}; }

/// The query, the key or the value: `source` with its axes in `order` is [batch, heads, tokens, size], or
/// [batch, tokens, size].
struct Operand {
  ValueId source = kNoValue;
  Shape order;
};

/// Something that is added to the scores: `term`, or, given a `condition`, `term` wherever that equals `hides_if`.
struct Mask {
  ValueId term = kNoValue;
  ValueId condition = kNoValue;
  bool hides_if = false;
};

/// Looks back from a product of weights and values for the rest of an attention.
class AttentionMatch {
 public:
  AttentionMatch(Rewriter& graph, const Node& mix) : graph_(graph), mix_(mix), rank_(graph[mix.outputs[0]].rank()) {}

  bool find() {
    const Node* softmax = find_softmax(mix_.input(0));
    form_ = softmax == graph_.producer(mix_.input(0)) ? AttentionForm::kDecomposed : AttentionForm::kGuarded;
    if (!softmax || (rank_ != 3 && rank_ != 4) || graph_[mix_.outputs[0]].type != ElementType::kFloat32) return false;
    const int64_t axis = softmax->attributes[attr::line_axis];
    if (axis != -1 && axis != rank_ - 1) return false;
    const Node* product = find_product(softmax->input(0), kMaxSteps);
    if (!product) return false;
    query_ = trace(product->input(0), false, true);
    key_ = trace(product->input(1), !product->attributes[attr::transpose_b], true);
    value_ = trace(mix_.input(1), mix_.attributes[attr::transpose_b], false);
    for (const Operand* operand : {&query_, &key_, &value_}) {
      // Constant keys or values are better packed once, as weights are.
      if (graph_[operand->source].rank() != rank_ || graph_[operand->source].constant) return false;
    }
    const auto fits = [&](const Mask& mask) { return keeps_shape(mask, *graph_[product->outputs[0]].shape); };
    return std::isfinite(scale_) && heads_fit() && graph_[product->outputs[0]].shape &&
           std::all_of(masks_.begin(), masks_.end(), fits);
  }

  ValueId emit() {
    const RepeatedHeads keys = find_repeated_heads(graph_, key_.source);
    const RepeatedHeads values = find_repeated_heads(graph_, value_.source);
    int64_t repeats = 1;
    if (keys.repeats == values.repeats && key_.order == first_axes(4) && value_.order == key_.order) {
      repeats = keys.repeats;
      key_ = trace(keys.source, false, false);
      value_ = trace(values.source, false, false);
    }
    ValueId query = arrange(query_, kQueryTokensFirst);
    for (const ValueId factor : run_time_factors_) query = graph_.add(ops::Mul, {query, factor});
    const ValueId key = arrange(key_, kKeyTokensFirst);
    const ValueId value = arrange(value_, kValueTokensFirst);
    const Mask fills = joined_fills();
    const ValueId inputs[] = {query,    key,      value,    with_head_axis(joined_masks()),
                              kNoValue, kNoValue, kNoValue, with_head_axis(fills.condition)};
    return graph_.add(ops::Attention, inputs,
                      {{attr::scale, scale_},
                       {attr::heads, 1},
                       {attr::tokens_first, tokens_first_},
                       {attr::form, form_},
                       {attr::key_repeats, repeats},
                       {attr::filled_if, fills.hides_if}});
  }

 private:
  const Node* find_softmax(ValueId weights) const {
    if (const Node* softmax = graph_.sole_producer(weights, ops::Softmax)) return softmax;
    const std::optional<pattern::Match> guard = pattern::match(graph_, weights, kGuardedSoftmax);
    const bool fits = guard && guard->number_rank <= rank_ && graph_.uses((*guard)[probabilities]) == 2;
    return fits ? &guard->node(probabilities) : nullptr;
  }

  std::optional<double> number_in(ValueId id) const {
    return graph_[id].rank() <= rank_ ? graph_.scalar_value(id) : std::nullopt;
  }

  /// Goes back through masks and then scales. It records them only on the way to a product.
  const Node* find_product(ValueId scores, int steps) {
    const Node* node = graph_.uses(scores) == 1 && steps > 0 ? graph_.producer(scores) : nullptr;
    const bool is_where = node && node->is(ops::Where);
    if (node && (is_where || node->is(ops::Add))) {
      const size_t first = is_where ? 1 : 0;
      for (size_t side = 0; side < 2; ++side) {
        const ValueId other = node->input(first + 1 - side);
        if (is_where && !(number_in(other).value_or(0) <= kAbsorbingFill)) continue;
        const Node* product = find_product(node->input(first + side), steps - 1);
        if (!product) continue;
        masks_.push_back({other, is_where ? node->input(0) : kNoValue, side == 1});
        return product;
      }
      return nullptr;
    }
    scale_ = 1;
    run_time_factors_.clear();
    for (; steps > 0 && graph_.uses(scores) == 1; --steps) {
      const Node* product = graph_.producer_of(scores, ops::MatMul);
      if (product) return product->input(2) == kNoValue ? product : nullptr;
      if (!take_factor(scores)) break;
    }
    return nullptr;
  }

  /// If `id` is another value times or over one number, records that number and moves `id` to the other value.
  bool take_factor(ValueId& id) {
    const Node* node = graph_.producer(id);
    const bool divides = node && node->is(ops::Div);
    if (!divides && !(node && node->is(ops::Mul))) return false;
    for (const size_t side : {1, 0}) {
      const ValueId factor = node->input(side);
      const Value& value = graph_[factor];
      if ((divides && side == 0) || !value.is_static() || value.shape->count() != 1 || value.rank() > rank_) continue;
      if (const std::optional<double> number = number_in(factor)) {
        scale_ = divides ? scale_ / *number : scale_ * *number;
      } else {
        run_time_factors_.push_back(divides ? graph_.add(ops::Reciprocal, {factor}) : factor);
      }
      id = node->input(1 - side);
      return true;
    }
    return false;
  }

  Operand trace(ValueId id, bool swapped, bool takes_factors) {
    Operand operand{id, first_axes(rank_)};
    if (swapped) std::swap(operand.order[rank_ - 1], operand.order[rank_ - 2]);
    for (int step = 0; step < kMaxSteps && graph_[operand.source].rank() == rank_; ++step) {
      if (const Node* transpose = graph_.producer_of(operand.source, ops::Transpose)) {
        operand = {transpose->input(0), resolve_permutation(transpose->attributes, rank_).permuted(operand.order)};
      } else if (!takes_factors || !take_factor(operand.source)) {
        break;
      }
    }
    return operand;
  }

  /// MatMul would also broadcast one query head, or one head of only the keys or the values.
  bool heads_fit() const {
    if (rank_ == 3) return true;
    const auto heads_of = [&](const Operand& operand) {
      return graph_[operand.source].shape->permuted(operand.order)[1];
    };
    return dims_agree(heads_of(key_), heads_of(value_)) && (heads_of(query_) != 1 || dims_agree(heads_of(key_), 1));
  }

  /// Whether the mask is not known to enlarge the scores, other than along the batch.
  bool keeps_shape(const Mask& mask, const Shape& scores) const {
    const std::optional<Shape>& shape = graph_[mask.condition == kNoValue ? mask.term : mask.condition].shape;
    if (!shape) return rank_ == 4;
    if (shape->rank() > rank_) return false;
    const Shape padded = shape->padded_to(rank_);
    for (int axis = 1; axis < rank_; ++axis) {
      if (scores[axis] == 1 && padded[axis] > 1) return false;
    }
    return true;
  }

  ValueId arrange(const Operand& operand, TokensFirst bit) {
    if (operand.order == first_axes(rank_)) return operand.source;
    if (operand.order != tokens_first_order())
      return graph_.add(ops::Transpose, {operand.source}, {{attr::perm, operand.order}});
    tokens_first_ |= bit;
    return operand.source;
  }

  ValueId joined_masks() {
    ValueId sum = kNoValue;
    for (const Mask& mask : masks_) {
      if (mask.condition == kNoValue) {
        sum = sum == kNoValue ? mask.term : graph_.add(ops::Add, {sum, mask.term});
        continue;
      }
      const ValueId kept = sum == kNoValue ? graph_.scalar_like(mask.term, 0) : sum;
      sum =
          graph_.add(ops::Where, {mask.condition, mask.hides_if ? mask.term : kept, mask.hides_if ? kept : mask.term});
    }
    return sum;
  }

  /// One condition for all the places where a score is replaced rather than added to.
  Mask joined_fills() {
    Mask all;
    for (const Mask& mask : masks_) {
      if (mask.condition == kNoValue) continue;
      if (all.condition == kNoValue) {
        all = mask;
        continue;
      }
      const ValueId alike = mask.hides_if == all.hides_if ? mask.condition : graph_.add(ops::Not, {mask.condition});
      all.condition = graph_.add(all.hides_if ? ops::Or : ops::And, {all.condition, alike});
    }
    return all;
  }

  ValueId with_head_axis(ValueId mask) {
    const bool lacks_it = mask != kNoValue && rank_ == 3 && graph_[mask].rank() == 3;
    return lacks_it ? graph_.add(ops::Unsqueeze, {mask, graph_.ints({1})}) : mask;
  }

  Rewriter& graph_;
  const Node& mix_;
  int rank_;
  Operand query_;
  Operand key_;
  Operand value_;
  AttentionForm form_ = AttentionForm::kDecomposed;
  double scale_ = 1;
  std::vector<ValueId> run_time_factors_;
  /// In the order in which they apply.
  std::vector<Mask> masks_;
  int tokens_first_ = 0;
};

/// Lets an Attention write its output in the order of the Transpose that follows it.
bool join_heads(Rewriter& graph, const Node& transpose) {
  const Node* attention = graph.sole_producer(transpose.input(0), ops::Attention);
  if (!attention || attention->outputs.size() > 1 || graph[transpose.input(0)].rank() != 4 ||
      Shape(transpose.attributes[attr::perm]) != tokens_first_order()) {
    return false;
  }
  Attributes attributes = attention->attributes;
  attributes.set({attr::tokens_first, attributes[attr::tokens_first] ^ kOutputTokensFirst});
  graph.set_origin(attention->name, attention->origin);
  return graph.replace(transpose, graph.add(ops::Attention, attention->inputs, attributes));
}

/// Exporters ask the repeated keys for their length, which alone would keep the copy in the graph.
bool measure_before_repeating(Rewriter& graph, const Node& shape) {
  const RepeatedHeads heads = find_repeated_heads(graph, shape.input(0));
  if (heads.source == shape.input(0) || shape.attributes.has(attr::start) || shape.attributes.has(attr::end))
    return false;
  return graph.replace(
      shape, graph.add(ops::Mul, {graph.add(ops::Shape, {heads.source}), graph.ints({1, heads.repeats, 1, 1})}));
}

}  // namespace

void fuse_attention(Graph& graph) {
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) { return node.is(ops::Softmax); }))
    return;
  Rewriter::apply(graph, [](Rewriter& rewriter, const Node& node) {
    if (node.is(ops::Transpose)) return join_heads(rewriter, node);
    if (node.is(ops::Shape)) return measure_before_repeating(rewriter, node);
    if (!node.is(ops::MatMul) || node.input(2) != kNoValue) return false;
    AttentionMatch match(rewriter, node);
    return match.find() && rewriter.replace(node, match.emit());
  });
}

}  // namespace lanewise
