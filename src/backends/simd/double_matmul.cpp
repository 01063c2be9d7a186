#include "backends/simd/double_matmul.h"

#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "backends/simd/stateless_kernel.h"
#include "kernels/double_gemm.h"
#include "ops/standard/matmul.h"

namespace lanewise {
namespace {

/// These stay in the cache while the columns pass over them.
constexpr size_t kBlockRows = 64;
constexpr size_t kColumns = kernels::DoubleGemm::kColumns;

Task plan_double_matmul(const OpCall& call, int threads) {
  const MatMulShape shape = resolve_matmul(call.attributes(), call.input(0).shape, call.input(1).shape);
  const auto rows = static_cast<size_t>(shape.rows);
  const auto depth = static_cast<size_t>(shape.depth);
  const auto columns = static_cast<size_t>(shape.columns);
  const size_t row_blocks = ceil_div(rows, kBlockRows);
  const size_t panels = ceil_div(columns, kColumns);
  const WorkSplit split =
      WorkSplit::of(shape.batch.count() * row_blocks * panels,
                    4.0 * static_cast<double>(depth) * static_cast<double>(std::min(rows, kBlockRows) + 4), threads);
  const int64_t thread_bytes = scratch_bytes_for(2 * shape.depth * int64_t{kColumns});
  const auto run = [=, a_strides = broadcast_strides(shape.a_batch, shape.batch),
                    b_strides = broadcast_strides(shape.b_batch, shape.batch)](const RunContext& context) {
    const OpCall& operands = context.call;
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      for (size_t item = begin; item < end; ++item) {
        const size_t matrix = item / panels / row_blocks;
        const size_t row = item / panels % row_blocks * kBlockRows;
        const size_t column = item % panels * kColumns;
        const size_t column_stride = shape.transpose_b ? depth : 1;
        kernels::multiply_doubles(
            {.a = operands.input(0).as<double>() + (source_matrix(matrix, shape.batch, a_strides) * rows + row) * depth,
             .rows = std::min(kBlockRows, rows - row),
             .depth = depth,
             .b = operands.input(1).as<double>() + source_matrix(matrix, shape.batch, b_strides) * depth * columns +
                  column * column_stride,
             .depth_stride = shape.transpose_b ? 1 : columns,
             .column_stride = column_stride,
             .columns = std::min(kColumns, columns - column),
             .bias = operands.optional(2) ? operands.input(2).as<double>() + column : nullptr,
             .out = operands.output().as<double>() + (matrix * rows + row) * columns + column,
             .out_stride = columns,
             .panel = reinterpret_cast<double*>(context.scratch + thread_bytes * thread.index)});
      }
    });
  };
  return {"gemm_f64", run, thread_bytes * split.threads};
}

}  // namespace

KernelPtr compile_double_matmul(const KernelRequest& request) {
  return request.output().type == ElementType::kFloat64 ? make_stateless_kernel(plan_double_matmul) : nullptr;
}

}  // namespace lanewise
