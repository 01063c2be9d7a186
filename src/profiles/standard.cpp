#include "profiles/standard.h"

#include <algorithm>
#include <array>

#include "backends/simd/lowering/ask_for_rare_kernels.h"

namespace lanewise {

std::span<const Part> profile_parts() {
  static constexpr auto kParts = [] {
    std::array<Part, std::size(kStandardParts) + 1> parts{};
    // It goes last, so that it sees the nodes that the kernels will.
    *std::ranges::copy(kStandardParts, parts.begin()).out =
        Lowering{"ask_for_rare_kernels", without_settings<ask_for_rare_kernels>};
    return parts;
  }();
  return kParts;
}

}  // namespace lanewise
