// A Forest that adds up its leaves. Each thread takes blocks of rows through one tree after another.

#include "kernels/f32/forest.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "kernels/fetch.h"
#include "ops/elements.h"
#include "ops/ml/forest.h"
#include "ops/ml/ops.h"

namespace lanewise {
namespace {

using kernels::kMissingKey;
using kernels::kTreeLanes;
using kernels::TreeNode;

/// A block's keys and sums should stay in the first cache, beside the top of a tree.
constexpr size_t kBlockBytes = 24 << 10;
constexpr size_t kMaxBlockGroups = 32;
/// A larger forest comes from far for each block, so its blocks are this many times as large.
constexpr size_t kCachedForestBytes = 1 << 20;
constexpr size_t kFarBlockFactor = 4;
/// Beyond this many numbers for each weight of the file, leaves are too sparse to be stored as vectors.
constexpr uint64_t kMaxVectorGrowth = 16;
/// Keeps the nodes within an eighth of the address space, so that a sum of eight addresses cannot come round.
constexpr size_t kMaxBranches = 7'000'000;
constexpr double kStepCost = 8;
/// A timeout acts only between groups of rows.
constexpr double kMaxRowCost = 1e8;

/// The tables of the node, while they are packed.
struct Tables {
  explicit Tables(const KernelRequest& request) {
    for (size_t i = kForestBranches; i < kForestInputCount; ++i) tensors[i] = request.input(i).constant->load();
    branches = table_of<TreeBranch>(tensors[kForestBranches]);
    thresholds = table_of<float>(tensors[kForestThresholds]);
    roots = table_of<TreeLink>(tensors[kForestRoots]);
    starts = table_of<int32_t>(tensors[kForestLeafStarts]);
    targets = table_of<int32_t>(tensors[kForestLeafTargets]);
    weights = table_of<float>(tensors[kForestLeafWeights]);
  }

  Tensor tensors[kForestInputCount];
  std::span<const TreeBranch> branches;
  std::span<const float> thresholds;
  std::span<const TreeLink> roots;
  std::span<const int32_t> starts;
  std::span<const int32_t> targets;
  std::span<const float> weights;
};

/// How deep each subtree is, and which targets its leaves add to.
class Outline {
 public:
  static constexpr int32_t kNoTarget = -1;
  static constexpr int32_t kSeveralTargets = INT32_MAX;

  struct Subtree {
    uint32_t depth = 0;
    int32_t target = kNoTarget;
  };

  explicit Outline(const Tables& tables) : tables_(tables), subtrees_(tables.branches.size()) {
    for (size_t i = subtrees_.size(); i-- > 0;) {
      const TreeBranch& branch = tables.branches[i];
      const Subtree a = (*this)[branch.if_true];
      const Subtree b = (*this)[branch.if_false];
      const bool agree = a.target == b.target || std::min(a.target, b.target) == kNoTarget;
      subtrees_[i] = {std::max(a.depth, b.depth) + node_count(branch),
                      agree ? std::max(a.target, b.target) : kSeveralTargets};
    }
  }

  Subtree operator[](TreeLink link) const {
    if (link >= 0) return subtrees_[link];
    const int32_t first = tables_.starts[~link];
    const int32_t count = tables_.starts[~link + 1] - first;
    return {0, count == 0 ? kNoTarget : count == 1 ? tables_.targets[first] : kSeveralTargets};
  }

  /// One number and NaN make no range of keys, so that test takes a second node.
  static uint32_t node_count(const TreeBranch& branch) {
    return branch.test == TreeTest::kEqual && branch.missing_is_true ? 2 : 1;
  }

 private:
  const Tables& tables_;
  std::vector<Subtree> subtrees_;
};

class ForestKernel final : public Kernel {
 public:
  ForestKernel(const Tables& tables, const Outline& outline, size_t targets, bool has_vectors)
      : targets_(targets),
        stride_(has_vectors ? round_up<size_t>(targets, 4) : targets),
        has_vectors_(has_vectors),
        vectors_(has_vectors ? uint64_t{stride_} * tables.starts.size() : 0),
        first_children_(place_children(tables)),
        node_count_(first_children_.back()),
        nodes_(node_count_) {
    packed_inputs = (1U << kForestInputCount) - 2;
    for (size_t leaf = 0; has_vectors && leaf + 1 < tables.starts.size(); ++leaf) {
      for (int32_t i = tables.starts[leaf]; i < tables.starts[leaf + 1]; ++i) {
        vectors_[(leaf + 1) * stride_ + tables.targets[i]] += tables.weights[i];
      }
    }
    pack_nodes(tables);
    for (size_t i = 0; i < tables.roots.size(); ++i) {
      const Outline::Subtree tree = outline[tables.roots[i]];
      trees_.push_back({&nodes_[i + 1], tree.depth, has_vectors ? 0 : static_cast<uint32_t>(std::max(tree.target, 0))});
      row_cost_ += kStepCost * (tree.depth + 1) + (has_vectors ? static_cast<double>(stride_) : 0);
    }
    tree_count_ = trees_.size();
    trees_.resize(round_up(tree_count_, kTreeLanes), {nodes_.data()});
    first_children_ = std::vector<size_t>();
  }

