#include "formats/mxnet/operator.h"

#include <algorithm>

#include "formats/idioms.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {

using namespace idioms;
using enum ElementType;

ValueId Operator::input(size_t index) const {
  if (index >= inputs.size()) fail(ErrorCode::kModelInvalid, "input ", index, " is missing");
  return inputs[index];
}

ValueId Operator::weight(size_t index, const Shape& expected) const {
  const Value& value = builder[input(index)];
  if (!value.constant && !builder.producer(input(index))) fail_missing_weight(value.name);
  check_weight(value, expected);
  return input(index);
}

int64_t Operator::size(size_t index, int64_t axis) const {
  const std::optional<Shape>& shape = builder[input(index)].shape;
  return shape ? (*shape)[resolve_axis(axis, shape->rank())] : kUnknownDim;
}

ValueId add_array(Builder& builder, const std::string& name, const ConstantPtr& array) {
  const ValueId stored = builder.constant(array);
  const ValueId value = is_float(array->type()) ? cast(builder, stored, kFloat32) : stored;
  builder.graph().values[value].name = name;
  return value;
}

void fail_missing_weight(std::string_view name) {
  fail(ErrorCode::kModelInvalid, "the params file lacks the weight ", Quoted{name},
       ". Give the file that export or save_checkpoint wrote with this symbol; Gluon's save_parameters uses other "
       "names.");
}

void check_weight(const Value& weight, const Shape& expected) {
  if (!weight.shape || std::ranges::equal(*weight.shape, expected, dims_agree)) return;
  fail(ErrorCode::kModelInvalid, "the weight ", Quoted{weight.name}, " has dims ", *weight.shape,
       " in the params file, but the symbol needs ", expected, ". The two files are of different networks.");
}

ValueId along_axis(Builder& builder, ValueId list, ValueId x, int64_t axis) {
  if (builder[x].rank() >= 0) axis = resolve_axis(axis, builder[x].rank());
  const ValueId trailing =
      builder.add(ops::Sub, {axis < 0 ? builder.ints({0}) : rank_of(builder, x), builder.ints({axis + 1})});
  return reshape(builder, list, {builder.ints({-1}), builder.add(ops::Expand, {builder.scalar(kInt64, 1), trailing})});
}

ValueId axes_from(Builder& builder, ValueId x, int64_t first) {
  return slice(builder, count_up(builder, rank_of(builder, x)), 0, first, INT64_MAX);
}

ValueId at_least_list(Builder& builder, ValueId x) {
  return builder[x].rank() > 0 ? x : builder.add(ops::Expand, {x, builder.ints({1})});
}

ValueId real_list(Builder& builder, const std::vector<double>& numbers) {
  return cast(builder, builder.constant(Tensor::copy_of(kFloat64, {std::ssize(numbers)}, numbers.data())), kFloat32);
}

}  // namespace lanewise::mxnet
