// The tree ensembles: TreeEnsemble, and the classifier and regressor that it replaces.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interrupt.h"
#include "formats/onnx/converters.h"
#include "formats/onnx/ml/scores.h"
#include "ops/ml/forest_builder.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

/// Numbered as TreeEnsemble's attribute.
enum class Combining : uint8_t { kAverage, kSum, kMin, kMax };

std::vector<double> tensor_numbers(SourceNode& node, std::string_view name) {
  if (!node.has(name)) return {};
  const Tensor tensor = node.tensor(name).value().constant->load();
  if (tensor.type == kString) fail(ErrorCode::kModelInvalid, "the attribute ", name, " must hold numbers");
  std::vector<double> numbers(tensor.count());
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = tensor.real_at(i);
  return numbers;
}

/// From the list of floats with that name, or the tensor that stands in for it.
std::vector<double> listed_numbers(SourceNode& node, std::string_view name) {
  const std::vector<float> floats = node.reals(name);
  const std::vector<double> numbers = tensor_numbers(node, text(name, "_as_tensor"));
  return floats.empty() ? numbers : std::vector<double>(floats.begin(), floats.end());
}

void check_length(std::string_view name, size_t length, size_t wanted) {
  if (length == wanted) return;
  fail(ErrorCode::kModelInvalid, "the attribute ", name, " has ", length, " entries, but needs ", wanted);
}

Ints sized_ints(SourceNode& node, std::string_view name, size_t length) {
  const Ints list = node.ints(name);
  check_length(name, list.size(), length);
  return list;
}

/// Which nodes send a missing value to their true child. The list may be short or absent.
class MissingRoutes {
 public:
  explicit MissingRoutes(SourceNode& node) : flags_(node.ints("nodes_missing_value_tracks_true")) {}
  bool operator[](size_t index) const { return index < flags_.size() && flags_[index] != 0; }

 private:
  Ints flags_;
};

Term combine_trees(SourceNode& node, const ForestBuilder& forest, Combining combining) {
  const Term rows = as_rows(node.input(), node.input().type() == kFloat64 ? kFloat64 : kFloat32);
  const Aggregate aggregate = combining == Combining::kMin   ? Aggregate::kMin
                              : combining == Combining::kMax ? Aggregate::kMax
                                                             : Aggregate::kSum;
  Term scores = rows;
  scores.id = forest.finish(node.builder(), rows.id, aggregate);
  if (combining != Combining::kAverage) return scores;
  return scores / scores.scalar(static_cast<double>(std::max<size_t>(forest.tree_count(), 1)));
}

/// The nodes of the older operators, where leaves are nodes too and each is known by its tree's number and its own.
class NodeList {
 public:
  explicit NodeList(SourceNode& node)
      : modes_(node.texts("nodes_modes")),
        trees_(sized_ints(node, "nodes_treeids", modes_.size())),
        ids_(sized_ints(node, "nodes_nodeids", modes_.size())),
        by_id_(modes_.size()) {
    node.ignore({"nodes_hitrates", "nodes_hitrates_as_tensor"});
    TreeLink branch_count = 0;
    for (const std::string& mode : modes_) links_.push_back(mode == "LEAF" ? ~leaf_count_++ : branch_count++);
    std::iota(by_id_.begin(), by_id_.end(), 0);
    const auto key = [this](size_t index) { return key_of(index); };
    if (!std::ranges::is_sorted(by_id_, {}, key)) std::ranges::sort(by_id_, {}, key);
    if (const auto twin = std::ranges::adjacent_find(by_id_, {}, key); twin != by_id_.end()) {
      fail(ErrorCode::kModelInvalid, "tree ", trees_[*twin], " has two nodes with the number ", ids_[*twin]);
    }
  }

  int32_t leaf_count() const { return leaf_count_; }

  /// A tree's root is the lowest of its nodes that is no other's child.
  void add_trees(SourceNode& node, ForestBuilder& forest) const {
    const size_t count = modes_.size();
    const Ints features = sized_ints(node, "nodes_featureids", count);
    const Ints true_ids = sized_ints(node, "nodes_truenodeids", count);
    const Ints false_ids = sized_ints(node, "nodes_falsenodeids", count);
    const std::vector<double> thresholds = listed_numbers(node, "nodes_values");
    check_length("nodes_values", thresholds.size(), count);
    const MissingRoutes missing(node);
    std::vector<bool> is_child(count);
    for (size_t i = 0; i < count; ++i) {
      if (links_[i] < 0) continue;
      const size_t if_true = find(trees_[i], true_ids[i]);
      const size_t if_false = find(trees_[i], false_ids[i]);
      is_child[if_true] = is_child[if_false] = true;
      forest.add_branch(features[i], test_named(modes_[i]), thresholds[i], missing[i], links_[if_true],
                        links_[if_false]);
    }
    std::optional<int64_t> last_tree;
    for (const size_t i : by_id_) {
      if (is_child[i] || last_tree == trees_[i]) continue;
      forest.add_root(links_[i]);
      last_tree = trees_[i];
    }
  }

