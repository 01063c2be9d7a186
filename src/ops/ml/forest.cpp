#include "ops/ml/forest.h"

#include <algorithm>
#include <cmath>

#include "base/interrupt.h"
#include "ops/ml/ops.h"
#include "ops/shape_rules.h"

namespace lanewise {
namespace {

void sketch_forest(const Sketch& sketch) {
  expect_float(sketch);
  expect_type_of_first(sketch, {kForestThresholds, kForestLeafWeights});
  sketch_with_rank(sketch, 2);
}

void infer_forest(const OpCall& call) {
  const Shape& rows = call.input(kForestRows).shape;
  expect_rank(rows, 2, "the input");
  const int64_t features = call.attributes()[attr::forest_features];
  if (rows[1] != kUnknownDim && rows[1] < features) {
    fail(ErrorCode::kShapeMismatch, "the input has dims ", rows, ", but the trees read ", features,
         " features of each row");
  }
  call.output().shape = {rows[0], positive_attribute(call.attributes(), attr::forest_targets)};
}

bool passes(const TreeBranch& branch, double feature, double threshold) {
  if (std::isnan(feature)) return branch.missing_is_true;
  const bool results[] = {feature <= threshold, feature<threshold, feature >= threshold, feature> threshold,
                          feature == threshold, feature != threshold};
  return results[static_cast<size_t>(branch.test)];
}

/// Sums are rounded to `Real` tree by tree, as in ONNX Runtime, because that decides between classes that tie.
template <class Real>
void evaluate_as(const OpCall& call) {
  const auto branches = table_of<TreeBranch>(call.input(kForestBranches));
  const auto thresholds = table_of<Real>(call.input(kForestThresholds));
  const auto starts = table_of<int32_t>(call.input(kForestLeafStarts));
  const auto targets = table_of<int32_t>(call.input(kForestLeafTargets));
  const auto weights = table_of<Real>(call.input(kForestLeafWeights));
  const Aggregate aggregate = call.attributes()[attr::aggregate];
  const Tensor& rows = call.input(kForestRows);
  const std::span output(call.output().as<Real>(), call.output().count());
  // The least or the greatest of no weights is 0.
  std::ranges::fill(output, aggregate == Aggregate::kSum ? 0 : NAN);
  for (int64_t row = 0; row < rows.shape[0]; ++row) {
    const Real* features = rows.as<Real>() + row * rows.shape[1];
    Real* scores = output.data() + row * call.output().shape[1];
    for (TreeLink link : table_of<TreeLink>(call.input(kForestRoots))) {
      while (link >= 0) {
        count_steps(1);
        const TreeBranch& branch = branches[link];
        link = passes(branch, features[branch.feature], thresholds[link]) ? branch.if_true : branch.if_false;
      }
      count_steps(starts[~link + 1] - starts[~link]);
      for (int32_t i = starts[~link]; i < starts[~link + 1]; ++i) {
        Real& score = scores[targets[i]];
        if (aggregate == Aggregate::kSum) {
          score += weights[i];
        } else {
          score = aggregate == Aggregate::kMin ? std::fmin(score, weights[i]) : std::fmax(score, weights[i]);
        }
      }
    }
  }
  if (aggregate != Aggregate::kSum) std::ranges::replace_if(output, [](Real x) { return std::isnan(x); }, 0);
}

void evaluate_forest(const OpCall& call) {
  (call.output().type == ElementType::kFloat32 ? evaluate_as<float> : evaluate_as<double>)(call);
}

/// As if each tree were balanced.
double count_operations(const OpCall& call) {
  const auto trees = static_cast<double>(std::max<size_t>(call.input(kForestRoots).count(), 1));
  const double depth = std::log2(static_cast<double>(call.input(kForestThresholds).count()) / trees + 1);
  return static_cast<double>(call.output().shape[0]) * trees * (depth + 1);
}

constexpr OpDef kOps[] = {
    {.type = ops::Forest,
     .min_inputs = kForestInputCount,
     .max_inputs = kForestInputCount,
     .sketch = sketch_forest,
     .infer = infer_forest,
     .evaluate = evaluate_forest,
     .operations = count_operations},
};

}  // namespace

std::span<const OpDef> forest_ops() { return kOps; }

}  // namespace lanewise
