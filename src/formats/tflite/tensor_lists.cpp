// TensorFlow's operators on lists of tensors, which the converter leaves in the loops of Keras's recurrent layers.
// A list is a sequence. An item that was never set holds zeros, and is empty if the list's dims are partly unknown.

#include "formats/onnx/wire.h"
#include "formats/tflite/flexbuffer.h"
#include "formats/tflite/mappings.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

/// The options are the operator's name and its NodeDef, a Protocol Buffers message. This gives an attribute of that
/// which is a number, a flag or a type; 0 when it is absent.
int64_t node_attribute(const Operator& op, std::string_view name) {
  enum Field : uint8_t { kAttribute = 5, kKey = 1, kValue };
  const Json options = parse_flexbuffer(op.custom_options());
  const auto* parts = options.get_if<Json::Array>();
  const auto* definition = parts && parts->size() == 2 ? (*parts)[1].get_if<std::string>() : nullptr;
  if (!definition) fail(ErrorCode::kModelInvalid, "its options are not a TensorFlow node");
  onnx::WireFile file(memory_source({definition->begin(), definition->end()}));
  for (onnx::Message node(file, {0, std::ssize(*definition)}); const uint32_t field = node.next();) {
    if (field != kAttribute) continue;
    bool is_wanted = false;
    for (onnx::Message entry = node.message(); const uint32_t part = entry.next();) {
      if (part == kKey) is_wanted = entry.text() == name;
      if (part != kValue || !is_wanted) continue;
      onnx::Message value = entry.message();
      return value.next() != 0 ? value.integer() : 0;
    }
  }
  return 0;
}

ElementType item_type(const Operator& op) {
  // By TensorFlow's numbers.
  constexpr ElementType kTypes[] = {kNone, kFloat32, kFloat64, kInt32, kUint8, kInt16,
                                    kInt8, kNone,    kNone,    kInt64, kBool};
  const int64_t code = node_attribute(op, "element_dtype");
  if (code < 0 || code >= std::ssize(kTypes) || kTypes[code] == kNone) {
    fail(ErrorCode::kUnsupported, "its items have TensorFlow's type ", code, ", which Lanewise lacks in lists");
  }
  return kTypes[code];
}

Term list_of(const Term& stack) { return emit(ops::SplitToSequence, {stack}, {{attr::keepdims, false}}); }

/// Dims as TensorFlow gives them, with 0 for one that is unknown.
Term known_dims(const Term& dims) { return with_number(ops::Max, as_list(dims), 0); }

Term blanks(const Operator& op, const Sizes& count, const Term& dims) {
  return expand(op.builder.scalar(item_type(op), 0), {count, known_dims(dims)});
}

void map_reserve(const Operator& op, OpRef) { op.set_output(list_of(blanks(op, as_list(op.input(1)), op.input(0)))); }
void map_empty(const Operator& op, OpRef) { op.set_output(list_of(blanks(op, 0, op.input(0)))); }
void map_from_tensor(const Operator& op, OpRef) { op.set_output(list_of(op.input(0))); }
void map_length(const Operator& op, OpRef) { op.set_output(emit(ops::SequenceLength, {op.input(0)})); }
void map_get(const Operator& op, OpRef) { op.set_output(emit(ops::SequenceAt, {op.input(0), op.input(1)})); }
void map_push(const Operator& op, OpRef) { op.set_output(emit(ops::SequenceInsert, {op.input(0), op.input(1)})); }

void map_set(const Operator& op, OpRef) {
  const bool may_grow = node_attribute(op, "resize_if_index_out_of_bounds") != 0;
  op.set_output(emit(ops::SequenceSet, {op.input(0), op.input(2), op.input(1)}, {{attr::may_grow, may_grow}}));
}

void map_stack(const Operator& op, OpRef) {
  op.set_output(emit(ops::ConcatFromSequence, {op.input(0), blanks(op, 0, op.input(1))}, {{attr::new_axis, true}}));
}

constexpr Mapping kMappings[] = {
    {"FlexEmptyTensorList", map_empty, {}, true},   {"FlexTensorListFromTensor", map_from_tensor, {}, true},
    {"FlexTensorListGetItem", map_get, {}, true},   {"FlexTensorListLength", map_length, {}, true},
    {"FlexTensorListPushBack", map_push, {}, true}, {"FlexTensorListReserve", map_reserve, {}, true},
    {"FlexTensorListSetItem", map_set, {}, true},   {"FlexTensorListStack", map_stack, {}, true},
};

}  // namespace

std::span<const Mapping> tensor_list_mappings() { return kMappings; }

}  // namespace lanewise::tflite
