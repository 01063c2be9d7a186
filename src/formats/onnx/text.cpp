// Operators on strings, and those that count or label them.

#include <algorithm>

#include "base/string_table.h"
#include "formats/onnx/converters.h"
#include "ops/text/lookup.h"
#include "ops/text/ops.h"

namespace lanewise::onnx {
namespace {

using enum ElementType;

Tensor string_vector(std::span<const std::string> texts) { return make_strings({std::ssize(texts)}, texts); }

/// The one of two attributes that is present: a list of strings, or of integers.
Tensor strings_or_ints(SourceNode& node, const char* strings_name, const char* ints_name) {
  const std::span<const std::string> texts = node.texts(strings_name);
  const std::span<const int64_t> ints = node.ints(ints_name);
  if (texts.empty() == ints.empty())
    fail(ErrorCode::kModelInvalid, "it needs either ", strings_name, " or ", ints_name);
  return texts.empty() ? Tensor::from_ints(ints) : string_vector(texts);
}

Term convert_split(SourceNode& node) { return convert_with(node, {attr::delimiter, attr::maxsplit}); }
Term convert_hash(SourceNode& node) { return convert_with(node, {attr::hash_seed, attr::positive}); }
Term convert_match(SourceNode& node) { return convert_with(node, {attr::pattern}); }

/// An empty string stands in when no word is left.
Term without_words(const Term& x, const Term& words, bool is_case_sensitive) {
  const auto comparable = [&](const Term& term) { return is_case_sensitive ? term : emit(ops::ChangeCase, {term}); };
  const ConstantPtr& listed = comparable(words).value().constant;
  if (!listed) fail(ErrorCode::kLimitExceeded, "its list of stop words is too long");
  const Term flat = reshape(x, {dim_of(x, -1)});
  const Term positions = emit(ops::FindKeys, {comparable(flat), x.constant(make_lookup_table(listed->load()))});
  const Term wanted = squeeze(emit(ops::NonZero, {emit(ops::Equal, {positions, dim_of(words, 0)})}), 0);
  const Term kept = concat({emit(ops::Gather, {flat, wanted}), x.constant(Tensor::zeros(kString, {1}))}, 0);
  const Term count = emit(ops::Max, {dim_of(wanted, 0), x.ints({1})});
  return reshape(slice(kept, 0, 0, count), {dims_of(x, 0, -1), count});
}

Term convert_normalizer(SourceNode& node) {
  enum Action : uint8_t { kKeep, kLower, kUpper };
  const std::string_view locale = node.text("locale");
  if (locale.starts_with("tr") || locale.starts_with("az")) {
    fail(ErrorCode::kUnsupported, "the locale ", Quoted{locale},
         " has its own rules for the letter i. Change the case in JavaScript.");
  }
  Term words = node.input();
  if (words.type() != kString) fail(ErrorCode::kModelInvalid, "its input is ", words.type(), ", but must hold strings");
  const bool is_case_sensitive = node.flag("is_case_sensitive");
  if (const std::span<const std::string> stop_words = node.texts("stopwords"); !stop_words.empty()) {
    words = without_words(words, words.constant(string_vector(stop_words)), is_case_sensitive);
  }
  const int action = node.choice("case_change_action", {"NONE", "LOWER", "UPPER"});
  return action == kKeep ? words : emit(ops::ChangeCase, {words}, {{attr::upper_case, action == kUpper}});
}

Term convert_tokenizer(SourceNode& node) {
  const std::span<const std::string> separators = node.texts("separators");
  const std::string expression(node.text("tokenexp"));
  if (separators.empty() && expression.empty())
    fail(ErrorCode::kModelInvalid, "it needs either separators or tokenexp");
  Attributes attributes = node.copy({attr::mark, attr::mincharnum, attr::pad_value});
  if (!separators.empty()) {
    const bool has_none = separators.size() == 1 && separators[0].empty();
    attributes.set({attr::tokenizing, has_none ? Tokenizing::kCharacters : Tokenizing::kBetweenMatches});
  }
  const Tensor patterns = string_vector(separators.empty() ? std::span(&expression, 1) : separators);
  return emit(ops::Tokenize, {node.input(), node.input().constant(patterns)}, attributes);
}

/// The pool lists the single items, then the pairs, and so on; `ngram_counts` says where each length starts.
GramTree read_grams(SourceNode& node, const Tensor& items, std::span<const int64_t> columns) {
  const std::vector<int64_t> pool = lookup_keys(items);
  const std::span<const int64_t> starts = node.ints("ngram_counts");
  const int64_t shortest = node.integer("min_gram_length");
  const int64_t longest = node.integer("max_gram_length");
  GramTree tree;
  size_t index = 0;
  for (int64_t length = 1; length <= std::ssize(starts); ++length) {
    const int64_t start = starts[length - 1];
    const int64_t end = length < std::ssize(starts) ? starts[length] : std::ssize(pool);
    if (start < 0 || end < start || end > std::ssize(pool) || (end - start) % length != 0) {
      fail(ErrorCode::kModelInvalid, "ngram_counts ", starts, " does not divide its pool of ", pool.size(), " items");
    }
    for (int64_t at = start; at < end; at += length, ++index) {
      if (index >= columns.size()) fail(ErrorCode::kModelInvalid, "it has more n-grams than ngram_indexes");
      if (length >= shortest && length <= longest) tree.add({&pool[at], static_cast<size_t>(length)}, columns[index]);
    }
  }
  return tree;
}

/// The file has a weight for each n-gram of the pool.
Tensor weights_by_column(std::span<const float> weights, std::span<const int64_t> columns, int64_t width) {
  if (weights.size() != columns.size()) {
    fail(ErrorCode::kModelInvalid, "it has ", weights.size(), " weights, but ", columns.size(), " ngram_indexes");
  }
  Tensor placed = Tensor::zeros(kFloat32, {width});
  for (size_t i = 0; i < columns.size(); ++i) placed.as<float>()[columns[i]] = weights[i];
  for (size_t i = 0; i < columns.size(); ++i) {
    if (placed.as<float>()[columns[i]] == weights[i]) continue;
    fail(ErrorCode::kUnsupported, "the n-grams of column ", columns[i], " must all have the same weight");
  }
  return placed;
}

Term convert_tf_idf(SourceNode& node) {
  enum Mode : uint8_t { kCounts, kWeights, kWeightedCounts };
  const Term& tokens = node.input();
  const Tensor pool = strings_or_ints(node, "pool_strings", "pool_int64s");
  if (pool.type == kString ? tokens.type() != kString : !is_integer(tokens.type())) {
    fail(ErrorCode::kModelInvalid, "its input is ", tokens.type(), ", but its pool is ", pool.type);
  }
  const std::span<const int64_t> columns = node.ints("ngram_indexes");
  if (columns.empty() || std::ranges::min(columns) < 0 || std::ranges::max(columns) >= INT32_MAX) {
    fail(ErrorCode::kModelInvalid, "its ngram_indexes ", columns, " are missing or out of range");
  }
  const int64_t width = std::ranges::max(columns) + 1;
  Term counts = emit(ops::CountGrams, {tokens, tokens.constant(read_grams(node, pool, columns).table())},
                     {{attr::gram_columns, width}, {attr::max_skip_count, node.integer("max_skip_count")}});
  const int mode = node.choice("mode", {"TF", "IDF", "TFIDF"});
  if (mode == kWeights) counts = emit(ops::Sign, {counts});
  const std::vector<float> weights = node.reals("weights");
  if (mode == kCounts || weights.empty()) return counts;
  return counts * tokens.constant(weights_by_column(weights, columns, width));
}

Term convert_zip_map(SourceNode& node) {
  const Tensor labels = strings_or_ints(node, "classlabels_strings", "classlabels_int64s");
  Term maps = emit(ops::ZipMap, {node.input(), node.input().constant(labels)});
  maps.container = {.is_sequence = true, .is_map = true};
  return maps;
}

constexpr Converter kConverters[] = {
    {"RegexFullMatch", convert_match, ops::RegexFullMatch},
    {"StringConcat", convert_unchanged, ops::StringConcat},
    {"StringNormalizer", convert_normalizer},
    {"StringSplit", convert_split, ops::StringSplit},
    {"TfIdfVectorizer", convert_tf_idf},
    {"ai.onnx.ml.ZipMap", convert_zip_map},
    {"com.microsoft.MurmurHash3", convert_hash, ops::MurmurHash3},
    {"com.microsoft.Tokenizer", convert_tokenizer},
};

}  // namespace

std::span<const Converter> text_converters() { return kConverters; }

}  // namespace lanewise::onnx
