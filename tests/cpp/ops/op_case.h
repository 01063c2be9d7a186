#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "ops/op.h"

namespace lanewise::op_test {

using Numbers = std::vector<double>;
using Inputs = std::vector<Tensor>;

Tensor typed(ElementType type, const Shape& shape, const Numbers& values);
Tensor f32(const Shape& shape, const Numbers& values);
Tensor f32(const Numbers& values);
Tensor i64(const Shape& shape, const std::vector<int64_t>& values);
Tensor i64(const std::vector<int64_t>& values);
/// float32 0, 1, 2, ...
Tensor counting(const Shape& shape);
/// float32 numbers in [-1, 1] that depend only on the seed.
Tensor noise(const Shape& shape, int seed);

/// Every operator that the full module has.
std::vector<const OpDef*> all_definitions();

/// Runs the reference operator; a default tensor is an input that is left out. It also checks that what the sketch
/// says holds for the result, however little is known of the inputs at load.
std::vector<Tensor> run_all(OpRef op, const Inputs& inputs, size_t outputs, const Attributes& = {});
Tensor run(OpRef op, const Inputs& inputs, const Attributes& attributes = {});

/// What the sketch says of the first output, with `first` in place of the first input's shape. Others are constant.
std::string sketched(OpRef op, const Shape& first, const Inputs& others, const Attributes& attributes = {});

/// "CODE: message" of the error that running the operator gives, or an empty string.
std::string failure(OpRef op, const Inputs& inputs, const Attributes& attributes = {}, size_t outputs = 1);

/// Such as "float32 [2] 0.5 3", with reals to five digits.
std::string shown(const Tensor& tensor);

/// Relative to the largest magnitude in `expected`, or to 1. Infinite when the shapes differ or one has a NaN.
double difference(const Tensor& actual, const Tensor& expected);

}  // namespace lanewise::op_test
