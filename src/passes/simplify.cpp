#include "passes/simplify.h"

namespace lanewise {

void simplify(Graph& graph) {
  remove_unused(graph);
}

}  // namespace lanewise
