#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ffi/packed_func.h"
#include "ops/op.h"

namespace lanewise::api {

/// An operator whose shape rule and kernel are packed functions. Both get the node's options as JSON text.
struct UserOperator : OpDef {
  /// (inputs: array of {type, dims} or null, options) -> one array of dims for each output.
  ffi::PackedFunc shape_rule;
  /// (inputs: array of tensors or null, options, outputs: array of {type, dims}) -> array of tensors.
  ffi::PackedFunc compute;
  /// An output past the last has the type of the first input.
  std::vector<ElementType> output_types;
};

/// The users' operators of one model. Its nodes point into this, which must outlive them.
class UserOperators {
 public:
  /// `lookup` is null, or a function from a name to null or {shapeRule, compute, outputTypes}.
  explicit UserOperators(const ffi::PodValue& lookup);

  const OpDef* find(std::string_view name);

 private:
  ffi::PackedFunc lookup_;
  std::map<std::string, UserOperator, std::less<>> found_;
};

}  // namespace lanewise::api
