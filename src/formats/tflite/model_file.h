#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/tflite/flatbuffer.h"
#include "formats/tflite/tensor_info.h"

namespace lanewise::tflite {

/// Field numbers of the schema's tables, where more than one file reads them.
namespace field {
enum Model : uint8_t { kVersion, kOperatorCodes, kSubgraphs, kBuffers = 4, kMetadata = 6, kSignatures };
enum Subgraph : uint8_t { kTensors, kSubgraphInputs, kSubgraphOutputs, kOperators };
enum Operator : uint8_t {
  kOpcode,
  kInputs,
  kOutputs,
  kOptions = 4,
  kCustomOptions,
  kIntermediates = 8,
  kLargeOptionsOffset,
  kLargeOptionsSize,
  kOptions2 = 12,
};
}  // namespace field

struct OperatorCode {
  /// As the schema spells it ("CONV_2D"), or a custom operator's name.
  std::string name;
  bool is_custom = false;
  field::Operator options_field = field::kOptions;
  int options_type = 0;

  /// The builtin options of an operator with this code. As in TFLite, those of another kind count as absent.
  Table options_of(const Table& op) const;
};

/// The tables of a .tflite file.
class ModelFile {
 public:
  explicit ModelFile(const ByteSourcePtr& source);
  ModelFile(const ModelFile&) = delete;
  ModelFile& operator=(const ModelFile&) = delete;

  const ByteSourcePtr& source() const { return flatbuffer_.source(); }
  const Table& root() const { return root_; }
  Table subgraph(int64_t index) const { return root_.tables(field::kSubgraphs).at(index, "subgraph"); }
  const OperatorCode& code_of(const Table& op) const;
  /// Where a buffer's bytes are: within the FlatBuffer, or after it.
  ByteRange buffer(int64_t index) const;
  /// Read on first use, so that a type which Lanewise lacks matters only where the model uses it.
  const TensorInfo& tensor(int64_t subgraph_index, int64_t index) const;

 private:
  FlatBuffer flatbuffer_;
  Table root_;
  mutable std::map<int64_t, OperatorCode> codes_;
  mutable std::map<std::pair<int64_t, int64_t>, TensorInfo> tensors_;
};

}  // namespace lanewise::tflite