  bool is_interruptible() const { return row_cost_ <= kMaxRowCost; }

  Task plan(const OpCall& call, int threads) const override {
    const auto rows = static_cast<size_t>(call.output().shape[0]);
    // A leaf reads the first key of its row, even where no tree has a branch.
    const size_t group_words = kTreeLanes * (std::max<size_t>(columns_.size(), 1) + stride_);
    const size_t groups =
        std::clamp<size_t>(kBlockBytes / 4 / group_words, 1, kMaxBlockGroups) * (is_far() ? kFarBlockFactor : 1);
    const size_t own_groups = ceil_div(rows, kTreeLanes * static_cast<size_t>(threads));
    const WorkSplit split =
        WorkSplit::of(rows, row_cost_, threads, kTreeLanes * (is_far() ? std::min(groups, own_groups) : 1));
    const auto run = [=, this](const RunContext& context) {
      split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
        auto* scratch = reinterpret_cast<float*>(context.scratch) + thread.index * groups * group_words;
        for (; begin < end; begin += groups * kTreeLanes) {
          run_block(context.call, begin, std::min(end - begin, groups * kTreeLanes), scratch,
                    reinterpret_cast<uint32_t*>(scratch + groups * kTreeLanes * stride_));
        }
      });
    };
    return {.name = "forest_f32",
            .run = run,
            .scratch_bytes = int64_t{4} * static_cast<int64_t>(groups * group_words) * split.threads};
  }

 private:
  /// The nodes are a leaf without weight, the roots, and then each branch's children. A child that branches share is
  /// stored for each of them, but its own children only once.
  static std::vector<size_t> place_children(const Tables& tables) {
    std::vector<size_t> places{1 + tables.roots.size()};
    for (const TreeBranch& branch : tables.branches) places.push_back(places.back() + 2 * Outline::node_count(branch));
    return places;
  }

  void pack_nodes(const Tables& tables) {
    std::unordered_map<int32_t, uint32_t> key_offsets;
    for (const TreeBranch& branch : tables.branches) {
      const size_t offset = columns_.size() * kTreeLanes * sizeof(uint32_t);
      if (key_offsets.try_emplace(branch.feature, offset).second) columns_.push_back(branch.feature);
    }
    const auto set = [&](size_t place, TreeLink link) {
      nodes_[place] = link < 0 ? leaf_node(tables, ~link) : branch_node(tables.branches[link], tables.thresholds[link]);
      nodes_[place].children = &nodes_[link < 0 ? place : first_children_[link]];
      if (link >= 0) nodes_[place].key_offset = key_offsets[tables.branches[link].feature];
    };
    nodes_[0] = {.children = nodes_.data()};
    for (size_t i = 0; i < tables.roots.size(); ++i) set(i + 1, tables.roots[i]);
    for (size_t i = 0; i < tables.branches.size(); ++i) {
      const TreeBranch& branch = tables.branches[i];
      size_t place = first_children_[i];
      if (Outline::node_count(branch) == 2) {
        set(place, branch.if_true);
        nodes_[place + 1] = {key_offsets[branch.feature], kMissingKey, 0, &nodes_[place + 2]};
        place += 2;
      }
      set(place, is_true_in_range(branch.test) ? branch.if_true : branch.if_false);
      set(place + 1, is_true_in_range(branch.test) ? branch.if_false : branch.if_true);
    }
  }

  static bool is_true_in_range(TreeTest test) {
    return test == TreeTest::kLessOrEqual || test == TreeTest::kLess || test == TreeTest::kEqual;
  }

