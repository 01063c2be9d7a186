#pragma once

#include "formats/onnx/source_node.h"

/// What the classifiers and regressors of the domain ai.onnx.ml share.
namespace lanewise::onnx {

/// Numbered as TreeEnsemble's attribute.
enum class PostTransform : uint8_t { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

/// The text attribute `post_transform`.
PostTransform read_post_transform(SourceNode& node);
Term transformed(const Term& scores, PostTransform transform);

/// One row, or a matrix of them, as a matrix of that type.
Term as_rows(const Term& x, ElementType type = ElementType::kFloat32);

/// The list of floats with that name, as a vector. It is absent if the list is empty.
Term float_list(SourceNode& node, const char* name);
/// The same, but an empty list is an error.
Term required_list(SourceNode& node, const char* name);
/// The same for whichever of two attributes is present, strings or integers. Having neither is an error.
Term label_list(SourceNode& node, const char* strings_name, const char* ints_name);

/// The scores of two classes from the column of the second. The first gets the rest of 1 if the column holds chances,
/// and otherwise its negative.
Term both_scores(const Term& second, bool are_chances);

/// For each row, the label of the first column with the highest score.
Term best_labels(const Term& scores, const Term& labels);

}  // namespace lanewise::onnx
