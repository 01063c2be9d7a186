// A hash table is filled once, from constants, so its keys and values are kept as two variables that never change.
// Its handle is a constant that holds the table's number.

#include "formats/tflite/mappings.h"
#include "formats/tflite/subgraph.h"
#include "ops/text/lookup.h"
#include "ops/text/ops.h"

namespace lanewise::tflite {
namespace {

using enum ElementType;

int64_t variable_of(const Operator& op, const char* part) {
  return op.subgraph.context.variable_number(text("the ", part, " of table ", op.constant_int(0)));
}

ConstantPtr constant_input(const Operator& op, size_t index) {
  const Value& value = op.input(index).value();
  if (!value.constant)
    fail(ErrorCode::kUnsupported, "a table must be filled from constants, and ", Quoted{value.name}, " is none");
  return value.constant;
}

ConstantPtr part_of_table(const Operator& op, const char* part) {
  const auto& filled = op.subgraph.context.initial_values;
  const auto found = filled.find(variable_of(op, part));
  if (found == filled.end()) fail(ErrorCode::kModelInvalid, "its table is never filled");
  return found->second;
}

/// Where each element of `wanted` is among `keys`, or else their count.
Term positions_in(const Term& wanted, const Constant& keys) {
  if (wanted.type() != keys.type()) {
    fail(ErrorCode::kModelInvalid, "it looks for ", wanted.type(), " elements among ", keys.type(), " keys");
  }
  return emit(ops::FindKeys, {wanted, wanted.constant(make_lookup_table(keys.load()))});
}

void map_table(const Operator& op, OpRef) { op.set_output(op.builder.scalar(kInt64, op.options.scalar<int32_t>(0))); }

/// As in TFLite, only the first filling counts.
void map_import(const Operator& op, OpRef) {
  const ConstantPtr keys = constant_input(op, 1);
  const ConstantPtr values = constant_input(op, 2);
  if (keys->shape() != values->shape()) {
    fail(ErrorCode::kModelInvalid, "its keys have dims ", keys->shape(), ", but its values ", values->shape());
  }
  op.subgraph.context.initial_values.emplace(variable_of(op, "keys"), keys);
  op.subgraph.context.initial_values.emplace(variable_of(op, "values"), values);
}

void map_find(const Operator& op, OpRef) {
  const Term values = op.builder.constant(part_of_table(op, "values"));
  const Term answers = concat({reshape_to(values, {-1}), reshape_to(op.input(2), {-1})}, 0);
  op.set_output(emit(ops::Gather, {answers, positions_in(op.input(1), *part_of_table(op, "keys"))}));
}

void map_size(const Operator& op, OpRef) {
  std::vector<int64_t> keys = lookup_keys(part_of_table(op, "keys")->load());
  op.set_output(op.builder.ints({std::ssize(std::set(keys.begin(), keys.end()))}));
}

/// The older form, whose table is two of its inputs. A key that is missing gives a row of zeros.
void map_lookup(const Operator& op, OpRef) {
  const ConstantPtr keys = constant_input(op, 1);
  const ConstantPtr values = constant_input(op, 2);
  Shape row = values->shape();
  if (row.rank() == 0 || keys->shape() != Shape{row[0]}) {
    fail(ErrorCode::kModelInvalid, "its keys have dims ", keys->shape(), ", but its values ", row);
  }
  const int64_t count = std::exchange(row[0], 1);
  const Term positions = positions_in(op.input(0), *keys);
  const Term answers = concat({op.input(2), op.builder.constant(Tensor::zeros(values->type(), row))}, 0);
  op.set_output(emit(ops::Gather, {answers, positions}));
  op.set_output(cast(emit(ops::Less, {positions, positions.integer(count)}), kUint8), 1);
}

constexpr Mapping kMappings[] = {
    {"HASHTABLE", map_table},         {"HASHTABLE_FIND", map_find}, {"HASHTABLE_IMPORT", map_import},
    {"HASHTABLE_LOOKUP", map_lookup}, {"HASHTABLE_SIZE", map_size},
};

}  // namespace

std::span<const Mapping> hash_table_mappings() { return kMappings; }

}  // namespace lanewise::tflite
