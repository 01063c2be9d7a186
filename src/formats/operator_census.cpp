#include "formats/operator_census.h"

namespace lanewise {
namespace {

/// More than any real model lacks; a damaged one must not get a message of megabytes.
constexpr size_t kMaxListed = 200;

}  // namespace

void OperatorCensus::note(std::string_view name, bool built_in) {
  const bool supported = built_in || (options_.find_user_op && options_.find_user_op(name));
  if (options_.on_operator) options_.on_operator(name, supported);
  if (!supported) ++missing_node_counts_[std::string(name)];
}

void OperatorCensus::check() const {
  if (missing_node_counts_.empty()) return;
  std::string list;
  size_t listed = 0;
  for (const auto& [name, count] : missing_node_counts_) {
    if (listed++ == kMaxListed) {
      append_listed(list, "...");
      break;
    }
    append_listed(list, text(Quoted{name}, " (", count, count == 1 ? " node)" : " nodes)"));
  }
  const bool is_one = missing_node_counts_.size() == 1;
  fail(ErrorCode::kUnsupportedOperator, "the model uses ", missing_node_counts_.size(),
       is_one ? " operator" : " operators", " that Lanewise lacks: ", list, ". Supply ", is_one ? "it" : "them",
       " with registerOperator, or export the model without ", is_one ? "it." : "them.");
}

}  // namespace lanewise
