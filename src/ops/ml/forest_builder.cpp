#include "ops/ml/forest_builder.h"

#include <algorithm>
#include <numeric>

namespace lanewise {
namespace {

using enum ElementType;

Tensor int32_table(const auto& entries) {
  const size_t words = entries.size() * sizeof(entries[0]) / sizeof(int32_t);
  return Tensor::copy_of(kInt32, {static_cast<int64_t>(words)}, entries.data());
}

}  // namespace

void ForestBuilder::add_branch(int64_t feature, TreeTest test, double threshold, bool missing_is_true, TreeLink if_true,
                               TreeLink if_false) {
  if (feature < 0 || feature >= INT32_MAX) fail(ErrorCode::kModelInvalid, "a tree reads the feature ", feature);
  feature_count_ = std::max(feature_count_, feature + 1);
  // NaN differs from every threshold.
  missing_is_true |= test == TreeTest::kNotEqual;
  branches_.push_back({static_cast<int32_t>(feature), if_true, if_false, test, missing_is_true});
  thresholds_.push_back(threshold);
}

void ForestBuilder::add_weight(int32_t leaf, int64_t target, double weight) {
  if (target < 0 || target >= std::min<int64_t>(target_count_, INT32_MAX)) {
    fail(ErrorCode::kModelInvalid, "a leaf has a weight for target ", target, ", but there are only ", target_count_);
  }
  weights_.push_back({leaf, static_cast<int32_t>(target), weight});
}

std::vector<TreeLink> ForestBuilder::sorted_branches() const {
  std::vector<int32_t> parents(branches_.size());
  for (const TreeBranch& branch : branches_) {
    for (const TreeLink child : {branch.if_true, branch.if_false}) {
      if (child >= 0) ++parents[child];
    }
  }
  std::vector<TreeLink> tops;
  for (TreeLink link = 0; link < branch_count(); ++link) {
    if (parents[link] == 0) tops.push_back(link);
  }
  std::vector<TreeLink> order;
  size_t next = 0;
  for (const TreeLink top : tops) {
    for (order.push_back(top); next < order.size(); ++next) {
      const TreeBranch& branch = branches_[order[next]];
      for (const TreeLink child : {branch.if_true, branch.if_false}) {
        if (child >= 0 && --parents[child] == 0) order.push_back(child);
      }
    }
  }
  if (order.size() < branches_.size()) {
    fail(ErrorCode::kModelInvalid, "a tree has a cycle: a node is its own descendant. Export the model again.");
  }
  return order;
}

ValueId ForestBuilder::finish(Builder& builder, ValueId rows, Aggregate aggregate) const {
  const std::vector<TreeLink> order = sorted_branches();
  std::vector<TreeLink> places(order.size());
  for (size_t i = 0; i < order.size(); ++i) places[order[i]] = static_cast<TreeLink>(i);
  const auto moved = [&](TreeLink link) { return link < 0 ? link : places[link]; };

  const ElementType type = builder[rows].type;
  std::vector<TreeBranch> branches;
  const Tensor thresholds = Tensor::allocate(type, {std::ssize(order)});
  for (const TreeLink link : order) {
    thresholds.set_real(branches.size(), thresholds_[link]);
    TreeBranch& branch = branches.emplace_back(branches_[link]);
    branch.if_true = moved(branch.if_true);
    branch.if_false = moved(branch.if_false);
  }
  std::vector<TreeLink> roots(roots_.size());
  std::ranges::transform(roots_, roots.begin(), moved);

  std::vector<int32_t> starts(static_cast<size_t>(leaf_count_) + 1);
  for (const Weight& weight : weights_) ++starts[weight.leaf + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int32_t> ends = starts;
  std::vector<int32_t> targets(weights_.size());
  const Tensor weights = Tensor::allocate(type, {std::ssize(weights_)});
  for (const Weight& weight : weights_) {
    const int32_t place = ends[weight.leaf]++;
    targets[place] = weight.target;
    weights.set_real(place, weight.value);
  }
  return builder.add(
      ops::Forest,
      {rows, builder.constant(int32_table(branches)), builder.constant(thresholds),
       builder.constant(int32_table(roots)), builder.constant(int32_table(starts)),
       builder.constant(int32_table(targets)), builder.constant(weights)},
      {{attr::aggregate, aggregate}, {attr::forest_features, feature_count_}, {attr::forest_targets, target_count_}});
}

}  // namespace lanewise
