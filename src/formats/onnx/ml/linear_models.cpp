// Linear models and support vector machines.

#include <algorithm>

#include "base/checked.h"
#include "formats/onnx/converters.h"
#include "formats/onnx/ml/scores.h"
#include "ops/ml/ops.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

Term matrix(SourceNode& node, const char* name, int64_t rows) {
  const Term list = required_list(node, name);
  if (rows < 1 || list.dim(0) % rows != 0) {
    fail(ErrorCode::kModelInvalid, "the ", list.dim(0), " entries of ", name, " cannot be split into ", rows, " rows");
  }
  return reshape(list, {rows, -1});
}

/// The products of the input's rows with those of `weights`.
Term products(SourceNode& node, const Term& weights, const Term& bias = {}) {
  return emit(ops::MatMul, {as_rows(node.input()), weights, bias}, {{attr::transpose_b, true}});
}

Term convert_linear_regressor(SourceNode& node) {
  const Term weights = matrix(node, "coefficients", node.integer("targets", 1));
  return transformed(products(node, weights, float_list(node, "intercepts")), read_post_transform(node));
}

Term convert_linear_classifier(SourceNode& node) {
  // Whether it was trained as one model or as one for each class changes no result.
  node.ignore({"multi_class"});
  const Term labels = label_list(node, "classlabels_strings", "classlabels_ints");
  const Term intercepts = float_list(node, "intercepts");
  const int64_t columns = (intercepts ? intercepts : labels).dim(0);
  const PostTransform transform = read_post_transform(node);
  const Term margins = products(node, matrix(node, "coefficients", columns), intercepts);
  if (columns == labels.dim(0)) {
    node.set_output(1, transformed(margins, transform));
    return best_labels(margins, labels);
  }
  if (columns != 1 || labels.dim(0) != 2) {
    fail(ErrorCode::kModelInvalid, "it has ", labels.dim(0), " labels, but ", columns, " intercepts");
  }
  const bool are_chances = transform == PostTransform::kNone || transform == PostTransform::kProbit;
  node.set_output(1, transformed(both_scores(margins, are_chances), transform));
  return best_labels(both_scores(margins, false), labels);
}

/// The kernel function of each row and each of `count` support vectors.
Term likenesses(SourceNode& node, int64_t count) {
  enum Function : uint8_t { kLinear, kPolynomial, kRadial, kSigmoid };
  enum Parameter : uint8_t { kGamma, kOffset, kDegree, kCount };
  const int function = node.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  std::vector<float> parameters = node.reals("kernel_params");
  parameters.resize(kCount);
  const Term vectors = matrix(node, "support_vectors", count);
  if (function == kLinear) return products(node, vectors);
  if (function == kRadial) {
    return emit(ops::Exp, {emit(ops::SquaredDistances, {as_rows(node.input()), vectors}) * -parameters[kGamma]});
  }
  const Term base = products(node, vectors) * parameters[kGamma] + parameters[kOffset];
  return function == kSigmoid ? emit(ops::Tanh, {base}) : emit(ops::Pow, {base, base.scalar(parameters[kDegree])});
}

/// Without support vectors, the coefficients are those of a linear model.
Term linear_margins(SourceNode& node, int64_t columns) {
  node.ignore({"kernel_type", "kernel_params", "support_vectors", "prob_a", "prob_b"});
  return products(node, matrix(node, "coefficients", columns)) + slice(required_list(node, "rho"), 0, 0, 1);
}

Term convert_svm_regressor(SourceNode& node) {
  const int64_t count = node.integer("n_supports", 0);
  Term y = count == 0 ? linear_margins(node, 1)
                      : emit(ops::MatMul, {likenesses(node, count), matrix(node, "coefficients", count),
                                           slice(required_list(node, "rho"), 0, 0, 1)});
  if (node.flag("one_class")) y = where(emit(ops::Greater, {y, y.scalar(0)}), y.scalar(1), y.scalar(-1));
  return transformed(y, read_post_transform(node));
}

/// Platt's sigmoid gives the chance of each pair's first class, and coupling makes one distribution of them.
Term class_chances(SourceNode& node, const Term& margins, const Term& slopes) {
  constexpr double kLeast = 1e-7;
  const Term chances = emit(ops::Sigmoid, {(margins * slopes + required_list(node, "prob_b")) * -1});
  return emit(ops::CouplePairs, {emit(ops::Clip, {chances}, {{attr::min, kLeast}, {attr::max, 1 - kLeast}})});
}

/// Each pair of classes has a margin, and the class that wins most pairs is the label.
Term convert_svm_classifier(SourceNode& node) {
  const Term labels = label_list(node, "classlabels_strings", "classlabels_ints");
  const PostTransform transform = read_post_transform(node);
  const Ints sizes = node.ints("vectors_per_class");
  int64_t count = 0;
  for (const int64_t size : sizes) count = checked_add(count, size);
  if (count == 0) {
    const Term margins = linear_margins(node, labels.dim(0));
    node.set_output(1, transformed(margins, transform));
    return best_labels(margins, labels);
  }
  if (std::ssize(sizes) != labels.dim(0) || sizes.size() < 2) {
    fail(ErrorCode::kModelInvalid, "it has ", labels.dim(0), " labels and support vectors for ", sizes.size(),
         " classes, but needs the same count of at least two");
  }
  const std::vector<Term> compared = emit_outputs(
      ops::ComparePairs,
      {likenesses(node, count), required_list(node, "coefficients"), labels.ints(sizes), required_list(node, "rho")},
      2);
  Term scores = compared[0];
  if (const Term slopes = float_list(node, "prob_a")) {
    scores = class_chances(node, scores, slopes);
  } else if (sizes.size() == 2) {
    scores = both_scores(scores, transform == PostTransform::kProbit);
  }
  node.ignore({"prob_b"});
  node.set_output(1, transformed(scores, transform));
  return best_labels(compared[1], labels);
}

Term convert_distances(SourceNode& node) {
  const Term squares = emit(ops::SquaredDistances, {node.input(), node.input(1)});
  return node.choice("metric", {"sqeuclidean", "euclidean"}) == 0 ? squares : emit(ops::Sqrt, {squares});
}

constexpr Converter kConverters[] = {
    {"ai.onnx.ml.LinearClassifier", convert_linear_classifier},
    {"ai.onnx.ml.LinearRegressor", convert_linear_regressor},
    {"ai.onnx.ml.SVMClassifier", convert_svm_classifier},
    {"ai.onnx.ml.SVMRegressor", convert_svm_regressor},
    {"com.microsoft.CDist", convert_distances},
};

}  // namespace

std::span<const Converter> linear_model_converters() { return kConverters; }

}  // namespace lanewise::onnx
