// MatMul with weights that stay as the file has them: float16, bytes, or an embedding table that a Gather reads too.

#include <algorithm>

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/f32/gemm_blocks.h"
#include "backends/simd/parallel.h"
#include "base/interrupt.h"
#include "kernels/copy.h"
#include "kernels/f32/column_gemm.h"

namespace lanewise {
namespace {

using Element = kernels::ColumnMatrix::Element;

/// Up to this many rows each widen the weights for themselves, which costs less than packing them.
constexpr size_t kMaxDirectRows = 2;
/// Widening a subnormal half stalls some CPUs, so a matrix with more than one in this many is widened at load.
constexpr size_t kWeightsPerSubnormal = 16;

Element element_of(ElementType type) {
  if (size_of(type) > 1) return type == ElementType::kFloat16 ? Element::kHalf : Element::kFloat;
  return type == ElementType::kInt8 ? Element::kInt8 : Element::kUint8;
}

Tensor transposed(const Tensor& matrix) {
  count_steps(matrix.count());
  Tensor result = Tensor::allocate(matrix.type, {matrix.shape[1], matrix.shape[0]});
  const auto size = static_cast<ptrdiff_t>(size_of(matrix.type));
  const auto height = static_cast<ptrdiff_t>(matrix.shape[0]);
  const auto width = static_cast<ptrdiff_t>(matrix.shape[1]);
  kernels::copy_grid({.from = matrix.as<std::byte>(),
                      .from_row_stride = size,
                      .from_column_stride = width * size,
                      .to = result.as<std::byte>(),
                      .to_row_stride = height * size,
                      .to_column_stride = size,
                      .rows = static_cast<size_t>(width),
                      .columns = static_cast<size_t>(height),
                      .item_size = size_of(matrix.type)});
  return result;
}

/// One float for each column, from as many, or from one for all.
Tensor for_each_column(const Tensor& given, float fallback, size_t columns) {
  if (given && given.count() == columns) return given;
  return Tensor::filled(ElementType::kFloat32, {static_cast<int64_t>(columns)}, given ? given.real_at(0) : fallback);
}

class ColumnMatMul final : public GemmAlgorithm {
 public:
  ColumnMatMul(const StoredMatrix& stored, Tensor elements, const Tensor& bias)
      : columns_(stored.columns()),
        elements_(std::move(elements)),
        scales_(for_each_column(stored.scales, 1, columns_)),
        bias_(for_each_column(bias, 0, columns_)),
        matrix_{elements_.data,    element_of(elements_.type), stored.depth(),
                stored.zero_point, scales_.as<float>(),        bias_.as<float>()} {}

  GemmTask plan(const OpCall& call, size_t tile_rows, int threads) const override {
    const size_t rows = call.output().count() / columns_;
    if (rows <= kMaxDirectRows) return plan_direct(rows, threads);
    const auto pack = [this](size_t column, size_t width, float* packed) {
      kernels::pack_columns(matrix_, column, width, packed);
    };
    return plan_packing_matmul(call, tile_rows, threads, "gemm_f32_columns", pack);
  }

 private:
  GemmTask plan_direct(size_t rows, int threads) const {
    const GemmBlocks blocks = GemmBlocks::of(1, 1, matrix_.depth * rows, columns_, 1, threads);
    const double cost = 4 * blocks.cost(matrix_.depth) * static_cast<double>(rows);
    const WorkSplit split = WorkSplit::of(ceil_div(columns_, blocks.columns), cost, threads);
    const auto run = [=, this](const RunContext& context, kernels::GemmTile /*tile*/, const EpilogueRun& epilogue) {
      split.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
        ChainRun rest = epilogue.rest_run();
        for (size_t column = begin * blocks.columns; column < end * blocks.columns; column += blocks.columns) {
          const size_t last = std::min(column + blocks.columns, columns_);
          for (size_t row = 0; row < rows; ++row) {
            kernels::multiply_columns(matrix_, {.a = context.call.input(0).as<float>() + row * matrix_.depth,
                                                .first_column = column,
                                                .last_column = last,
                                                .out = epilogue.out + row * columns_,
                                                .min = epilogue.min,
                                                .max = epilogue.max});
          }
          rest.apply(0, rows, column, last, columns_);
        }
      });
    };
    return {.name = "gemv_f32_columns", .run = run, .takes_residual = false};
  }

  size_t columns_;
  Tensor elements_;
  Tensor scales_;
  Tensor bias_;
  kernels::ColumnMatrix matrix_;
};

}  // namespace

GemmAlgorithmPtr make_column_matmul(const StoredMatrix& stored, const Tensor& bias) {
  if (stored.depth() % kernels::ColumnMatrix::kDepthMultiple != 0) return nullptr;
  const Tensor elements = stored.is_by_column ? stored.elements->keep() : transposed(stored.elements->load());
  if (elements.type == ElementType::kFloat16) {
    const kernels::HalfCensus odd = kernels::count_odd_halves(elements.as<uint16_t>(), elements.count());
    if (odd.not_finite > 0 || odd.subnormal > elements.count() / kWeightsPerSubnormal) return nullptr;
  }
  return std::make_shared<ColumnMatMul>(stored, elements, bias);
}

}  // namespace lanewise
