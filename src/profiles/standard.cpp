#include "profiles/standard.h"

namespace lanewise {

std::span<const Part> profile_parts() { return kStandardParts; }

}  // namespace lanewise
