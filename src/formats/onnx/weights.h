#pragma once

#include <map>
#include <string>

#include "formats/import.h"
#include "formats/onnx/data_type.h"
#include "formats/onnx/proto.h"

namespace lanewise::onnx {

/// Turns the tensors of a file into constants that are read only when they are needed.
class Weights {
 public:
  Weights(ByteSourcePtr source, const ImportOptions& options) : source_(std::move(source)), options_(options) {}

  /// The constant has the type in which the graph computes (`DataType::element`).
  ConstantPtr constant(const TensorProto& tensor);

 private:
  ConstantPtr stored(const TensorProto& tensor, ElementType type, const Shape& shape);
  ConstantPtr external(const TensorProto& tensor, ElementType type, const Shape& shape);
  ConstantPtr sparse(const TensorProto& tensor, const Shape& shape);

  ByteSourcePtr source_;
  const ImportOptions& options_;
  std::map<std::string, ByteSourcePtr> external_files_;
};

}  // namespace lanewise::onnx
