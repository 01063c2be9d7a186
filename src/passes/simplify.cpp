#include "passes/simplify.h"

#include "passes/fuse_quantized.h"

namespace lanewise {

void simplify(Graph& graph) {
  remove_unused(graph);
  fuse_quantized(graph);
}

}  // namespace lanewise
