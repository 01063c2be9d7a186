// The operators of ai.onnx.ml that prepare features.

#include <cmath>

#include "base/string_table.h"
#include "formats/onnx/converters.h"
#include "formats/onnx/ml/scores.h"
#include "ops/ml/ops.h"
#include "ops/text/lookup.h"
#include "ops/text/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

Term string_list(const Term& like, std::span<const std::string> texts) {
  return like.constant(make_strings({std::ssize(texts)}, texts));
}

Term one_string(const Term& like, std::string_view text) {
  const std::string copy(text);
  return string_list(like, {&copy, 1});
}

/// Where each element of `x` is among `keys`, a constant vector; the length of that for one that is not there.
Term positions_in(const Term& x, const Term& keys, bool must_find = false) {
  if (!keys.value().constant) fail(ErrorCode::kLimitExceeded, "its list of keys is too long");
  if (x.type() != keys.type()) {
    fail(ErrorCode::kModelInvalid, "its input is ", x.type(), ", but its keys are ", keys.type());
  }
  return emit(ops::FindKeys, {x, x.constant(make_lookup_table(keys.value().constant->load()))},
              {{attr::must_find, must_find}});
}

/// The value that goes with each element's key, or else `fallback`, a vector of one.
Term translate(const Term& x, const Term& keys, const Term& values, const Term& fallback) {
  if (keys.rank() != 1 || values.rank() != 1 || keys.dim(0) != values.dim(0) || fallback.dim(0) != 1) {
    fail(ErrorCode::kModelInvalid, "it needs one value for each key, and one default");
  }
  return emit(ops::Gather, {concat({values, fallback}, 0), positions_in(x, keys)});
}

Term convert_category_mapper(SourceNode& node) {
  const Term& x = node.input();
  const Term strings = string_list(x, node.texts(node.is("LabelEncoder") ? "classes_strings" : "cats_strings"));
  const Term numbers = node.is("LabelEncoder") ? count_to(dim_of(strings, 0)) : x.ints(node.ints("cats_int64s"));
  const Term no_number = x.ints({node.integer("default_int64", -1)});
  const Term no_string = one_string(x, node.text("default_string", "_Unused"));
  return x.type() == kString ? translate(x, strings, numbers, no_number) : translate(x, numbers, strings, no_string);
}

/// From whichever of the four attributes that start with `role` is present.
Term encoder_list(SourceNode& node, std::string_view role) {
  const Term& x = node.input();
  if (const std::string name = text(role, "_tensor"); node.has(name)) return node.tensor(name);
  if (const std::string name = text(role, "_strings"); node.has(name)) return string_list(x, node.texts(name));
  if (const std::string name = text(role, "_int64s"); node.has(name)) return x.ints(node.ints(name));
  return required_list(node, text(role, "_floats").c_str());
}

Term convert_label_encoder(SourceNode& node) {
  if (node.has("classes_strings")) return convert_category_mapper(node);
  const Term& x = node.input();
  const Term values = encoder_list(node, "values");
  const Term no_string = one_string(x, node.text("default_string", "_Unused"));
  const Term no_integer = x.integer(node.integer("default_int64", -1));
  const Term no_real = x.constant(Tensor::filled(kFloat32, {}, node.real("default_float", -0.0)));
  const Term fallback = node.has("default_tensor") ? node.tensor("default_tensor")
                        : values.type() == kString
                            ? no_string
                            : cast(is_float(values.type()) ? no_real : no_integer, values.type());
  return translate(x, encoder_list(node, "keys"), values, reshape(fallback, {-1}));
}

Term convert_one_hot_encoder(SourceNode& node) {
  const Term categories = label_list(node, "cats_strings", "cats_int64s");
  const Term x = node.input().type() == kString ? node.input() : cast(node.input(), kInt64);
  const Term positions = positions_in(x, categories, node.integer("zeros", 1) == 0);
  return emit(ops::OneHot, {positions, dim_of(categories, 0), cast(x.ints({0, 1}), kFloat32)});
}

/// The keys, in rising order if they are integers, and the values.
std::vector<Term> entries_of(const Term& map, ElementType key_type) {
  if (!map.container.is_map || map.container.is_sequence || map.container.is_optional) {
    fail(ErrorCode::kModelInvalid, "its input must be a map");
  }
  return emit_outputs(ops::MapEntries, {map}, 2, {{attr::to, key_type}});
}

/// A row of `length` zeros or empty strings, but for the values at `positions`. One at `length` itself is dropped.
Term spread(const Term& values, const Term& positions, const Term& length) {
  const Term blank = expand(values.constant(Tensor::zeros(values.type(), {})), {length + 1});
  return unsqueeze(slice(emit(ops::ScatterElements, {blank, positions, values}), 0, 0, length), {0});
}

