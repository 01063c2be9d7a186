#include "passes/optimize/fuse_attention.h"

#include <algorithm>
#include <cmath>

#include "ops/shape_rules.h"
#include "ops/standard/ops.h"
#include "ops/standard/transpose.h"
#include "ops/transformer/attention.h"
#include "ops/transformer/ops.h"
#include "passes/branches.h"
#include "passes/optimize/repeated_heads.h"
#include "passes/optimize/score_path.h"

namespace lanewise {
namespace {

/// The most nodes that are looked through before each operand.
constexpr int kMaxSteps = 6;

Shape tokens_first_order() { return {0, 2, 1, 3}; }

/// The query, the key or the value: `source` with its axes in `order` is [batch, heads, tokens, size], or
/// [batch, tokens, size].
struct Operand {
  ValueId source = kNoValue;
  Shape order;
};

/// Looks back from a product of weights and values for the rest of an attention.
class AttentionMatch {
 public:
  AttentionMatch(Rewriter& graph, const Node& mix, ScorePath path)
      : graph_(graph), mix_(mix), path_(std::move(path)), rank_(graph[mix.outputs[0]].rank()) {}

  bool find() {
    if (rank_ != 3 && rank_ != 4) return false;
    query_ = trace(path_.product->input(0), false, true);
    key_ = trace(path_.product->input(1), !path_.product->attributes[attr::transpose_b], true);
    value_ = trace(mix_.input(1), mix_.attributes[attr::transpose_b], false);
    for (const Operand* operand : {&query_, &key_, &value_}) {
      // Constant keys or values are better packed once, as weights are.
      if (graph_[operand->source].rank() != rank_ || graph_[operand->source].constant) return false;
    }
    if (!std::isfinite(path_.scale.known) || !heads_fit() || graph_[scores()].rank() != rank_) return false;
    const auto fits = [&](const ScoreMask& mask) {
      return needs_guard() ? graph_[mask.masked].rank() >= 2 : keeps_shape(mask, *graph_[scores()].shape);
    };
    return std::ranges::all_of(path_.masks, fits) && (!needs_guard() || graph_[mix_.input(0)].rank() == rank_);
  }

  /// `finish_branch` is for the fused form, where that has to go into an If.
  bool replace(void (*finish_branch)(Graph&)) {
    const ValueId guard = needs_guard() ? shapes_are_regular() : kNoValue;
    const std::optional<double> verdict = needs_guard() ? graph_.scalar_value(guard) : 1.0;
    if (verdict == 0.0) return false;
    const auto first_new = static_cast<ValueId>(graph_.graph().values.size());
    std::vector<ValueId> results = emit();
    if (!verdict) {
      std::vector<ValueId> spelt_out = {graph_.add_copy(mix_), mix_.input(0)};
      spelt_out.resize(results.size());
      const auto is_new = [&](ValueId id) { return id >= first_new; };
      const auto is_spelt_out = [&](ValueId id) { return is_new(id) || std::ranges::count(path_.values, id) > 0; };
      results = add_if(graph_, guard, {results, is_new}, {spelt_out, is_spelt_out}, finish_branch);
    }
    for (const ValueId shown : path_.shown) graph_.replace(shown, reshaped(results[1], {dims(shown)}));
    return graph_.replace(mix_, results[0]);
  }

 private:
  ValueId scores() const { return path_.product->outputs[0]; }

  /// Whether only the shapes of a run can show that the fused form does the same.
  bool needs_guard() const {
    return path_.reshapes > 0 || !path_.shown.empty() || path_.form == AttentionForm::kOperator;
  }

  ValueId dims(ValueId id) { return graph_.add(ops::Shape, {id}); }
  ValueId batch_dims(ValueId id) { return graph_.add(ops::Shape, {id}, {{attr::end, -2}}); }
  ValueId matrix_dims(ValueId id) { return graph_.add(ops::Shape, {id}, {{attr::start, -2}}); }
  ValueId joined(const std::vector<ValueId>& lists) { return graph_.add(ops::Concat, lists, {{attr::axis, 0}}); }
  ValueId reshaped(ValueId id, const std::vector<ValueId>& lists) {
    return graph_.add(ops::Reshape, {id, joined(lists)}, {{attr::allowzero, true}});
  }

  /// A flag: the reshapes only regroup whole matrices of scores, nothing broadcasts them, and there are some. The
  /// planner works these shapes out without computing the tensors.
  ValueId shapes_are_regular() {
    const ValueId matrix = matrix_dims(scores());
    const ValueId batch = batch_dims(scores());
    std::vector<ValueId> found = {dims(mix_.input(0)), matrix_dims(path_.softmax->outputs[0])};
    std::vector<ValueId> wanted = {batch, matrix, matrix};
    for (const ScoreMask& mask : path_.masks) {
      found.push_back(matrix_dims(mask.masked));
      wanted.push_back(matrix);
    }
    for (const ValueId operand : {path_.product->input(0), path_.product->input(1), mix_.input(1)}) {
      found.push_back(batch_dims(operand));
      wanted.push_back(batch);
    }
    const ValueId gaps = graph_.add(ops::Abs, {graph_.add(ops::Sub, {joined(found), joined(wanted)})});
    const ValueId any = graph_.add(ops::Min, {graph_.add(ops::Size, {scores()}), graph_.scalar_like(gaps, 1)});
    return graph_.add(ops::Less, {graph_.add(ops::ReduceMax, {gaps}), any});
  }

