#pragma once

#include "graph/graph.h"

namespace lanewise {

/// Turns each spelt-out softmax(q k^T * scale + mask) v of this graph into one Attention node, whose memory grows
/// with the number of tokens and not with its square. It takes in the transposes that split and join the heads, and
/// the copies that repeat shared key heads.
///
/// Where the scores are reshaped on the way, or the weights are outputs too, and the shapes are dynamic, an If checks
/// them and keeps the spelt-out form for any that do not fit. `finish_branch` is applied to its fused branch.
void fuse_attention(Graph& graph, void (*finish_branch)(Graph&) = nullptr);

}  // namespace lanewise
