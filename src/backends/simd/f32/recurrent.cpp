#include "ops/standard/recurrent.h"

#include <algorithm>

#include "backends/simd/f32/compilers.h"
#include "backends/simd/f32/vector_gates.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "kernels/f32/gemm.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

struct PackedLayer {
  TileChoice tile;
  Buffer matrices[2][RecurrentMatrix::kRoleCount];
};

class VectorMath final : public VectorGates {
 public:
  VectorMath(const PackedLayer& packed, int threads) : packed_(packed), threads_(threads) {}

  void multiply(const OpCall& /*call*/, const RecurrentMatrix& matrix, const float* input, size_t rows,
                float* output) const override {
    // The kernel for a single row works on this many columns at once.
    constexpr size_t kColumnGroup = 32;
    const double cost = static_cast<double>(rows) * static_cast<double>(matrix.depth) / 4;
    WorkSplit::of(matrix.columns, cost, threads_, kColumnGroup)
        .run(threads_, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
          kernels::gemm(packed_.tile.now(), {.a = input,
                                             .a_stride = matrix.depth,
                                             .rows = rows,
                                             .depth = matrix.depth,
                                             .packed = packed_.matrices[matrix.direction][matrix.role].as<float>(),
                                             .first_column = begin,
                                             .last_column = end,
                                             .out = output,
                                             .out_stride = matrix.columns});
        });
  }

 private:
  const PackedLayer& packed_;
  int threads_;
};

class RecurrentKernel final : public Kernel {
 public:
  RecurrentKernel(const Node& node, const Tensor& w, const Tensor& r, const TileChoice& tile)
      : layer_(node, w.shape, r.shape), packed_{tile} {
    for (size_t direction = 0; direction < layer_.directions(); ++direction) {
      for (const auto role : {RecurrentMatrix::kInput, RecurrentMatrix::kState, RecurrentMatrix::kCandidate}) {
        const RecurrentMatrix matrix = layer_.matrix(role, direction);
        const float* weights = (matrix.operand == RecurrentLayer::kW ? w : r).as<float>() + matrix.first;
        const Shape padded{static_cast<int64_t>(matrix.depth) + 1,
                           round_up(static_cast<int64_t>(matrix.columns), int64_t{4})};
        const Buffer& packed = packed_.matrices[direction][role] =
            Buffer(checked_byte_size(ElementType::kFloat32, padded));
        kernels::pack_matrix({weights, matrix.depth, matrix.columns, 1, matrix.depth}, nullptr, packed.as<float>());
      }
    }
    packed_inputs = 1 << RecurrentLayer::kW | 1 << RecurrentLayer::kR;
  }

  Task plan(const OpCall& call, int /*threads*/) const override {
    const auto run = [this](const RunContext& context) {
      layer_.run(context.call, VectorMath(packed_, context.threads), reinterpret_cast<float*>(context.scratch));
    };
    return {.name = "recurrent_f32", .run = run, .scratch_bytes = layer_.scratch_bytes(call)};
  }

 private:
  RecurrentLayer layer_;
  PackedLayer packed_;
};

}  // namespace

KernelPtr compile_recurrent(const KernelRequest& request) {
  const ConstantPtr& w = request.input(RecurrentLayer::kW).constant;
  const ConstantPtr& r = request.input(RecurrentLayer::kR).constant;
  if (!w || !r || w->bytes() == 0) return nullptr;
  return std::make_unique<RecurrentKernel>(request.node, w->load(), r->load(), request.settings.tile);
}

}  // namespace lanewise