  /// The result, and the weights if they are shown.
  std::vector<ValueId> emit() {
    const RepeatedHeads keys = find_repeated_heads(graph_, key_.source);
    const RepeatedHeads values = find_repeated_heads(graph_, value_.source);
    int64_t repeats = 1;
    if (keys.repeats == values.repeats && key_.order == first_axes(4) && value_.order == key_.order) {
      repeats = keys.repeats;
      key_ = trace(keys.source, false, false);
      value_ = trace(values.source, false, false);
    }
    ValueId query = arrange(query_, kQueryTokensFirst);
    for (const ValueId factor : path_.scale.at_run_time) query = graph_.add(ops::Mul, {query, factor});
    std::vector<ValueId> inputs = {query, arrange(key_, kKeyTokensFirst), arrange(value_, kValueTokensFirst)};

    // Exporters fold the heads into the batch for the products, and take them out again for a mask.
    ScoreMask grouping{.masked = scores()};
    for (const ScoreMask& mask : path_.masks) {
      if (rank_ == 3 && graph_[mask.masked].rank() == 4 && needs_guard()) grouping = mask;
    }
    const bool regroups = grouping.masked != scores();
    if (regroups) {
      for (ValueId& input : inputs) input = reshaped(input, {batch_dims(grouping.masked), matrix_dims(input)});
    }
    if (needs_guard()) regroup_masks(grouping);
    const ScoreMask fills = joined_fills();
    const bool has_heads = rank_ == 4 || regroups;
    inputs.insert(inputs.end(), {with_head_axis(joined_masks(), has_heads), kNoValue, kNoValue, kNoValue,
                                 with_head_axis(fills.condition, has_heads)});
    std::vector<ValueId> results = graph_.add_with_outputs(ops::Attention, inputs, path_.shown.empty() ? 1 : 2,
                                                           {{attr::scale, path_.scale.known},
                                                            {attr::heads, 1},
                                                            {attr::tokens_first, tokens_first_},
                                                            {attr::scores, ScoreStage::kSoftmax},
                                                            {attr::form, path_.form},
                                                            {attr::key_repeats, repeats},
                                                            {attr::filled_if, fills.hides_if}});
    if (regroups) results[0] = reshaped(results[0], {batch_dims(scores()), matrix_dims(results[0])});
    return results;
  }

  /// Gives each mask the batch axes that the scores have at `grouping`.
  void regroup_masks(const ScoreMask& grouping) {
    for (ScoreMask& mask : path_.masks) {
      if (mask.view == grouping.view && graph_[mask.masked].rank() == graph_[grouping.masked].rank()) continue;
      ValueId& moved = mask.condition == kNoValue ? mask.term : mask.condition;
      moved = graph_.add(ops::Expand, {moved, joined({batch_dims(mask.masked), graph_.ints({1, 1})})});
      moved = reshaped(moved, {batch_dims(grouping.masked), matrix_dims(moved)});
    }
  }

  Operand trace(ValueId id, bool swapped, bool takes_factors) {
    Operand operand{id, first_axes(rank_)};
    if (swapped) std::swap(operand.order[rank_ - 1], operand.order[rank_ - 2]);
    for (int step = 0; step < kMaxSteps && graph_[operand.source].rank() == rank_; ++step) {
      const ValueId passed = operand.source;
      if (const Node* transpose = graph_.producer_of(operand.source, ops::Transpose)) {
        operand = {transpose->input(0), resolve_permutation(transpose->attributes, rank_).permuted(operand.order)};
      } else if (!takes_factors || !path_.scale.take(graph_, operand.source, rank_)) {
        break;
      }
      path_.values.push_back(passed);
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
  bool keeps_shape(const ScoreMask& mask, const Shape& scores) const {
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
    for (const ScoreMask& mask : path_.masks) {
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
  ScoreMask joined_fills() {
    ScoreMask all;
    for (const ScoreMask& mask : path_.masks) {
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

  ValueId with_head_axis(ValueId mask, bool has_heads) {
    const bool lacks_it = mask != kNoValue && !has_heads && graph_[mask].rank() == 3;
    return lacks_it ? graph_.add(ops::Unsqueeze, {mask, graph_.ints({1})}) : mask;
  }

  Rewriter& graph_;
  const Node& mix_;
  ScorePath path_;
  int rank_;
  Operand query_;
  Operand key_;
  Operand value_;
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

void fuse_attention(Graph& graph, void (*finish_branch)(Graph&)) {
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), [](const Node& node) { return node.is(ops::Softmax); }))
    return;
  const SideUses side_uses(graph);
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    if (node.is(ops::Transpose)) return join_heads(rewriter, node);
    if (node.is(ops::Shape)) return measure_before_repeating(rewriter, node);
    if (!node.is(ops::MatMul) || node.input(2) != kNoValue || rewriter[node.outputs[0]].type != ElementType::kFloat32)
      return false;
    std::optional<ScorePath> path = ScorePath::leading_to(rewriter, side_uses, node.input(0));
    if (!path) return false;
    AttentionMatch match(rewriter, node, std::move(*path));
    return match.find() && match.replace(finish_branch);
  });
}

}  // namespace lanewise
