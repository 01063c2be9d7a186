#pragma once

#include "graph/model.h"
#include "runtime/program.h"

namespace lanewise {

/// The outputs that a session's current run is asked for.
class OutputChoice {
 public:
  /// Has `program` compute only the outputs with these names, or all if there are none, and its states.
  void apply(std::span<const std::string_view> names, std::span<const Port> ports, Program& program);

  /// These take all of the program's outputs, and `pick` leaves the chosen ones in the order of their names.
  void check(std::span<const Port> ports, std::span<const Tensor> outputs) const;
  void pick(std::vector<Tensor>& outputs) const;

 private:
  /// Empty for all.
  std::vector<size_t> positions_;
  bool is_applied_ = false;
};

}  // namespace lanewise
