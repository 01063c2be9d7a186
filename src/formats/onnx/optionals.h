#pragma once

#include "formats/term.h"

namespace lanewise::onnx {

/// `term` as an optional that holds it, or else as what it holds, which fails in the run if that is nothing. ONNX lets
/// one stand for the other at the ends of a subgraph. Adds no node when there is nothing to do.
Term with_optionality(const Term& term, bool is_optional);

}  // namespace lanewise::onnx
