// DynamicQuantizedLSTM, whose products are those of QuantizedMatMul.

#include "ops/quantized/dynamic_lstm.h"

#include <algorithm>

#include "backends/simd/f32/vector_gates.h"
#include "backends/simd/int8/gemm_plan.h"
#include "ops/quantized/ops.h"

namespace lanewise::simd_int8 {
namespace {

using enum RecurrentLayer::Input;

/// One of the layer's matrices, times this many rows.
struct Product {
  const PackedGemm* packed;
  size_t rows;
  GemmPlan plan;
};

size_t index_of(const RecurrentMatrix& matrix) { return 2 * matrix.direction + (matrix.operand == kW ? 0 : 1); }

DynamicRange range_of(const float* values, size_t count) {
  const int8::RealBounds bounds = int8::widen_bounds({}, values, count);
  return DynamicRange::of(DynamicRule::kUnsigned, bounds.min, bounds.max);
}

class IntegerMath final : public VectorGates {
 public:
  IntegerMath(const std::vector<PackedGemm>& packed, const std::vector<Product>& products, const RunContext& context,
              uint8_t* rounded)
      : packed_(packed),
        products_(products),
        context_(context),
        rounded_(rounded),
        input_range_(range_of(context.call.input(kX).as<float>(), context.call.input(kX).count())) {}

  void multiply(const OpCall& /*call*/, const RecurrentMatrix& matrix, const float* input, size_t rows,
                float* output) const override {
    const DynamicRange range = matrix.operand == kW ? input_range_ : range_of(input, rows * matrix.depth);
    int8::quantize({.scale = range.scale, .output = {{range.zero_point}}}, input, rows * matrix.depth, rounded_);
    const auto zero_point = static_cast<uint8_t>(range.zero_point);
    const GemmImage image{.input = rounded_,
                          .output = reinterpret_cast<std::byte*>(output),
                          .scales = &range.scale,
                          .zero_points = &zero_point};
    const PackedGemm& packed = packed_[index_of(matrix)];
    const auto fits = [&](const Product& product) { return product.packed == &packed && product.rows == rows; };
    std::ranges::find_if(products_, fits)->plan.run(context_.scratch, context_.threads, [&](size_t) {
      return GemmPlan::Operands{image, packed.weights()};
    });
  }

 private:
  const std::vector<PackedGemm>& packed_;
  const std::vector<Product>& products_;
  const RunContext& context_;
  uint8_t* rounded_;
  DynamicRange input_range_;
};

class DynamicLstm final : public Kernel {
 public:
  DynamicLstm(const KernelRequest& request, const Tensor& w, const Tensor& r) : layer_(request.node, w.shape, r.shape) {
    const GemmOperands operands{.input_type = ElementType::kUint8,
                                .weights_type = w.type,
                                .has_run_zero_points = true,
                                .settings = request.settings};
    for (size_t direction = 0; direction < layer_.directions(); ++direction) {
      for (const auto role : {RecurrentMatrix::kInput, RecurrentMatrix::kState}) {
        const RecurrentMatrix matrix = layer_.matrix(role, direction);
        const Attributes attributes{{attr::input, per_tensor(1, 0)},
                                    {attr::weights, quantization_of(request.node, layer_, matrix)},
                                    {attr::to, ElementType::kFloat32}};
        packed_.emplace_back(Gemm(attributes, operands, {.outputs = matrix.columns, .channels = matrix.depth}),
                             (matrix.operand == kW ? w : r).as<uint8_t>() + matrix.first, int8::WeightOrder::kByColumn,
                             request.settings);
      }
    }
    packed_inputs = 1 << kW | 1 << kR;
  }

  Task plan(const OpCall& call, int threads) const override {
    const Shape& x = call.input(kX).shape;
    const auto batch = static_cast<size_t>(x[1]);
    const size_t chunk = steps_per_chunk(x);
    std::vector<Product> products;
    int64_t gemm_bytes = 0;
    int64_t rounded_bytes = 0;
    const auto add = [&](const PackedGemm& packed, size_t steps) {
      if (steps == 0) return;
      const FilterShape& filter = packed.gemm().filter();
      const int64_t rows = static_cast<int64_t>(steps) * x[1];
      products.push_back({&packed, steps * batch, {packed, GemmGeometry::of_matrix(rows, filter.outputs), 1, threads}});
      gemm_bytes = std::max(gemm_bytes, round_up<int64_t>(products.back().plan.scratch_bytes(), Buffer::kAlignment));
      rounded_bytes =
          std::max(rounded_bytes, round_up<int64_t>(rows * static_cast<int64_t>(filter.channels), Buffer::kAlignment));
    };
    for (size_t i = 0; i < packed_.size(); i += 2) {
      add(packed_[i], chunk);
      add(packed_[i], static_cast<size_t>(x[0]) % chunk);
      add(packed_[i + 1], 1);
    }
    const auto run = [=, this, products = std::move(products)](const RunContext& context) {
      std::byte* rounded = context.scratch + gemm_bytes;
      layer_.run(context.call, IntegerMath(packed_, products, context, reinterpret_cast<uint8_t*>(rounded)),
                 reinterpret_cast<float*>(rounded + rounded_bytes));
    };
    return {
        .name = "recurrent_i8", .run = run, .scratch_bytes = gemm_bytes + rounded_bytes + layer_.scratch_bytes(call)};
  }

 private:
  RecurrentLayer layer_;
  /// In the order of `index_of`.
  std::vector<PackedGemm> packed_;
};

}  // namespace

KernelPtr compile_dynamic_lstm(const KernelRequest& request) {
  const ConstantPtr& w = request.input(kW).constant;
  const ConstantPtr& r = request.input(kR).constant;
  if (!w || !r || w->bytes() == 0 || r->bytes() == 0 || std::max(w->shape().back(), r->shape().back()) > kMaxDepth)
    return nullptr;
  return std::make_unique<DynamicLstm>(request, w->load(), r->load());
}

}  // namespace lanewise::simd_int8
