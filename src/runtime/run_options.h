#pragma once

#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "base/tensor.h"

namespace lanewise {

struct Graph;
struct Node;

struct RunOptions {
  using Repeat = FunctionRef<bool(const Node&, const Graph&)>;

  /// Milliseconds, or 0 for no limit.
  double timeout = 0;
  /// Times each node, for `Session::profile`.
  bool profile = false;
  /// The names of the only outputs to compute and give, in that order. Empty for all. Read when the run starts.
  std::span<const std::string_view> outputs;
  /// When set, is shown each computed tensor that has a name in the model file. The data is only borrowed.
  const FunctionRef<void(std::string_view name, const Tensor&)>* observe = nullptr;
  /// For a language model that carries its cache: computes the logits of the last position alone.
  bool last_logits = false;
  /// Unless 0, names the state that the run starts from. If the last name was the same, the state returns there first.
  int64_t checkpoint = 0;
  /// When set, is asked after each task whether to run it again, which spoils the outputs. See runtime/rehearsal.h.
  const Repeat* repeat = nullptr;
};

}  // namespace lanewise
