#include "profiles/full.h"

namespace lanewise {

std::span<const Part> profile_parts() { return kFullParts; }

}  // namespace lanewise
