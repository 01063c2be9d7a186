// MatMul, and the 1x1 convolutions that are one.

#include "ops/standard/matmul.h"

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "kernels/f32/small_gemm.h"
#include "kernels/fetch.h"

namespace lanewise {
namespace {

std::string_view kernel_name(size_t rows) { return rows == 1 ? "gemv_f32" : "gemm_f32"; }

class PackedMatMul final : public GemmAlgorithm {
 public:
  PackedMatMul(const kernels::StridedMatrix& matrix, const float* bias)
      : depth_(matrix.depth), columns_(matrix.columns), packed_(allocate_packed(depth_, columns_)) {
    kernels::pack_matrix(matrix, bias, packed_.as<float>());
  }

  GemmTask plan(const OpCall& call, size_t tile_rows, int threads) const override {
    const size_t rows = call.output().count() / columns_;
    const GemmBlocks blocks = GemmBlocks::of(tile_rows, rows, depth_, columns_, 1, threads);
    const size_t column_blocks = ceil_div(columns_, blocks.columns);
    // One row is bound by reading the weights, which takes longer than multiplying them.
    const double cost = blocks.cost(depth_) * (rows == 1 ? 4 : 1);
    const WorkSplit split = WorkSplit::of(ceil_div(rows, blocks.rows) * column_blocks, cost, threads);
    return {kernel_name(rows),
            [=, this](const RunContext& context, kernels::GemmTile tile, const EpilogueRun& epilogue) {
              split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
                ChainRun rest = epilogue.rest_run();
                for (size_t block = begin; block < end; ++block) {
                  const size_t row = block / column_blocks * blocks.rows;
                  const size_t column = block % column_blocks * blocks.columns;
                  const kernels::GemmCall product{
                      .a = context.call.input(0).as<float>() + row * depth_,
                      .a_stride = depth_,
                      .rows = std::min(blocks.rows, rows - row),
                      .depth = depth_,
                      .packed = packed_.as<float>(),
                      .first_column = column,
                      .last_column = std::min(column + blocks.columns, columns_),
                      .out = epilogue.out + row * columns_,
                      .out_stride = columns_,
                      .residual = epilogue.residual ? epilogue.residual + row * columns_ : nullptr,
                      .residual_stride = columns_,
                      .min = epilogue.min,
                      .max = epilogue.max,
                      .fetches = kernels::pays_to_fetch(blocks.rows, packed_.size(), row == 0),
                  };
                  kernels::gemm(tile, product);
                  rest.apply(row, product.rows, column, product.last_column, columns_);
                }
              });
            }};
  }

 private:
  size_t depth_;
  size_t columns_;
  Buffer packed_;
};

/// A batch of products whose right side is known only in the run. Each thread packs the block that it is about to use.
class DynamicMatMulTask {
 public:
  DynamicMatMulTask(const MatMulShape& shape, size_t tile_rows, int threads, BlockPacker packer)
      : packer_(std::move(packer)),
        transposed_(shape.transpose_b),
        batch_(shape.batch),
        a_strides_(broadcast_strides(shape.a_batch, batch_)),
        b_strides_(broadcast_strides(shape.b_batch, batch_)),
        rows_(shape.rows),
        depth_(shape.depth),
        columns_(shape.columns) {
    if (shape.b_batch.count() == 1) {
      rows_ *= batch_.count();
      batch_ = {};
    }
    blocks_ = GemmBlocks::of(tile_rows, rows_, depth_, columns_, batch_.count(), threads);
    row_blocks_ = ceil_div(rows_, blocks_.rows);
    column_blocks_ = ceil_div(columns_, blocks_.columns);
    split_ = WorkSplit::of(batch_.count() * column_blocks_ * row_blocks_, blocks_.cost(depth_), threads);
    thread_bytes_ = scratch_bytes_for((shape.depth + 1) * round_up<int64_t>(static_cast<int64_t>(blocks_.columns), 4));
  }

  int64_t scratch_bytes() const { return thread_bytes_ * split_.threads; }

