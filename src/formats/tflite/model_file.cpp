#include "formats/tflite/model_file.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "formats/tflite/tensors.h"

namespace lanewise::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;
constexpr int kCustomCode = 32;
/// From this code on, options are in the second union.
constexpr int kFirstStableHloCode = 162;

/// In the order of their codes. One that has options is followed by their number in the union that holds them.
constexpr std::string_view kBuiltinNames =
    "ADD:11 AVERAGE_POOL_2D:5 CONCATENATION:10 CONV_2D:1 DEPTHWISE_CONV_2D:2 DEPTH_TO_SPACE:94 DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED:8 HASHTABLE_LOOKUP L2_NORMALIZATION:12 L2_POOL_2D:5 "
    "LOCAL_RESPONSE_NORMALIZATION:13 LOGISTIC LSH_PROJECTION:4 LSTM:14 MAX_POOL_2D:5 MUL:21 RELU RELU_N1_TO_1 RELU6 "
    "RESHAPE:17 RESIZE_BILINEAR:15 RNN:7 SOFTMAX:9 SPACE_TO_DEPTH:19 SVDF:6 TANH CONCAT_EMBEDDINGS:3 SKIP_GRAM:18 "
    "CALL:16 CUSTOM EMBEDDING_LOOKUP_SPARSE:20 PAD UNIDIRECTIONAL_SEQUENCE_RNN:31 GATHER:23 BATCH_TO_SPACE_ND "
    "SPACE_TO_BATCH_ND TRANSPOSE MEAN:27 SUB:28 DIV:29 SQUEEZE:30 UNIDIRECTIONAL_SEQUENCE_LSTM:71 STRIDED_SLICE:32 "
    "BIDIRECTIONAL_SEQUENCE_RNN:70 EXP TOPK_V2 SPLIT:35 LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM:69 CAST:37 "
    "PRELU MAXIMUM ARG_MAX:40 MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN "
    "TRANSPOSE_CONV:49 SPARSE_TO_DENSE:50 TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM:27 SQRT RSQRT SHAPE:55 POW "
    "ARG_MIN:57 FAKE_QUANT:58 REDUCE_PROD:27 REDUCE_MAX:27 PACK:59 LOGICAL_OR ONE_HOT:61 LOGICAL_AND LOGICAL_NOT "
    "UNPACK:64 REDUCE_MIN:27 FLOOR_DIV REDUCE_ANY:27 SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE "
    "RESIZE_NEAREST_NEIGHBOR:74 LEAKY_RELU:75 SQUARED_DIFFERENCE MIRROR_PAD:77 ABS SPLIT_V:79 UNIQUE:80 CEIL "
    "REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE:87 MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND "
    "HARD_SWISH IF:92 WHILE:93 NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL:101 PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM:102 CALL_ONCE:103 BROADCAST_TO RFFT2D CONV_3D:106 IMAG "
    "REAL COMPLEX_ABS HASHTABLE:107 HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL:27 "
    "CONV_3D_TRANSPOSE:106 VAR_HANDLE:111 READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL:114 "
    "BUCKETIZE:115 RANDOM_UNIFORM:114 MULTINOMIAL:114 GELU:116 DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD "
    "UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT "
    "STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE "
    "STABLEHLO_CLAMP STABLEHLO_CONCATENATE:1 STABLEHLO_BROADCAST_IN_DIM:2 STABLEHLO_CONVOLUTION:4 STABLEHLO_SLICE:3 "
    "STABLEHLO_CUSTOM_CALL:5 STABLEHLO_REDUCE:6 STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL "
    "STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER "
    "STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER:7 "
    "STABLEHLO_COMPARE:8 STABLEHLO_CONVERT STABLEHLO_DYNAMIC_SLICE:9 STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD:10 "
    "STABLEHLO_IOTA:11 STABLEHLO_DOT_GENERAL:12 STABLEHLO_REDUCE_WINDOW:13 STABLEHLO_SORT:14 STABLEHLO_WHILE:15 "
    "STABLEHLO_GATHER:16 STABLEHLO_TRANSPOSE:17 DILATE STABLEHLO_RNG_BIT_GENERATOR:19 REDUCE_WINDOW:20 "
    "STABLEHLO_COMPOSITE:21 STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE:23 ";

OperatorCode builtin_code(int code) {
  size_t start = 0;
  for (int i = 0; start < kBuiltinNames.size(); ++i) {
    const size_t end = kBuiltinNames.find(' ', start);
    if (i == code) {
      const std::string_view entry = kBuiltinNames.substr(start, end - start);
      const size_t colon = std::min(entry.find(':'), entry.size());
      OperatorCode found{.name = std::string(entry.substr(0, colon)),
                         .options_field = code < kFirstStableHloCode ? field::kOptions : field::kOptions2};
      if (colon < entry.size()) std::from_chars(&entry[colon + 1], entry.data() + entry.size(), found.options_type);
      return found;
    }
    start = end + 1;
  }
  return {text("BUILTIN_", code)};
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
  return codes_[index] = code == kCustomCode ? OperatorCode{table.string(kCustomName), true} : builtin_code(code);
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

Table OperatorCode::options_of(const Table& op) const {
  return options_type != 0 && op.scalar<uint8_t>(options_field - 1) == options_type ? op.table(options_field) : Table();
}

}  // namespace lanewise::tflite
