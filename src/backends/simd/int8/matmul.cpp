// QuantizedMatMul. A constant matrix is packed at load, and any other in each run.

#include "ops/standard/matmul.h"

#include "backends/simd/int8/gemm_plan.h"
#include "ops/standard/ops.h"

namespace lanewise::simd_int8 {
namespace {

int8::WeightOrder order_of(bool transposed) {
  return transposed ? int8::WeightOrder::kByColumn : int8::WeightOrder::kByDepth;
}

FilterShape matrix_filter(int64_t depth, int64_t columns) {
  return {.outputs = static_cast<size_t>(columns), .channels = static_cast<size_t>(depth)};
}

class ConstantMatMul final : public Kernel {
 public:
  ConstantMatMul(const KernelRequest& request, const Tensor& weights, bool transposed)
      : packed_({request.attributes(), GemmOperands::of(request),
                 matrix_filter(weights.shape[transposed ? 1 : 0], weights.shape[transposed ? 0 : 1])},
                weights.as<uint8_t>(), order_of(transposed), request.settings) {
    packed_inputs = packed_gemm_inputs(request);
  }

  Task plan(const OpCall& call, int threads) const override {
    const size_t columns = packed_.gemm().filter().outputs;
    const auto rows = static_cast<int64_t>(call.output().count() / columns);
    const GemmPlan plan(packed_, GemmGeometry::of_matrix(rows, columns), 1, threads);
    const auto run = [this, plan](const RunContext& context) {
      plan.run(context.scratch, context.threads, [&](size_t) {
        return GemmPlan::Operands{GemmImage::of(context.call, 0, 0, 0, true), packed_.weights()};
      });
    };
    return {.name = plan.name(), .run = run, .scratch_bytes = plan.scratch_bytes()};
  }

 private:
  PackedGemm packed_;
};

/// Packs all of the right side into scratch memory, and then multiplies.
class BatchedMatMul {
 public:
  BatchedMatMul(const OpCall& call, const GemmOperands& operands, const MatMulShape& shape, int threads)
      : shape_(shape),
        a_strides_(broadcast_strides(shape.a_batch, shape.batch)),
        b_strides_(broadcast_strides(shape.b_batch, shape.batch)),
        gemm_(call.attributes(), operands, matrix_filter(shape.depth, shape.columns)),
        packing_(WorkSplit::of(static_cast<size_t>(shape.b_batch.count()),
                               static_cast<double>(shape.depth * shape.columns) / 2, threads)),
        plan_(gemm_, GemmGeometry::of_matrix(shape.rows, static_cast<size_t>(shape.columns)),
              static_cast<size_t>(shape.batch.count()), threads) {}

  std::string_view name() const { return plan_.name(); }
  int64_t scratch_bytes() const {
    return checked_add(plan_.scratch_bytes(), checked_mul(matrix_bytes(), shape_.b_batch.count()));
  }

  void run(const RunContext& context) const {
    const auto rows = static_cast<size_t>(shape_.rows);
    const auto depth = static_cast<size_t>(shape_.depth);
    const auto columns = static_cast<size_t>(shape_.columns);
    const auto packed = [&](size_t matrix) {
      return context.scratch + plan_.scratch_bytes() + matrix * static_cast<size_t>(matrix_bytes());
    };
    packing_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo&) {
      for (size_t matrix = begin; matrix < end; ++matrix) {
        pack(context.call.input(kWeights).as<uint8_t>() + matrix * depth * columns, packed(matrix));
      }
    });
    plan_.run(context.scratch, context.threads, [&](size_t image) {
      const size_t first_row = matrix_of(image, a_strides_) * rows;
      return GemmPlan::Operands{GemmImage::of(context.call, first_row * depth, image * rows * columns, first_row, true),
                                packed_at(packed(matrix_of(image, b_strides_)))};
    });
  }

 private:
  /// If so, each packed matrix is followed by the bounds of its extra steps, and by room for as many as it may need.
  bool may_need_fitting() const { return gemm_.kernel().dot == int8::Dot::kSignedQuads; }

  int64_t matrix_bytes() const {
    const int64_t extras = may_need_fitting() ? gemm_.extra_bound_bytes() + gemm_.extra_step_bytes(1) : 0;
    return gemm_.packed_bytes() + round_up<int64_t>(extras, Buffer::kAlignment);
  }
  uint32_t* bounds_at(std::byte* memory) const { return reinterpret_cast<uint32_t*>(memory + gemm_.packed_bytes()); }
  int8::ExtraStep* steps_at(std::byte* memory) const {
    return reinterpret_cast<int8::ExtraStep*>(memory + gemm_.packed_bytes() + gemm_.extra_bound_bytes());
  }

  void pack(const uint8_t* stored, std::byte* memory) const {
    const PackedWeights weights = gemm_.pack(stored, order_of(shape_.transpose_b), memory);
    if (gemm_.needs_fitting(weights)) {
      gemm_.fit(weights.panels, 1, steps_at(memory), bounds_at(memory));
    } else if (may_need_fitting()) {
      std::fill_n(bounds_at(memory), gemm_.extra_bound_bytes() / 4, 0);
    }
  }

  PackedWeights packed_at(std::byte* memory) const {
    PackedWeights weights = gemm_.packed_at(memory);
    if (may_need_fitting()) {
      weights.extra_steps = steps_at(memory);
      weights.extra_bounds = bounds_at(memory);
    }
    return weights;
  }

  size_t matrix_of(size_t image, const Shape& strides) const {
    int64_t matrix = 0;
    auto rest = static_cast<int64_t>(image);
    for (int axis = shape_.batch.rank() - 1; axis >= 0; --axis) {
      matrix += rest % shape_.batch[axis] * strides[axis];
      rest /= shape_.batch[axis];
    }
    return static_cast<size_t>(matrix);
  }

  MatMulShape shape_;
  Shape a_strides_;
  Shape b_strides_;
  Gemm gemm_;
  WorkSplit packing_;
  GemmPlan plan_;
};

}  // namespace

KernelPtr compile_matmul(const KernelRequest& request) {
  const ConstantPtr& weights = request.input(kWeights).constant;
  if (weights && weights->shape().rank() == 2) {
    return std::make_unique<ConstantMatMul>(request, weights->load(), request.attributes()[attr::transpose_b]);
  }
  return kernel_of([operands = GemmOperands::of(request)](const OpCall& call, int threads) -> Task {
    const MatMulShape shape =
        resolve_matmul(call.attributes(), call.input(kActivations).shape, call.input(kWeights).shape);
    if (shape.depth == 0 || shape.depth > kMaxDepth) return reference_task();
    const auto gemm = std::make_shared<BatchedMatMul>(call, operands, shape, threads);
    return {.name = gemm->name(),
            .run = [gemm](const RunContext& context) { gemm->run(context); },
            .scratch_bytes = gemm->scratch_bytes()};
  });
}

}  // namespace lanewise::simd_int8
