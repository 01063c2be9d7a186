#include "ops/standard/matmul.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/interrupt.h"
#include "ops/shape_rules.h"
#include "ops/standard/arithmetic.h"
#include "ops/standard/ops.h"
#include "ops/strided.h"

namespace lanewise {
namespace {

MatMulShape shape_of(const OpCall& call) {
  return resolve_matmul(call.attributes(), call.input(0).shape, call.input(1).shape);
}

void sketch_matmul(const Sketch& sketch) {
  expect_real(sketch);
  expect_type_of_first(sketch, {1, 2});
  sketch_by_infer(sketch);
}

void infer_matmul(const OpCall& call) {
  const MatMulShape shape = shape_of(call);
  expect_count(call.optional(2), shape.columns, "the bias");
  call.output().shape = shape.output;
}

/// One row of the result: the row of `a` at `a_first` times the matrix of `b` at `b_first`.
struct RowProduct {
  const OpCall& call;
  size_t depth;
  size_t columns;
  bool transpose_b;

  void of_floats(size_t a_first, size_t b_first, size_t output_first) const {
    const float* a = call.input(0).as<float>() + a_first;
    const float* b = call.input(1).as<float>() + b_first;
    float* output = call.output().as<float>() + output_first;
    if (transpose_b) {
      for (size_t column = 0; column < columns; ++column) output[column] = dot(a, b + column * depth, depth);
      return;
    }
    std::memset(output, 0, columns * sizeof(float));
    for (size_t k = 0; k < depth; ++k, b += columns) {
      count_steps(columns / 4);
      const float factor = a[k];
      for (size_t column = 0; column < columns; ++column) output[column] += factor * b[column];
    }
  }