  /// Negative for a branch.
  int32_t leaf_of(int64_t tree, int64_t id) const { return ~links_[find(tree, id)]; }

 private:
  std::pair<int64_t, int64_t> key_of(size_t index) const { return {trees_[index], ids_[index]}; }

  size_t find(int64_t tree, int64_t id) const {
    count_steps(1);
    const std::pair key{tree, id};
    const auto found = std::ranges::lower_bound(by_id_, key, {}, [this](size_t index) { return key_of(index); });
    if (found == by_id_.end() || key_of(*found) != key) {
      fail(ErrorCode::kModelInvalid, "tree ", tree, " refers to its node ", id,
           ", which it lacks. Export the model again.");
    }
    return *found;
  }

  static TreeTest test_named(std::string_view mode) {
    constexpr std::string_view kModes[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                           "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    const auto* found = std::ranges::find(kModes, mode);
    if (found == std::end(kModes)) fail(ErrorCode::kModelInvalid, "a node has the unknown mode ", Quoted{mode});
    return static_cast<TreeTest>(found - kModes);
  }

  std::span<const std::string> modes_;
  Ints trees_;
  Ints ids_;
  std::vector<size_t> by_id_;
  std::vector<TreeLink> links_;
  int32_t leaf_count_ = 0;
};

/// The leaves' attributes start with `prefix`. With `is_binary`, all weights go to one column.
Term listed_tree_scores(SourceNode& node, std::string_view prefix, int64_t columns, Combining combining,
                        bool is_binary = false) {
  const NodeList nodes(node);
  ForestBuilder forest(nodes.leaf_count(), is_binary ? 1 : columns);
  nodes.add_trees(node, forest);
  const std::vector<double> weights = listed_numbers(node, text(prefix, "_weights"));
  const Ints trees = sized_ints(node, text(prefix, "_treeids"), weights.size());
  const Ints ids = sized_ints(node, text(prefix, "_nodeids"), weights.size());
  const Ints targets = sized_ints(node, text(prefix, "_ids"), weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    // Old exporters also give weights to branches, where no walk ends.
    const int32_t leaf = nodes.leaf_of(trees[i], ids[i]);
    if (leaf >= 0) forest.add_weight(leaf, is_binary ? 0 : targets[i], weights[i]);
  }
  const Term scores = combine_trees(node, forest, combining);

  std::vector<double> bases = listed_numbers(node, "base_values");
  if (bases.empty()) return scores;
  if (is_binary && bases.size() == 2) bases = {bases[targets[0]]};
  if (bases.size() > 1) check_length("base_values", bases.size(), is_binary ? 1 : static_cast<size_t>(columns));
  return scores + cast(scores.constant(Tensor::copy_of(kFloat64, {std::ssize(bases)}, bases.data())), scores.type());
}

Term convert_regressor(SourceNode& node) {
  constexpr Combining kNamed[] = {Combining::kSum, Combining::kAverage, Combining::kMin, Combining::kMax};
  const Combining combining = kNamed[node.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
  const Term scores = listed_tree_scores(node, "target", node.integer("n_targets", 1), combining);
  return cast(transformed(scores, read_post_transform(node)), kFloat32);
}

/// With two classes, exporters weigh only the second, though most of them call it class 0.
Term convert_classifier(SourceNode& node) {
  const Term labels = label_list(node, "classlabels_strings", "classlabels_int64s");
  const PostTransform transform = read_post_transform(node);
  const Ints classes = node.ints("class_ids");
  const bool is_binary = labels.dim(0) == 2 && !classes.empty() && (classes[0] == 0 || classes[0] == 1) &&
                         std::ranges::count(classes, classes[0]) == std::ssize(classes);
  Term scores = listed_tree_scores(node, "class", labels.dim(0), Combining::kSum, is_binary);
  if (is_binary) {
    const bool are_chances = (transform == PostTransform::kNone || transform == PostTransform::kProbit) &&
                             std::ranges::min(listed_numbers(node, "class_weights")) >= 0;
    scores = both_scores(scores, are_chances);
  }
  node.set_output(1, cast(transformed(scores, transform), kFloat32));
  return best_labels(scores, labels);
}

template <class Enum>
Enum read_enum(SourceNode& node, const char* name, Enum fallback, Enum last) {
  const int64_t value = node.integer(name, static_cast<int64_t>(fallback));
  if (value < 0 || value > static_cast<int64_t>(last)) {
    fail(ErrorCode::kModelInvalid, "the attribute ", name, " has the unknown value ", value);
  }
  return static_cast<Enum>(value);
}

/// The children on one side of TreeEnsemble's nodes.
std::vector<TreeLink> read_children(SourceNode& node, const char* side, size_t node_count, size_t leaf_count) {
  const Ints ids = sized_ints(node, text("nodes_", side, "nodeids"), node_count);
  const Ints are_leaves = sized_ints(node, text("nodes_", side, "leafs"), node_count);
  std::vector<TreeLink> links;
  for (size_t i = 0; i < node_count; ++i) {
    const size_t limit = are_leaves[i] != 0 ? leaf_count : node_count;
    if (ids[i] < 0 || std::cmp_greater_equal(ids[i], limit)) {
      fail(ErrorCode::kModelInvalid, "node ", i, " has the child ", ids[i], ", but there are only ", limit,
           are_leaves[i] != 0 ? " leaves" : " nodes", ". Export the model again.");
    }
    links.push_back(static_cast<TreeLink>(are_leaves[i] != 0 ? ~ids[i] : ids[i]));
  }
  return links;
}

/// A test for membership of a set becomes a chain of tests for equality. All but the first follow the file's nodes.
void add_branches(SourceNode& node, size_t leaf_count, ForestBuilder& forest) {
  constexpr double kMember = 6;
  const std::vector<double> modes = tensor_numbers(node, "nodes_modes");
  const size_t count = modes.size();
  const std::vector<double> splits = tensor_numbers(node, "nodes_splits");
  check_length("nodes_splits", splits.size(), count);
  const Ints features = sized_ints(node, "nodes_featureids", count);
  const std::vector<TreeLink> if_true = read_children(node, "true", count, leaf_count);
  const std::vector<TreeLink> if_false = read_children(node, "false", count, leaf_count);
  const MissingRoutes missing(node);
  const std::vector<double> members = tensor_numbers(node, "membership_values");

  struct Member {
    size_t owner;
    double value;
    TreeLink otherwise;
  };
  std::vector<Member> chained;
  size_t next = 0;
  const auto next_member = [&] { return next < members.size() ? members[next++] : NAN; };
  for (size_t i = 0; i < count; ++i) {
    if (!(modes[i] >= 0 && modes[i] <= kMember)) fail(ErrorCode::kModelInvalid, "a node has the mode ", modes[i]);
    const bool is_set = modes[i] == kMember;
    const double threshold = is_set ? next_member() : splits[i];
    TreeLink otherwise = if_false[i];
    // NaN ends a set.
    for (double value = is_set && !std::isnan(threshold) ? next_member() : NAN; !std::isnan(value);
         value = next_member()) {
      chained.push_back({i, value, otherwise});
      otherwise = static_cast<TreeLink>(count + chained.size() - 1);
    }
    const TreeTest test = is_set ? TreeTest::kEqual : static_cast<TreeTest>(static_cast<int>(modes[i]));
    forest.add_branch(features[i], test, threshold, missing[i], if_true[i], otherwise);
  }
  for (const auto& [owner, value, otherwise] : chained) {
    forest.add_branch(features[owner], TreeTest::kEqual, value, false, if_true[owner], otherwise);
  }
  for (const int64_t root : node.ints("tree_roots")) {
    if (root < 0 || std::cmp_greater_equal(root, count)) {
      fail(ErrorCode::kModelInvalid, "a tree has the root ", root, ", but there are only ", count, " nodes");
    }
    forest.add_root(static_cast<TreeLink>(root));
  }
}

Term convert_ensemble(SourceNode& node) {
  node.ignore({"nodes_hitrates"});
  const std::vector<double> weights = tensor_numbers(node, "leaf_weights");
  const Ints targets = sized_ints(node, "leaf_targetids", weights.size());
  ForestBuilder forest(std::ssize(weights), node.integer("n_targets", 1));
  for (size_t i = 0; i < weights.size(); ++i) forest.add_weight(static_cast<int32_t>(i), targets[i], weights[i]);
  add_branches(node, weights.size(), forest);
  return transformed(
      combine_trees(node, forest, read_enum(node, "aggregate_function", Combining::kSum, Combining::kMax)),
      read_enum(node, "post_transform", PostTransform::kNone, PostTransform::kProbit));
}

constexpr Converter kConverters[] = {
    {"ai.onnx.ml.TreeEnsemble", convert_ensemble},
    {"ai.onnx.ml.TreeEnsembleClassifier", convert_classifier},
    {"ai.onnx.ml.TreeEnsembleRegressor", convert_regressor},
};

}  // namespace

std::span<const Converter> tree_converters() { return kConverters; }

}  // namespace lanewise::onnx
