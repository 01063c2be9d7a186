#include "formats/onnx/ml/scores.h"

#include <numbers>

#include "base/string_table.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

/// Scores of zero stay zero, and take no share from the others.
Term softmax_of_nonzeros(const Term& scores) {
  constexpr double kZero = 1e-7;
  const Term is_zero = emit(ops::LessOrEqual, {emit(ops::Abs, {scores}), scores.scalar(kZero)});
  const Term shares = emit(ops::Softmax, {where(is_zero, scores.scalar(-HUGE_VAL), scores)});
  return where(is_zero, scores.scalar(0), shares);
}

/// With Winitzki's approximation of the inverse error function, which ONNX's own reference uses too.
Term probit(const Term& chances) {
  constexpr double kA = 0.147;
  const Term x = cast(chances, ElementType::kFloat64) * 2 + -1;
  const Term log = emit(ops::Log, {x * x * -1 + 1});
  const Term middle = log * 0.5 + 2 / (std::numbers::pi * kA);
  const Term root = emit(ops::Sqrt, {emit(ops::Sqrt, {middle * middle - log * (1 / kA)}) - middle});
  return cast(emit(ops::Sign, {x}) * root * std::numbers::sqrt2, chances.data_type());
}

}  // namespace

PostTransform read_post_transform(SourceNode& node) {
  return static_cast<PostTransform>(
      node.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

Term transformed(const Term& scores, PostTransform transform) {
  switch (transform) {
    case PostTransform::kSoftmax:
      return emit(ops::Softmax, {scores});
    case PostTransform::kLogistic:
      return emit(ops::Sigmoid, {scores});
    case PostTransform::kSoftmaxZero:
      return softmax_of_nonzeros(scores);
    case PostTransform::kProbit:
      return probit(scores);
    case PostTransform::kNone:
      break;
  }
  return scores;
}

Term as_rows(const Term& x, ElementType type) {
  const Term reals = x.type() == type ? x : cast(x, type);
  return x.rank() >= 2 ? reals : expand(reals, {1, 1});
}

Term float_list(SourceNode& node, const char* name) {
  const std::vector<float> list = node.reals(name);
  if (list.empty()) return {};
  return node.input().constant(Tensor::copy_of(ElementType::kFloat32, {std::ssize(list)}, list.data()));
}

Term required_list(SourceNode& node, const char* name) {
  const Term list = float_list(node, name);
  if (!list) fail(ErrorCode::kModelInvalid, "the attribute ", name, " is missing");
  return list;
}

Term label_list(SourceNode& node, const char* strings_name, const char* ints_name) {
  const std::span<const std::string> texts = node.texts(strings_name);
  const std::span<const int64_t> ints = node.ints(ints_name);
  if (texts.empty() == ints.empty()) {
    fail(ErrorCode::kModelInvalid, "it needs either ", strings_name, " or ", ints_name);
  }
  return texts.empty() ? node.input().ints(ints) : node.input().constant(make_strings({std::ssize(texts)}, texts));
}

Term both_scores(const Term& second, bool are_chances) {
  return concat({second * -1 + (are_chances ? 1 : 0), second}, 1);
}

Term best_labels(const Term& scores, const Term& labels) {
  return emit(ops::Gather, {labels, emit(ops::ArgMax, {scores}, {{attr::axis, 1}, {attr::keepdims, false}})});
}

}  // namespace lanewise::onnx
