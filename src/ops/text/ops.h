#pragma once

#include "ops/standard/ops.h"

// The operators on strings and keys, and their attributes. docs/graph-operators.md defines them.

namespace lanewise {

/// What the patterns of `Tokenize` stand for.
enum class Tokenizing : uint8_t { kCharacters, kBetweenMatches, kMatches };

namespace attr {

inline constexpr Key<bool> upper_case{"upper_case", false};
inline constexpr Key<std::string_view> delimiter{"delimiter"};
inline constexpr Key<int64_t> maxsplit{"maxsplit", INT64_MAX};
inline constexpr Key<std::string_view> pattern{"pattern"};
inline constexpr Key<Tokenizing> tokenizing{"tokenizing", Tokenizing::kMatches};
inline constexpr Key<bool> mark{"mark", false};
inline constexpr Key<int64_t> mincharnum{"mincharnum", 1};
inline constexpr Key<std::string_view> pad_value{"pad_value"};
inline constexpr Key<int64_t> hash_seed{"seed", 0};
inline constexpr Key<bool> positive{"positive", true};
inline constexpr Key<bool> must_find{"must_find", false};
inline constexpr Key<int64_t> gram_columns{"gram_columns"};
inline constexpr Key<int64_t> max_skip_count{"max_skip_count", 0};

}  // namespace attr

namespace ops {

inline constexpr Op CastText{"CastText", kElementwise, keys<attr::to>};
inline constexpr Op ChangeCase{"ChangeCase", kElementwise, keys<attr::upper_case>};
inline constexpr Op MurmurHash3{"MurmurHash3", 0, keys<attr::hash_seed, attr::positive>};
inline constexpr Op StringConcat{"StringConcat", kElementwise};
inline constexpr Op RegexFullMatch{"RegexFullMatch", kElementwise, keys<attr::pattern>};
inline constexpr Op StringSplit{"StringSplit", kAllocates, keys<attr::delimiter, attr::maxsplit>};
inline constexpr Op Tokenize{"Tokenize", kAllocates,
                             keys<attr::tokenizing, attr::mark, attr::mincharnum, attr::pad_value>};

inline constexpr Op FindKeys{"FindKeys", 0, keys<attr::must_find>};
inline constexpr Op CountGrams{"CountGrams", 0, keys<attr::gram_columns, attr::max_skip_count>};
/// It is never folded, because a constant cannot be a sequence.
inline constexpr Op ZipMap{"ZipMap", kAllocates};

}  // namespace ops

}  // namespace lanewise
