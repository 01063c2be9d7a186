#pragma once

#include "graph/model.h"

namespace lanewise {

/// The rows of the tables in which a language model looks up its tokens and their positions; 0 where it has none.
struct TokenLimits {
  int64_t vocabulary = 0;
  int64_t positions = 0;
};

/// A graph cannot be left to refuse what lies past them: Gather wraps a negative token, and Slice clamps a position.
TokenLimits find_token_limits(const Model& model);

}  // namespace lanewise
