#include "backends/simd/lowering/chain.h"

#include <algorithm>

namespace lanewise {

bool Chain::reads(uint32_t operand, size_t first_link) const {
  const auto rest = std::span(links).subspan(first_link);
  return std::any_of(rest.begin(), rest.end(),
                     [&](const Link& link) { return link.a == operand || link.b == operand || link.c == operand; });
}

void Chain::drop_first_link() {
  links.erase(links.begin());
  for (Link& link : links) {
    for (uint32_t* operand : {&link.a, &link.b, &link.c}) {
      if (*operand >= leaf_count) *operand = *operand == leaf_count ? 0 : *operand - 1;
    }
  }
}

}  // namespace lanewise