  void of_any_type(size_t a_first, size_t b_first, size_t output_first) const {
    const Tensor& a = call.input(0);
    const Tensor& b = call.input(1);
    for (size_t column = 0; column < columns; ++column) {
      count_steps(depth);
      double real = 0;
      uint64_t integer = 0;
      for (size_t k = 0; k < depth; ++k) {
        const size_t at = b_first + (transpose_b ? column * depth + k : k * columns + column);
        if (is_float(a.type)) {
          real += a.real_at(a_first + k) * b.real_at(at);
        } else {
          integer += static_cast<uint64_t>(a.int_at(a_first + k)) * static_cast<uint64_t>(b.int_at(at));
        }
      }
      if (is_float(a.type)) {
        call.output().set_real(output_first + column, real);
      } else {
        call.output().set_int(output_first + column, static_cast<int64_t>(integer));
      }
    }
  }
};

void evaluate_matmul(const OpCall& call) {
  const MatMulShape shape = shape_of(call);
  const auto rows = static_cast<size_t>(shape.rows);
  const RowProduct product{call, static_cast<size_t>(shape.depth), static_cast<size_t>(shape.columns),
                           shape.transpose_b};
  const Tensor& output = call.output();
  const auto multiply = output.type == ElementType::kFloat32 ? &RowProduct::of_floats : &RowProduct::of_any_type;
  size_t written = 0;
  for_each_run(shape.batch,
               {broadcast_strides(shape.a_batch, shape.batch), broadcast_strides(shape.b_batch, shape.batch)},
               [&](const ElementRun* runs) {
                 for (size_t i = 0; i < runs[0].count; ++i) {
                   const size_t a_row = (runs[0].first + i * runs[0].step) * rows;
                   const size_t b_first = (runs[1].first + i * runs[1].step) * product.depth * product.columns;
                   for (size_t row = 0; row < rows; ++row, written += product.columns) {
                     (product.*multiply)((a_row + row) * product.depth, b_first, written);
                   }
                 }
               });
  if (const Tensor* bias = call.optional(2)) {
    const Tensor matrix{output.type, {output.shape.count() / shape.columns, shape.columns}, output.data, {}};
    combine(kAddition, matrix, {bias->type, {shape.columns}, bias->data, {}}, matrix);
  }
}

double count_operations(const OpCall& call) {
  return 2.0 * static_cast<double>(call.output().count()) * static_cast<double>(call.input(0).shape.back());
}

void sketch_determinant(const Sketch& sketch) {
  expect_float(sketch);
  sketch_by_infer(sketch);
}

void infer_determinant(const OpCall& call) {
  const Shape& shape = call.input(0).shape;
  if (shape.rank() < 2 || !dims_agree(shape.back(), shape[shape.rank() - 2])) {
    fail(ErrorCode::kShapeMismatch, "the input has dims ", shape, ", but must hold square matrices");
  }
  call.output().shape = shape.slice(0, shape.rank() - 2);
}

/// Gaussian elimination with partial pivoting, which overwrites the matrix.
double determinant(double* matrix, size_t size) {
  double product = 1;
  for (size_t column = 0; column < size && product != 0; ++column) {
    double* top = matrix + column * size;
    double* const end = matrix + size * size;
    double* pivot = top;
    for (double* row = top; row < end; row += size) {
      if (std::fabs(row[column]) > std::fabs(pivot[column])) pivot = row;
    }
    if (pivot != top) std::swap_ranges(top, top + size, pivot);
    product *= pivot == top ? top[column] : -top[column];
    for (double* row = top + size; row < end; row += size) {
      count_steps(size);
      const double factor = row[column] / top[column];
      for (size_t i = column; i < size; ++i) row[i] -= factor * top[i];
    }
  }
  return product;
}

double count_eliminations(const OpCall& call) {
  return static_cast<double>(call.input(0).count()) * static_cast<double>(call.input(0).shape.back()) * 2 / 3;
}

void evaluate_determinant(const OpCall& call) {
  const auto size = static_cast<size_t>(call.input(0).shape.back());
  const Scratch<double> matrix(size * size);
  for (size_t i = 0, count = call.output().count(); i < count; ++i) {
    read_run(call.input(0), run_of(i * size * size, size * size), matrix.data());
    call.output().set_real(i, determinant(matrix.data(), size));
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::Det,
     .sketch = sketch_determinant,
     .infer = infer_determinant,
     .evaluate = evaluate_determinant,
     .operations = count_eliminations},
    {.type = ops::MatMul,
     .min_inputs = 2,
     .max_inputs = 3,
     .sketch = sketch_matmul,
     .infer = infer_matmul,
     .evaluate = evaluate_matmul,
     .operations = count_operations},
};

}  // namespace

MatMulShape resolve_matmul(const Attributes& attributes, const Shape& a, const Shape& b) {
  expect_min_rank(a, 1, "the first operand");
  expect_min_rank(b, 1, "the second operand");
  MatMulShape shape;
  shape.transpose_b = b.rank() > 1 && attributes[attr::transpose_b];
  shape.a_batch = a.slice(0, a.rank() - 2);
  shape.b_batch = b.slice(0, b.rank() - 2);
  shape.output = shape.batch = broadcast(shape.a_batch, shape.b_batch);
  shape.depth = a.back();
  int64_t b_depth = b.back();
  if (a.rank() > 1) {
    shape.rows = a[a.rank() - 2];
    shape.output.push_back(shape.rows);
  }
  if (b.rank() > 1) {
    shape.columns = b[b.rank() - 2];
    if (!shape.transpose_b) std::swap(shape.columns, b_depth);
    shape.output.push_back(shape.columns);
  }
  if (!dims_agree(shape.depth, b_depth)) {
    fail(ErrorCode::kShapeMismatch, "dims ", a, " and ", b, " cannot be multiplied: the inner sizes are ", shape.depth,
         " and ", b_depth);
  }
  return shape;
}

size_t source_matrix(size_t index, const Shape& batch, const Shape& strides) {
  size_t source = 0;
  for (int axis = batch.rank() - 1; axis >= 0; --axis) {
    const auto size = static_cast<size_t>(batch[axis]);
    source += index % size * static_cast<size_t>(strides[axis]);
    index /= size;
  }
  return source;
}

std::span<const OpDef> matmul_ops() { return kOps; }

}  // namespace lanewise
