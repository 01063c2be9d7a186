#pragma once

#include "formats/import.h"
#include "formats/onnx/frame.h"
#include "formats/onnx/proto.h"

namespace lanewise::onnx {

Port input_port(const ValueInfoProto& info, const ImportOptions& options);
/// Its type may be left undeclared, for `finish_output` to fill in.
Port output_port(const ValueInfoProto& info, const ImportOptions& options);

/// The value for an input, in the type in which the graph computes.
Term add_input(Frame& frame, const Port& port, DataType declared);
/// The value for an output, in the type in which users get it. It must be what the port declares.
Term finish_output(const Term& term, Port& port);

}  // namespace lanewise::onnx
