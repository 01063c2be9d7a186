#pragma once

#include <string_view>

#include "base/function_ref.h"
#include "base/tensor.h"

namespace lanewise {

struct RunOptions {
  /// Milliseconds, or 0 for no limit.
  double timeout = 0;
  /// Times each node, for `Session::profile`.
  bool profile = false;
  /// When set, is shown each computed tensor that has a name in the model file. The data is only borrowed.
  const FunctionRef<void(std::string_view name, const Tensor&)>* observe = nullptr;
};

}  // namespace lanewise
