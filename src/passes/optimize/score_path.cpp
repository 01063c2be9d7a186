#include "passes/optimize/score_path.h"

#include <algorithm>
#include <cmath>

#include "ops/standard/ops.h"
#include "passes/pattern.h"

namespace lanewise {
namespace {

using namespace pattern;

/// The most nodes that are looked through before the softmax, and after it.
constexpr int kMaxSteps = 9;

/// Putting this in a score's place is the same as adding it, as the sum rounds to it.
constexpr double kAbsorbingFill = -1e20;

constexpr Symbol probabilities{0};
constexpr Symbol hidden{1};
constexpr Pattern kSoftmax = op(ops::Softmax).as(probabilities);
/// PyTorch follows the softmax with a Where that turns NaN into 0.
constexpr Pattern kGuardedSoftmax = op(ops::Where, op(ops::IsNaN, kSoftmax).used_once(), exactly(0), probabilities);
/// DeBERTa hides keys again afterwards, so that a query which sees none gets zeros.
constexpr Pattern kZeroedSoftmax =
    op(ops::Where, hidden, exactly(0), op(ops::Softmax, op(ops::Where, hidden, kAnyNumber)).as(probabilities));

bool is_reshape(const Node* node) { return node && node->has(kView) && node->has(kMovesElements); }

class PathFinder {
 public:
  PathFinder(Rewriter& graph, const SideUses& side_uses) : graph_(graph), side_uses_(side_uses) {}

  std::optional<ScorePath> find(ValueId weights) {
    rank_ = graph_[weights].rank();
    int later_reshapes = 0;
    for (;; weights = graph_.producer(weights)->input(0)) {
      const int as_output = count(side_uses_.as_output, weights);
      if (readers(weights) - as_output != 1 || later_reshapes > kMaxSteps) return std::nullopt;
      if (as_output > 0) path_.shown.push_back(weights);
      path_.values.push_back(weights);
      if (!is_reshape(graph_.producer(weights))) break;
      ++later_reshapes;
    }
    if (!find_softmax(weights) || !find_masks(path_.softmax->input(0), kMaxSteps)) return std::nullopt;
    path_.reshapes += later_reshapes;
    if (path_.form == AttentionForm::kOperator) {
      ScoreMask* last = path_.masks.empty() ? nullptr : &path_.masks.back();
      if (!last || last->masked != path_.softmax->input(0) || !last->hides_if) return std::nullopt;
      last->term = graph_.scalar_like(last->term, -INFINITY);
    }
    return std::move(path_);
  }

 private:
  /// Values that the sweep has added have no side uses.
  static int count(const std::vector<int>& uses, ValueId id) {
    return static_cast<size_t>(id) < uses.size() ? uses[id] : 0;
  }

  int readers(ValueId id) const { return graph_.uses(id) - count(side_uses_.as_shape, id); }

  bool find_softmax(ValueId weights) {
    struct Spelling {
      PatternRef pattern;
      AttentionForm form;
      int readers;
    };
    static constexpr Spelling kSpellings[] = {{kGuardedSoftmax, AttentionForm::kGuarded, 2},
                                              {kZeroedSoftmax, AttentionForm::kOperator, 1}};
    path_.softmax = graph_.producer_of(weights, ops::Softmax);
    for (const Spelling& spelling : kSpellings) {
      const std::optional<Match> found = match(graph_, weights, spelling.pattern);
      if (!found || found->number_rank > rank_ || readers((*found)[probabilities]) != spelling.readers) continue;
      path_.softmax = &found->node(probabilities);
      path_.form = spelling.form;
      path_.values.push_back((*found)[probabilities]);
      if (spelling.form == AttentionForm::kGuarded) path_.values.push_back(found->root->input(0));
    }
    if (!path_.softmax) return false;
    const int64_t axis = path_.softmax->attributes[attr::line_axis];
    const int rank = graph_[weights].rank();
    return rank >= 2 && (axis == -1 || axis == rank - 1);
  }

  /// Goes back through masks, and records them only on the way to a product.
  bool find_masks(ValueId scores, int steps) {
    const Node* node = readers(scores) == 1 && steps > 0 ? graph_.producer(scores) : nullptr;
    if (!node) return false;
    if (is_reshape(node)) {
      if (!find_masks(node->input(0), steps - 1)) return false;
      ++path_.reshapes;
      path_.values.push_back(scores);
      return true;
    }
    const bool is_where = node->is(ops::Where);
    if (!is_where && !node->is(ops::Add)) return find_product(scores, steps);
    const size_t first = is_where ? 1 : 0;
    for (size_t side = 0; side < 2; ++side) {
      const ValueId other = node->input(first + 1 - side);
      if (is_where && (graph_[other].rank() > rank_ || !(graph_.scalar_value(other).value_or(0) <= kAbsorbingFill)))
        continue;
      if (!find_masks(node->input(first + side), steps - 1)) continue;
      path_.masks.push_back({other, is_where ? node->input(0) : kNoValue, side == 1, scores, path_.reshapes});
      path_.values.push_back(scores);
      return true;
    }
    return false;
  }

  /// Goes back through scales.
  bool find_product(ValueId scores, int steps) {
    ScoreScale scale;
    std::vector<ValueId> values;
    int reshapes = 0;
    for (; steps > 0 && readers(scores) == 1; --steps) {
      values.push_back(scores);
      const Node* node = graph_.producer(scores);
      if (node && node->is(ops::MatMul) && node->input(2) == kNoValue) {
        path_.product = node;
        path_.scale = std::move(scale);
        path_.reshapes = reshapes;
        path_.values.insert(path_.values.end(), values.begin(), values.end());
        return true;
      }
      if (is_reshape(node)) {
        scores = node->input(0);
        ++reshapes;
      } else if (!scale.take(graph_, scores, rank_)) {
        break;
      }
    }
    return false;
  }

  Rewriter& graph_;
  const SideUses& side_uses_;
  int rank_ = 0;
  ScorePath path_;
};

}  // namespace

SideUses::SideUses(const Graph& graph) : as_shape(graph.values.size()), as_output(graph.values.size()) {
  for (const Node& node : graph.nodes) {
    if (node.is(ops::Shape)) ++as_shape[node.inputs[0]];
  }
  for (const ValueId id : graph.outputs) ++as_output[id];
}

bool ScoreScale::take(Rewriter& graph, ValueId& id, int rank) {
  const Node* node = graph.producer(id);
  const bool divides = node && node->is(ops::Div);
  if (!divides && !(node && node->is(ops::Mul))) return false;
  for (const size_t side : {1, 0}) {
    const ValueId factor = node->input(side);
    const Value& value = graph[factor];
    if ((divides && side == 0) || !value.is_static() || value.shape->count() != 1 || value.rank() > rank) continue;
    if (const std::optional<double> number = graph.scalar_value(factor)) {
      known = divides ? known / *number : known * *number;
    } else {
      at_run_time.push_back(divides ? graph.add(ops::Reciprocal, {factor}) : factor);
    }
    id = node->input(1 - side);
    return true;
  }
  return false;
}

std::optional<ScorePath> ScorePath::leading_to(Rewriter& graph, const SideUses& side_uses, ValueId weights) {
  return PathFinder(graph, side_uses).find(weights);
}

}  // namespace lanewise
