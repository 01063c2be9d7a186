#pragma once

#include "ops/transformer/ops.h"
#include "passes/rewriter.h"

namespace lanewise {

/// By value, before a sweep: how many Shape nodes read it, and how many of the graph's outputs it is.
struct SideUses {
  explicit SideUses(const Graph& graph);

  std::vector<int> as_shape;
  std::vector<int> as_output;
};

/// The numbers that scale the scores, wherever they are applied.
struct ScoreScale {
  /// If `id` is another value times or over one number of at most `rank` axes, records that number and moves `id` to
  /// the other value.
  bool take(Rewriter& graph, ValueId& id, int rank);

  double known = 1;
  std::vector<ValueId> at_run_time;
};

/// Something that is added to the scores: `term`, or, given a `condition`, `term` wherever that equals `hides_if`.
struct ScoreMask {
  ValueId term = kNoValue;
  ValueId condition = kNoValue;
  bool hides_if = false;
  /// The scores with the mask applied, and how many reshapes lie between the product and them.
  ValueId masked = kNoValue;
  int view = 0;
};

/// The way from a product of queries and keys to the weights of the values: scales, masks and a softmax, with reshapes
/// anywhere between them.
struct ScorePath {
  /// Nothing else may read the elements on the way, but the weights may be outputs of the graph.
  static std::optional<ScorePath> leading_to(Rewriter& graph, const SideUses& side_uses, ValueId weights);

  const Node* product = nullptr;
  const Node* softmax = nullptr;
  AttentionForm form = AttentionForm::kDecomposed;
  ScoreScale scale;
  /// In the order in which they apply.
  std::vector<ScoreMask> masks;
  int reshapes = 0;
  /// Every value on the way.
  std::vector<ValueId> values;
  /// The views of the weights that are outputs of the graph.
  std::vector<ValueId> shown;
};

}  // namespace lanewise
