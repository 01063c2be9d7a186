#pragma once

#include "passes/rewriter.h"

namespace lanewise {

/// A rule that gives a convolution, float or integer, or a MaxPool the padding of a Pad before it.
bool fold_padding(Rewriter& rewriter, const Node& node);

}  // namespace lanewise
