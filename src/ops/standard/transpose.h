#pragma once

#include "graph/attributes.h"

namespace lanewise {

/// A Transpose's checked `perm`: axis i of the output is axis result[i] of the input. With none, the axes are reversed.
Shape resolve_permutation(const Attributes& attributes, int rank);

}  // namespace lanewise
