#pragma once

#include <map>
#include <string>
#include <string_view>

#include "formats/import.h"

namespace lanewise {

/// An importer's first walk over a model's nodes, so that one error lists every operator that is missing.
class OperatorCensus {
 public:
  explicit OperatorCensus(const ImportOptions& options) : options_(options) {}

  /// Counts one node and tells `on_operator`. An operator that is not `built_in` may still be a user's.
  void note(std::string_view name, bool built_in);
  /// An UNSUPPORTED_OPERATOR error if any node was neither.
  void check() const;

 private:
  const ImportOptions& options_;
  std::map<std::string, int64_t> missing_node_counts_;
};

}  // namespace lanewise
