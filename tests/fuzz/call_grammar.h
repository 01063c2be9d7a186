#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace lanewise::fuzz {

/// What a packed function expects in one place. Now and then it gets any other kind instead.
enum class Kind : uint8_t {
  // One for each type code.
  kNull,
  kBool,
  kInt,
  kFloat,
  kString,
  kBytes,
  kHandle,
  kDataType,
  kTensor,
  kArray,
  kMap,
  kFunction,
  kSession,
  kEarlierResult,
  // Those that get past the first checks.
  kFunctionName,
  kModel,
  kWeightsFile,
  kLoadOptions,
  kBackends,
  kBackendOptions,
  kState,
  kDims,
  kPolicy,
  kMemoryLimit,
  kOpenExternal,
  kFindOperator,
  kOperator,
  kShapeRule,
  kCompute,
  kTypes,
  kInputs,
  kVector,
  kRunOptions,
  kMilliseconds,
  kPixels,
  kPicture,
  kPictureAxis,
  kColourWeights,
  kCount,
};

struct Signature {
  std::string_view name;
  std::vector<Kind> parameters;
};

/// The registry's functions.
const std::vector<Signature>& signatures();

struct Member {
  std::string_view key;
  Kind kind;
  /// Whether it is left out unless the input asks for it.
  bool is_optional = false;
};

/// The entries of a kind that is a map with known keys; none for any other.
std::vector<Member> members_of(Kind kind);

/// Strings that mean something to one function or another.
const std::vector<std::string_view>& words();

}  // namespace lanewise::fuzz
