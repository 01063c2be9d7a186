#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/shape.h"

namespace lanewise {

/// One node's share of a run. A node in a loop is summed over the iterations.
struct NodeProfile {
  /// The name and operator in the model file. A fused node goes by those of its main part.
  std::string name;
  std::string op;
  std::string_view backend;
  std::string_view kernel;
  /// Of the first output, in the kernel's layout.
  Shape dims;
  /// Milliseconds from the start of the run, and in all.
  double start = 0;
  double time = 0;
  /// Multiplications and additions, as a plain implementation would do them.
  double operations = 0;
  /// Operations per second that the backend can reach on this machine with the session's threads; 0 if unknown.
  double ceiling = 0;
  bool is_integer = false;
};

}  // namespace lanewise
