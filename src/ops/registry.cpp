#include "ops/registry.h"

#include <unordered_map>

namespace lanewise {

const OpDef& definition_of(OpRef op) {
  static const auto definitions = [] {
    std::unordered_map<const Op*, const OpDef*> map;
    for (const OpFamily family : linked_op_families()) {
      for (const OpDef& definition : family()) map.emplace(definition.type.operator->(), &definition);
    }
    return map;
  }();
  const auto found = definitions.find(op.operator->());
  if (found == definitions.end()) fail_not_linked(text("the operator ", op->name));
  return *found->second;
}

void fail_not_linked(std::string_view part) {
  fail(ErrorCode::kUnsupportedOperator, "the model needs ", part, ", which this wasm module was linked without.");
}

}  // namespace lanewise