  void operator()(const RunContext& context, kernels::GemmTile tile, const EpilogueRun& epilogue) const {
    split_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& thread) {
      auto* packed = reinterpret_cast<float*>(context.scratch + thread_bytes_ * thread.index);
      ChainRun rest = epilogue.rest_run();
      for (size_t block = begin; block < end; ++block) {
        const size_t matrix = block / row_blocks_ / column_blocks_;
        const size_t column = block / row_blocks_ % column_blocks_ * blocks_.columns;
        const size_t row = block % row_blocks_ * blocks_.rows;
        const size_t width = std::min(blocks_.columns, columns_ - column);
        if (block == begin || row == 0) pack(context.call, matrix, column, width, packed);
        const size_t offset = (matrix * rows_ + row) * columns_ + column;
        const kernels::GemmCall product{
            .a = context.call.input(0).as<float>() + (source_matrix(matrix, batch_, a_strides_) * rows_ + row) * depth_,
            .a_stride = depth_,
            .rows = std::min(blocks_.rows, rows_ - row),
            .depth = depth_,
            .packed = packed,
            .last_column = width,
            .out = epilogue.out + offset,
            .out_stride = columns_,
            .residual = epilogue.residual ? epilogue.residual + offset : nullptr,
            .residual_stride = columns_,
            .min = epilogue.min,
            .max = epilogue.max,
        };
        kernels::gemm(tile, product);
        rest.apply(matrix * rows_ + row, product.rows, column, column + width, columns_);
      }
    });
  }

 private:
  void pack(const OpCall& call, size_t matrix, size_t column, size_t width, float* packed) const {
    if (packer_) return packer_(column, width, packed);
    const size_t column_stride = transposed_ ? depth_ : 1;
    const float* b = call.input(1).as<float>() + source_matrix(matrix, batch_, b_strides_) * depth_ * columns_;
    const float* bias = call.optional(2) ? call.input(2).as<float>() + column : nullptr;
    kernels::pack_matrix({b + column * column_stride, depth_, width, transposed_ ? 1 : columns_, column_stride}, bias,
                         packed);
  }

  BlockPacker packer_;
  bool transposed_;
  Shape batch_;
  Shape a_strides_;
  Shape b_strides_;
  size_t rows_;
  size_t depth_;
  size_t columns_;
  GemmBlocks blocks_;
  size_t row_blocks_ = 0;
  size_t column_blocks_ = 0;
  WorkSplit split_;
  int64_t thread_bytes_ = 0;
};

/// Many products that are each too small to repay packing. Neighbours along the batch's last axis go in one call.
GemmTask plan_small_products(const MatMulShape& shape, int threads) {
  const Shape a_strides = broadcast_strides(shape.a_batch, shape.batch);
  const Shape b_strides = broadcast_strides(shape.b_batch, shape.batch);
  const auto rows = static_cast<size_t>(shape.rows);
  const auto depth = static_cast<size_t>(shape.depth);
  const auto columns = static_cast<size_t>(shape.columns);
  const WorkSplit split =
      WorkSplit::of(shape.batch.count(), static_cast<double>(rows * (depth + 4) * (columns + 3)), threads);
  const auto run = [=, batch = shape.batch](const RunContext& context, kernels::GemmTile /*tile*/,
                                            const EpilogueRun& epilogue) {
    split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      const auto width = static_cast<size_t>(batch.back());
      ChainRun rest = epilogue.rest_run();
      for (size_t count = 0; begin < end; begin += count) {
        count = std::min(width - begin % width, end - begin);
        kernels::multiply_small(
            {.a = context.call.input(0).as<float>() + source_matrix(begin, batch, a_strides) * rows * depth,
             .a_step = static_cast<size_t>(a_strides.back()) * rows * depth,
             .b = context.call.input(1).as<float>() + source_matrix(begin, batch, b_strides) * depth * columns,
             .b_step = static_cast<size_t>(b_strides.back()) * depth * columns,
             .count = count,
             .rows = rows,
             .depth = depth,
             .columns = columns,
             .out = epilogue.out + begin * rows * columns,
             .min = epilogue.min,
             .max = epilogue.max});
        rest.apply(begin * rows * columns, (begin + count) * rows * columns);
      }
    });
  };
  return {.name = "gemm_f32_small", .run = run, .takes_residual = false};
}

class DynamicMatMul final : public GemmAlgorithm {
 public:
  DynamicMatMul() { packs_weights = false; }

  GemmTask plan(const OpCall& call, size_t tile_rows, int threads) const override {
    const MatMulShape shape = resolve_matmul(call.attributes(), call.input(0).shape, call.input(1).shape);
    if (shape.depth == 0) return {};
    constexpr int64_t kMostSmallSteps = 128;
    const bool is_small = shape.rows * ceil_div<int64_t>(shape.columns, 4) <= kMostSmallSteps / shape.depth;
    if (is_small && shape.b_batch.count() > 1 && !call.optional(2) && (!shape.transpose_b || shape.columns == 1)) {
      return plan_small_products(shape, threads);
    }
    const DynamicMatMulTask task(shape, tile_rows, threads, nullptr);
    return {kernel_name(shape.rows), task, task.scratch_bytes()};
  }
};

}  // namespace

GemmAlgorithmPtr make_packed_matmul(const kernels::StridedMatrix& matrix, const float* bias) {
  return std::make_shared<PackedMatMul>(matrix, bias);
}

GemmTask plan_packing_matmul(const OpCall& call, size_t tile_rows, int threads, std::string_view name,
                             BlockPacker packer) {
  const MatMulShape shape = resolve_matmul(call.attributes(), call.input(0).shape, call.input(1).shape);
  const DynamicMatMulTask task(shape, tile_rows, threads, std::move(packer));
  return {name, task, task.scratch_bytes()};
}

GemmAlgorithmPtr make_dynamic_matmul() { return std::make_shared<DynamicMatMul>(); }

}  // namespace lanewise
