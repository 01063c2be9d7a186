#include "graph/operator.h"

#include <algorithm>

namespace lanewise {

bool Op::takes(const AttributeKey& key) const {
  return std::ranges::find(keys, &key) != keys.end() || (float_form && float_form->takes(key));
}

}  // namespace lanewise
