#include "formats/tflite/model_file.h"

#include <algorithm>

#include "base/error.h"
#include "formats/tflite/tensors.h"

namespace lanewise::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;
constexpr int kCustomCode = 32;

/// In the order of their codes.
constexpr std::string_view kBuiltinNames =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR "
    "FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC "
    "LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH "
    "SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE "
    "BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM "
    "ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE "
    "TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK "
    "LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL "
    "FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL "
    "REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND "
    "HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS "
    "HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE "
    "ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU "
    "DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE "
    "STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE "
    "STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE "
    "STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG "
    "STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT "
    "STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA STABLEHLO_DOT_GENERAL "
    "STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE "
    "STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE ";

std::string builtin_name(int code) {
  size_t start = 0;
  for (int i = 0; start < kBuiltinNames.size(); ++i) {
    const size_t end = kBuiltinNames.find(' ', start);
    if (i == code) return std::string(kBuiltinNames.substr(start, end - start));
    start = end + 1;
  }
  return text("BUILTIN_", code);
}

}  // namespace

ModelFile::ModelFile(const ByteSourcePtr& source)
    : flatbuffer_(source, {0, source->size()}), root_(flatbuffer_.root()) {
  const auto version = root_.scalar<uint32_t>(field::kVersion);
  if (version != kSchemaVersion) {
    fail(ErrorCode::kModelInvalid, "the file has version ", version, " of the TFLite schema, but only version ",
         kSchemaVersion, " is in use. Convert the model again.");
  }
}

const OperatorCode& ModelFile::code_of(const Table& op) const {
  enum : uint8_t { kByteCode, kCustomName, kWideCode = 3 };
  const auto index = op.scalar<uint32_t>(field::kOpcode);
  if (const auto known = codes_.find(index); known != codes_.end()) return known->second;
  const Table table = root_.tables(field::kOperatorCodes).at(index, "operator code");
  // Old files have only the byte, and new ones stop it at 127.
  const int code = std::max<int>(table.scalar<int8_t>(kByteCode), table.scalar<int32_t>(kWideCode));
  const bool is_custom = code == kCustomCode;
  return codes_[index] = {is_custom ? table.string(kCustomName) : builtin_name(code), is_custom};
}

ByteRange ModelFile::buffer(int64_t index) const {
  enum : uint8_t { kData, kOffset, kSize };
  // Number 0 stands for no buffer, whatever the first entry holds.
  if (index == 0) return {};
  const Table table = root_.tables(field::kBuffers).at(index, "buffer");
  const ByteRange outside{table.scalar<int64_t>(kOffset), table.scalar<int64_t>(kSize)};
  // Converters leave an offset of 1 in a buffer that has no bytes.
  if (outside.offset == 0 || outside.offset == 1) return table.range(kData);
  source()->check_range(outside.offset, outside.size);
  return outside;
}

const TensorInfo& ModelFile::tensor(int64_t subgraph_index, int64_t index) const {
  const std::pair key{subgraph_index, index};
  if (const auto known = tensors_.find(key); known != tensors_.end()) return known->second;
  return tensors_[key] = read_tensor(*this, subgraph(subgraph_index).tables(field::kTensors), index);
}

Table options_of(const Table& op) { return op.table(op.has(field::kOptions2) ? field::kOptions2 : field::kOptions); }

}  // namespace lanewise::tflite
