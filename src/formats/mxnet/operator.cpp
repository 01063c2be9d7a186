#include "formats/mxnet/operator.h"

#include <algorithm>

#include "formats/term.h"
#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise::mxnet {

using enum ElementType;

Term Operator::input(size_t index) const {
  if (index >= inputs.size()) fail(ErrorCode::kModelInvalid, "input ", index, " is missing");
  return inputs[index];
}

Term Operator::weight(size_t index, const Shape& expected) const {
  const Value& value = input(index).value();
  if (!value.constant && !input(index).producer()) fail_missing_weight(value.name);
  check_weight(value, expected);
  return input(index);
}

int64_t Operator::size(size_t index, int64_t axis) const {
  const std::optional<Shape>& shape = input(index).value().shape;
  return shape ? (*shape)[resolve_axis(axis, shape->rank())] : kUnknownDim;
}

Term add_array(TermBuilder& builder, const std::string& name, const ConstantPtr& array) {
  const Term stored = builder.constant(array);
  const Term value = is_float(array->type()) ? cast(stored, kFloat32) : stored;
  value.name_as(name);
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

Term at_least_list(TermBuilder& builder, Term x) {
  return x.rank() > 0 ? x : emit(ops::Expand, {x, builder.ints({1})});
}

Term real_list(TermBuilder& builder, const std::vector<double>& numbers) {
  return cast(builder.constant(Tensor::copy_of(kFloat64, {std::ssize(numbers)}, numbers.data())), kFloat32);
}

}  // namespace lanewise::mxnet
