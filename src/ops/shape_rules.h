#pragma once

#include <initializer_list>

#include "ops/op.h"

// What the operators' `sketch` and `infer` functions are made of. All of it accepts `kUnknownDim`, so that one
// `infer` serves both the load and the run. `role` names the operand in an error, such as "the bias".

namespace lanewise {

/// Sets the outputs' shapes by running the operator's `infer` on partly known shapes. Returns false, having done
/// nothing, if an input's rank is unknown or an input in `value_inputs` is not constant.
bool try_sketch_by_infer(const Sketch& sketch);
void sketch_by_infer(const Sketch& sketch);
/// The same, for an operator whose first output has `rank` axes in any case. A negative rank is an unknown one.
void sketch_with_rank(const Sketch& sketch, int64_t rank);
/// Gives the output the first input's shape, unknown along the axes that the input `axes` lists, or along the first
/// `count` (-1 if unknown) when that is left out.
void sketch_changed_axes(const Sketch& sketch, size_t axes, int64_t count);
/// The number of elements of an input, or -1 if it is unknown or the input is left out.
int64_t sketched_count(const Sketch& sketch, size_t input);

/// These check the types of those of the listed inputs that are present.
void expect_type(const Sketch& sketch, std::initializer_list<int> inputs, ElementType type);
void expect_type_of_first(const Sketch& sketch, std::initializer_list<int> inputs);
void expect_float(const Sketch& sketch);
/// Any type but complex64.
void expect_real(const Sketch& sketch);

void expect_rank(const Shape& shape, int rank, const char* role);
void expect_min_rank(const Shape& shape, int rank, const char* role);
void expect_dims(const Shape& shape, const Shape& expected, const char* role);
/// The same for an input that may be left out.
void expect_dims(const Tensor* tensor, const Shape& expected, const char* role);
/// That `tensor`, if present, holds `count` elements in any shape.
void expect_count(const Tensor* tensor, int64_t count, const char* role);
/// That `shape` can be broadcast to `target` without enlarging it.
void expect_broadcasts_to(const Shape& shape, const Shape& target, const char* role);

constexpr bool dims_agree(int64_t a, int64_t b) { return a == b || a == kUnknownDim || b == kUnknownDim; }
int64_t dim_sum(int64_t a, int64_t b);
int64_t dim_product(int64_t a, int64_t b);
int64_t dim_product(const Shape& shape);

/// The elements of a tensor that has one for each axis at most.
Shape list_of(const Tensor& tensor);
/// The same for sizes, which may not be negative.
Shape sizes_of(const Tensor& tensor);
/// The only element of a tensor, or `fallback` if it is left out.
int64_t int_of(const Tensor* tensor, int64_t fallback, const char* role);
double real_of(const Tensor* tensor, double fallback, const char* role);

/// 0, 1, ..., count - 1.
Shape first_axes(int64_t count);
/// Resolves negative axes, and refuses any that is out of range or repeated.
Shape resolve_axes(const Shape& axes, int rank);
/// An attribute that names an axis, resolved for `shape`.
int axis_of(const OpCall& call, const Shape& shape, const Key<int64_t>& key);
/// Turns an index in [-size, size) into one in [0, size); any other is an INVALID_VALUE error.
size_t resolve_index(int64_t index, int64_t size);

/// An attribute that must be in [1, 2^31).
int64_t positive_attribute(const Attributes& attributes, const Key<int64_t>& key);

}  // namespace lanewise
