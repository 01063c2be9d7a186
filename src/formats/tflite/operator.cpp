#include "formats/tflite/operator.h"

#include <limits>

#include "base/interrupt.h"
#include "base/limits.h"
#include "formats/term.h"
#include "formats/tflite/quantized.h"
#include "formats/tflite/subgraph.h"
#include "ops/standard/ops.h"

namespace lanewise::tflite {
namespace {

int64_t required(const std::vector<int64_t>& tensors, size_t index, const char* what) {
  if (index >= tensors.size() || tensors[index] < 0) fail(ErrorCode::kModelInvalid, what, " ", index, " is missing");
  return tensors[index];
}

}  // namespace

Bounds bounds_of(Activation activation) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  switch (activation) {
    case Activation::kRelu:
      return {0, kInfinity};
    case Activation::kReluN1To1:
      return {-1, 1};
    case Activation::kRelu6:
      return {0, 6};
    default:
      return {-kInfinity, kInfinity};
  }
}

Term activate(Term value, Activation activation) {
  if (activation == Activation::kNone) return value;
  if (activation == Activation::kTanh) return emit(ops::Tanh, {value});
  const Bounds bounds = bounds_of(activation);
  return emit(ops::Clip, {value}, {{attr::min, bounds.min}, {attr::max, bounds.max}});
}

Operator::Operator(Subgraph& owner, const Table& table, std::string_view type_name)
    : subgraph(owner),
      builder(owner.builder),
      type(type_name),
      options(owner.context.file.code_of(table).options_of(table)),
      table_(table),
      inputs_(table.ints(field::kInputs)),
      outputs_(table.ints(field::kOutputs)),
      intermediates_(table.ints(field::kIntermediates)) {}

int64_t Operator::input_tensor(size_t index) const { return required(inputs_, index, "input"); }

int64_t Operator::output_tensor(size_t index) const { return required(outputs_, index, "output"); }

const TensorInfo& Operator::input_info(size_t index) const { return subgraph.info(input_tensor(index)); }

const TensorInfo& Operator::output_info(size_t index) const { return subgraph.info(output_tensor(index)); }

const TensorInfo& Operator::intermediate_info(size_t index) const {
  return subgraph.info(required(intermediates_, index, "intermediate"));
}

Term Operator::input(size_t index) const { return subgraph.value(input_tensor(index)); }

Term Operator::real(size_t index) const {
  const TensorInfo& info = input_info(index);
  if (info.quantization) return dequantize(builder, input(index), info);
  return info.type == ElementType::kFloat16 ? cast(input(index), ElementType::kFloat32) : input(index);
}

int Operator::rank(size_t index) const {
  const int certain = input(index).rank();
  if (certain >= 0) return certain;
  if (!input_info(index).has_rank) {
    fail(ErrorCode::kUnsupported, "the rank of input ", index,
         " is unknown. Convert the model with inputs of a known rank.");
  }
  return input_info(index).shape.rank();
}

int64_t Operator::fixed_size(size_t index, int axis) const {
  if (const std::optional<Shape>& shape = input(index).value().shape) {
    const int64_t size = (*shape)[resolve_axis(axis, shape->rank())];
    if (size != kUnknownDim) return size;
  }
  const Shape& declared = input_info(index).signature;
  return declared.rank() == 0 ? kUnknownDim : declared[resolve_axis(axis, declared.rank())];
}

std::vector<int64_t> Operator::constant_ints(size_t index) const {
  const ConstantPtr& constant = input(index).value().constant;
  if (!constant) fail(ErrorCode::kUnsupported, "input ", index, " is computed in the run, but must be a constant");
  if (constant->bytes() > limits::kMaxListBytes)
    fail(ErrorCode::kLimitExceeded, "input ", index, " is too long for a list");
  count_steps(constant->bytes());
  return constant->load().to_ints();
}

int64_t Operator::constant_int(size_t index) const {
  const std::vector<int64_t> values = constant_ints(index);
  if (values.size() != 1) {
    fail(ErrorCode::kModelInvalid, "input ", index, " has ", values.size(), " elements, but must have one");
  }
  return values[0];
}

void Operator::set_output(Term value, size_t index) const {
  const TensorInfo& info = output_info(index);
  const ElementType type_now = value.type();
  if (type_now == ElementType::kFloat32 && info.quantization) {
    value = quantize(builder, value, info);
  } else if ((type_now == ElementType::kFloat32 && info.type == ElementType::kFloat16) ||
             (type_now == ElementType::kInt64 && is_integer(info.type))) {
    value = cast(value, info.type);
  }
  subgraph.define(output_tensor(index), value);
}

void Operator::update_variable(size_t input_index, Term value) const {
  const TensorInfo& info = input_info(input_index);
  if (!info.is_variable) return;
  if (value.type() == ElementType::kFloat32 && info.quantization) value = quantize(builder, value, info);
  subgraph.assign_variable(subgraph.variable_of(input_tensor(input_index)), value);
}

Activation Operator::activation(int field) const {
  const auto code = options.scalar<uint8_t>(field);
  if (code > static_cast<uint8_t>(Activation::kTanh)) {
    fail(ErrorCode::kUnsupported, "its fused activation has the code ", code, ", which Lanewise lacks");
  }
  return static_cast<Activation>(code);
}

std::vector<uint8_t> Operator::custom_options() const {
  const ByteRange outside{table_.scalar<int64_t>(field::kLargeOptionsOffset),
                          table_.scalar<int64_t>(field::kLargeOptionsSize)};
  if (outside.offset == 0 || outside.offset == 1) return table_.vector<uint8_t>(field::kCustomOptions);
  const ByteSource& source = *subgraph.context.file.source();
  source.check_range(outside.offset, outside.size);
  if (outside.size > limits::kMaxListBytes)
    fail(ErrorCode::kLimitExceeded, "its options have ", outside.size, " bytes");
  count_steps(outside.size);
  std::vector<uint8_t> bytes(static_cast<size_t>(outside.size));
  source.read(outside.offset, outside.size, bytes.data());
  return bytes;
}

}  // namespace lanewise::tflite
