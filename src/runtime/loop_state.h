#pragma once

#include <vector>

#include "graph/graph.h"

namespace lanewise {

/// A Loop node between two iterations of its body.
class LoopState {
 public:
  /// `inputs` are the node's; one that is left out has no type.
  LoopState(const Node& node, std::vector<Tensor> inputs);

  bool goes_on() const { return condition_ && iteration_ < max_trips_; }
  /// The body's inputs for the next iteration.
  std::vector<Tensor> begin_iteration();
  /// Takes the body's outputs.
  void end_iteration(std::vector<Tensor> results);
  /// The node's outputs.
  std::vector<Tensor> finish();

 private:
  Tensor stack(size_t index) const;

  const Graph* body_;
  size_t carried_count_;
  /// The carried values, then the captured ones.
  std::vector<Tensor> arguments_;
  std::vector<std::vector<Tensor>> scanned_;
  int64_t iteration_ = 0;
  int64_t max_trips_ = INT64_MAX;
  bool has_condition_;
  bool condition_ = true;
};

/// The one element of a condition or a count. `what` names it in the error for any other tensor.
int64_t single_integer(const Tensor& tensor, std::string_view what);

}  // namespace lanewise
