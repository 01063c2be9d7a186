#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graph/model.h"

namespace lanewise {

/// The tensors that one run hands to the next: a model's own variables, and the outputs that the option `state`
/// feeds back.
class CarriedState {
 public:
  /// Moves the named pairs of an input and an output out of the model's ports, to the end of its graph's.
  CarriedState(Model& model, std::span<const std::pair<std::string, std::string>> pairs);

  /// Appends the state to a run's inputs, which are those of `ports`.
  void append_to(std::vector<Tensor>& inputs, std::span<const Port> ports) const;
  /// Removes the next state from the end of a run's outputs, and holds it until `advance` or `drop_next`.
  void take_next(std::vector<Tensor>& outputs);
  void advance();
  void drop_next();
  void reset();
  /// The current values, which may be replaced by equal ones.
  std::vector<Tensor*> tensors();
  bool empty() const { return entries_.empty(); }

 private:
  struct Entry {
    /// A model's own variable has a starting value; a pair has ports.
    Tensor initial;
    Port input;
    Port output;
    Tensor current;
    Tensor next;
  };
  std::vector<Entry> entries_;
};

}  // namespace lanewise