Term convert_dict_vectorizer(SourceNode& node) {
  const Term vocabulary = label_list(node, "string_vocabulary", "int64_vocabulary");
  const std::vector<Term> entries = entries_of(node.input(), vocabulary.type());
  return spread(entries[1], positions_in(entries[0], vocabulary), dim_of(vocabulary, 0));
}

Term convert_cast_map(SourceNode& node) {
  constexpr ElementType kTypes[] = {kFloat32, kString, kInt64};
  const ElementType type = kTypes[node.choice("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})];
  const std::vector<Term> entries = entries_of(node.input(), kInt64);
  const Term length = node.input().ints({node.integer("max_map", 1)});
  const bool is_text = (entries[1].type() == kString) != (type == kString);
  const Term values = is_text ? emit(ops::CastText, {entries[1]}, {{attr::to, type}}) : cast(entries[1], type);
  if (node.choice("map_form", {"DENSE", "SPARSE"}) == 0) return unsqueeze(values, {0});
  const Term is_negative = emit(ops::Less, {entries[0], length.integer(0)});
  return spread(values, where(is_negative, length, emit(ops::Min, {entries[0], length})), length);
}

Term convert_feature_vectorizer(SourceNode& node) {
  const Ints widths = node.ints("inputdimensions");
  if (widths.size() != node.inputs().size()) {
    fail(ErrorCode::kModelInvalid, "it has ", node.inputs().size(), " inputs, but sizes for ", widths.size());
  }
  std::vector<Term> parts;
  for (size_t i = 0; i < widths.size(); ++i) {
    const Term rows = emit(ops::Flatten, {as_rows(node.input(i))});
    // Negative padding crops.
    parts.push_back(emit(ops::Pad, {rows, sizes(rows, {0, 0, 0, rows.ints({widths[i]}) - dim_of(rows, 1)})}));
  }
  return concat(parts, 1);
}

Term convert_extractor(SourceNode& node) {
  const Term picked = emit(ops::Gather, {node.input(), reshape(node.input(1), {-1})}, {{attr::axis, -1}});
  return as_rows(picked, picked.type());
}

Term convert_binarizer(SourceNode& node) {
  const Term& x = node.input();
  const Term reals = is_float(x.type()) ? x : cast(x, kFloat64);
  return cast(emit(ops::Greater, {reals, reals.scalar(node.real("threshold", 0))}), x.data_type());
}

Term convert_imputer(SourceNode& node) {
  const Term& x = node.input();
  const Term reals = float_list(node, "imputed_value_floats");
  const Term integers = x.ints(node.ints("imputed_value_int64s"));
  const double real_marker = node.real("replaced_value_float", 0);
  const Term integer_marker = x.integer(node.integer("replaced_value_int64", 0));
  if (!reals) return where(emit(ops::Equal, {x, cast(integer_marker, x.type())}), cast(integers, x.type()), x);
  const Term is_missing =
      std::isnan(real_marker) ? emit(ops::IsNaN, {x}) : emit(ops::Equal, {x, x.scalar(real_marker)});
  return where(is_missing, cast(reals, x.type()), x);
}

Term convert_normalizer(SourceNode& node) {
  enum Norm : uint8_t { kMax, kSum, kEuclidean };
  const int norm = node.choice("norm", {"MAX", "L1", "L2"});
  const Term x = cast(node.input(), kFloat32);
  const Term last = x.ints({-1});
  const Term size = norm == kMax   ? reduce(ops::ReduceMax, x, last)
                    : norm == kSum ? reduce(ops::ReduceSum, emit(ops::Abs, {x}), last)
                                   : emit(ops::Sqrt, {reduce(ops::ReduceSum, x * x, last)});
  return x / where(emit(ops::Equal, {size, x.scalar(0)}), x.scalar(1), size);
}

Term convert_scaler(SourceNode& node) {
  Term x = node.input().type() == kFloat64 ? node.input() : cast(node.input(), kFloat32);
  if (const Term offsets = float_list(node, "offset")) x = x - cast(offsets, x.type());
  if (const Term scales = float_list(node, "scale")) x = x * cast(scales, x.type());
  return cast(x, kFloat32);
}

constexpr Converter kConverters[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", convert_extractor},
    {"ai.onnx.ml.Binarizer", convert_binarizer},
    {"ai.onnx.ml.CastMap", convert_cast_map},
    {"ai.onnx.ml.CategoryMapper", convert_category_mapper},
    {"ai.onnx.ml.DictVectorizer", convert_dict_vectorizer},
    {"ai.onnx.ml.FeatureVectorizer", convert_feature_vectorizer},
    {"ai.onnx.ml.Imputer", convert_imputer},
    {"ai.onnx.ml.LabelEncoder", convert_label_encoder},
    {"ai.onnx.ml.Normalizer", convert_normalizer},
    {"ai.onnx.ml.OneHotEncoder", convert_one_hot_encoder},
    {"ai.onnx.ml.Scaler", convert_scaler},
};

}  // namespace

std::span<const Converter> feature_converters() { return kConverters; }

}  // namespace lanewise::onnx