  /// The range is the threshold alone, or all that lies below it.
  static TreeNode branch_node(const TreeBranch& branch, float threshold) {
    const uint32_t key = kernels::tree_key(threshold);
    if (branch.test == TreeTest::kEqual || branch.test == TreeTest::kNotEqual) return {.low = key, .width = 0};
    const uint32_t high = branch.test == TreeTest::kLessOrEqual || branch.test == TreeTest::kGreater ? key : key - 1;
    const uint32_t low = branch.missing_is_true == is_true_in_range(branch.test) ? kMissingKey : 0;
    return {.low = low, .width = high - low};
  }

  TreeNode leaf_node(const Tables& tables, int32_t leaf) const {
    if (has_vectors_) return {.low = static_cast<uint32_t>((leaf + 1) * stride_)};
    const int32_t first = tables.starts[leaf];
    return {.low = first == tables.starts[leaf + 1] ? 0 : std::bit_cast<uint32_t>(tables.weights[first])};
  }

  /// Large blocks of very costly rows would keep a timeout waiting.
  bool is_far() const {
    return node_count_ * sizeof(TreeNode) > kCachedForestBytes &&
           row_cost_ * kFarBlockFactor * kMaxBlockGroups <= kMaxRowCost;
  }

  /// A tree's nodes usually end where the next one's begin. Rows that would read most of them find them in the cache.
  void fetch_tree(size_t index, size_t rows) const {
    constexpr size_t kNodesForEachRow = 32;
    const TreeNode* first = trees_[index].root->children;
    const TreeNode* end = index + 1 < tree_count_ ? trees_[index + 1].root->children : first;
    if (end > first && static_cast<size_t>(end - first) <= kNodesForEachRow * rows)
      kernels::fetch_block(first, static_cast<size_t>(end - first) * sizeof(TreeNode));
  }

  void run_block(const OpCall& call, size_t first, size_t count, float* sums, uint32_t* keys) const {
    const auto features = static_cast<size_t>(call.input(kForestRows).shape[1]);
    kernels::make_tree_keys(call.input(kForestRows).as<float>() + first * features, features, count, columns_, keys);
    std::fill_n(sums, count * stride_, 0.0F);
    const float* vectors = has_vectors_ ? vectors_.data() : nullptr;
    const size_t groups = count / kTreeLanes;
    const size_t group_stride = kTreeLanes * columns_.size();
    for (size_t i = 0; groups > 0 && i < tree_count_; ++i) {
      if (is_far()) fetch_tree(i, count);
      kernels::add_tree_to_rows(trees_[i], keys, group_stride, groups, {sums, stride_, vectors});
    }
    for (size_t row = groups * kTreeLanes; row < count; ++row) {
      kernels::add_trees_to_row(trees_, keys + groups * group_stride + row % kTreeLanes,
                                {sums + row * stride_, stride_, vectors});
    }
    float* output = call.output().as<float>() + first * targets_;
    for (size_t row = 0; row < count; ++row) {
      for (size_t i = 0; i < targets_; ++i) *output++ = sums[row * stride_ + i];
    }
  }

  size_t targets_;
  size_t stride_;
  bool has_vectors_;
  /// The first is all zeros.
  Scratch<float> vectors_;
  /// Only while the nodes are packed.
  std::vector<size_t> first_children_;
  size_t node_count_;
  Scratch<TreeNode> nodes_;
  /// The features that some tree reads.
  std::vector<uint32_t> columns_;
  /// Filled up with trees that add nothing.
  std::vector<kernels::Tree> trees_;
  size_t tree_count_ = 0;
  double row_cost_ = 1;
};

}  // namespace

KernelPtr compile_forest(const KernelRequest& request) {
  if (request.attributes()[attr::aggregate] != Aggregate::kSum) return nullptr;
  const Tables tables(request);
  if (tables.branches.size() + tables.roots.size() > kMaxBranches) return nullptr;
  if (std::ranges::any_of(tables.thresholds, [](float threshold) { return std::isnan(threshold); })) return nullptr;
  const Outline outline(tables);
  const bool has_vectors = std::ranges::any_of(
      tables.roots, [&](TreeLink root) { return outline[root].target == Outline::kSeveralTargets; });
  const auto targets = static_cast<uint64_t>(request.attributes()[attr::forest_targets]);
  const uint64_t stored = has_vectors ? targets * tables.starts.size() : targets;
  if (stored > kMaxVectorGrowth * (tables.weights.size() + tables.starts.size())) return nullptr;
  auto kernel = std::make_unique<ForestKernel>(tables, outline, static_cast<size_t>(targets), has_vectors);
  return kernel->is_interruptible() ? std::move(kernel) : nullptr;
}

}  // namespace lanewise
