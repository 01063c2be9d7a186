#pragma once

#include "formats/onnx/proto.h"

namespace lanewise::onnx {

/// Moves each node after those whose outputs it reads. The format demands that order, but graph editors often break
/// it and other runtimes forgive them. A graph that is in order stays as it is; a cycle is left to the importer.
void sort_nodes(GraphProto& graph);

}  // namespace lanewise::onnx
