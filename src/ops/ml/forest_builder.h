#pragma once

#include <vector>

#include "ops/builder.h"
#include "ops/ml/forest.h"
#include "ops/ml/ops.h"

namespace lanewise {

/// Gathers a file's trees in any order, checks them, and makes a Forest node. Its faults are MODEL_INVALID errors.
class ForestBuilder {
 public:
  ForestBuilder(int64_t leaf_count, int64_t target_count) : leaf_count_(leaf_count), target_count_(target_count) {}

  /// Branches are numbered as they are added. Links to those that are yet to come are fine.
  void add_branch(int64_t feature, TreeTest test, double threshold, bool missing_is_true, TreeLink if_true,
                  TreeLink if_false);
  TreeLink branch_count() const { return static_cast<TreeLink>(branches_.size()); }
  void add_weight(int32_t leaf, int64_t target, double weight);
  void add_root(TreeLink root) { roots_.push_back(root); }
  size_t tree_count() const { return roots_.size(); }

  /// `rows` are float32 or float64.
  ValueId finish(Builder& builder, ValueId rows, Aggregate aggregate) const;

 private:
  struct Weight {
    int32_t leaf;
    int32_t target;
    double value;
  };

  /// Tree by tree and level by level, with every branch before its children.
  std::vector<TreeLink> sorted_branches() const;

  int64_t leaf_count_;
  int64_t target_count_;
  int64_t feature_count_ = 0;
  std::vector<TreeBranch> branches_;
  std::vector<double> thresholds_;
  std::vector<TreeLink> roots_;
  std::vector<Weight> weights_;
};

}  // namespace lanewise
