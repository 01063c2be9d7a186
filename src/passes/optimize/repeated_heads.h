#pragma once

#include "passes/rewriter.h"

namespace lanewise {

/// Keys or values in which each head of `source`, a [batch, heads, tokens, size] tensor, stands several times in a row.
struct RepeatedHeads {
  ValueId source = kNoValue;
  int64_t repeats = 1;
};

/// Recognises Reshape(Expand(Unsqueeze(source))), following the shape arithmetic to be sure that it does nothing but
/// repeat heads. For any other value it gives `value` itself, repeated once.
RepeatedHeads find_repeated_heads(Rewriter& graph, ValueId value);

}  // namespace lanewise
