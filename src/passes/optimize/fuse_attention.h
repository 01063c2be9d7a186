#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Turns each spelt-out softmax(q k^T * scale + mask) v of this graph into one Attention node, whose memory grows
/// with the number of tokens and not with its square. It takes in the transposes that split and join the heads, and
/// the copies that repeat shared key heads. A query whose keys are all hidden then gives zeros instead of NaN.
void fuse_attention(Graph& graph);

}  // namespace lanewise
