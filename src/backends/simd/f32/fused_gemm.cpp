#include "backends/simd/f32/fused_gemm.h"

#include "backends/simd/f32/compilers.h"
#include "backends/simd/lowering/epilogue.h"
#include "backends/simd/lowering/fused_ops.h"
#include "backends/simd/parallel.h"
#include "base/checked.h"
#include "ops/reference_use.h"
#include "ops/registry.h"

namespace lanewise {
namespace {

/// A chain that runs on its own, over all threads.
class ChainPass {
 public:
  ChainPass(const Chain& chain, std::span<const Shape> leaves, const Shape& output, int threads)
      : plan_(chain, leaves, output), split_(WorkSplit::of(output.count(), plan_.cost(), threads, 512)) {}

  void run(const RunContext& context, const LeafData& leaves) const {
    split_.run(context.threads, [&](size_t begin, size_t end, const ThreadInfo& /*thread*/) {
      ChainRun(&plan_, leaves, context.call.output().data).apply(begin, end);
    });
  }

 private:
  ChainPlan plan_;
  WorkSplit split_;
};

LeafData data_of(std::span<Tensor* const> leaves, const float* product) {
  LeafData data;
  size_t count = 0;
  if (product) data[count++] = product;
  for (const Tensor* leaf : leaves) data[count++] = leaf->data;
  return data;
}

std::span<Tensor* const> fused_leaves(const OpCall& call) {
  return call.inputs.subspan(std::min(kGemmInputs, call.inputs.size()));
}

class ChainKernel final : public Kernel {
 public:
  explicit ChainKernel(Chain chain) : chain_(std::move(chain)) {}

  Task plan(const OpCall& call, int threads) const override {
    std::vector<Shape> leaves;
    uint32_t may_overwrite = 0;
    bool is_all_float = call.output().type == ElementType::kFloat32;
    for (const Tensor* input : call.inputs) {
      if (size_of(input->type) == size_of(call.output().type)) may_overwrite |= 1U << leaves.size();
      is_all_float &= input->type == ElementType::kFloat32;
      leaves.push_back(input->shape);
    }
    return {.name = is_all_float ? "elementwise_f32" : "elementwise",
            .run = [pass = ChainPass(chain_, leaves, call.output().shape, threads)](
                       const RunContext& context) { pass.run(context, data_of(context.call.inputs, nullptr)); },
            .may_overwrite = may_overwrite};
  }

 private:
  Chain chain_;
};

/// The first links of a chain, which a producer applies while its sums are in registers.
struct RegisterLinks {
  uint32_t residual_leaf = 0;
  float min = -INFINITY;
  float max = INFINITY;

  /// Removes them from `chain`.
  static RegisterLinks take(Chain& chain, std::span<const Shape> leaves, bool takes_residual) {
    const auto next_is = [&](const kernels::ElementwiseFunction& function) {
      return !chain.links.empty() && chain.links[0].function == &function && !chain.reads(0, 1);
    };
    RegisterLinks taken;
    if (takes_residual && next_is(kernels::kAdd) && (chain.links[0].a == 0) != (chain.links[0].b == 0)) {
      const uint32_t other = chain.links[0].a + chain.links[0].b;
      if (leaves[other].count() == leaves[0].count()) {
        taken.residual_leaf = other;
        chain.drop_first_link();
      }
    }
    if (next_is(kernels::kClip) && chain.links[0].a == 0) {
      taken.min = chain.links[0].first;
      taken.max = chain.links[0].second;
      chain.drop_first_link();
    }
    return taken;
  }
};

class FusedGemmKernel final : public Kernel {
 public:
  FusedGemmKernel(GemmAlgorithmPtr producer, const Node& node, const TileChoice& tile)
      : producer_(std::move(producer)),
        op_(definition_of(node.type)),
        chain_(node.epilogue ? node.epilogue->chain : Chain{.leaf_count = 1}),
        tile_(tile) {
    packed_inputs = producer_->packs_weights ? 0b110 : 0;
  }

  Task plan(const OpCall& call, int threads) const override {
    Tensor product{ElementType::kFloat32};
    Tensor* const output = &product;
    op_.infer(unfused_call(call, output));
    GemmTask task = producer_->plan(unfused_call(call, output), tile_.rows(), threads);
    if (!task.run) task = by_reference(product.shape);
    std::vector<Shape> leaves{product.shape};
    for (const Tensor* leaf : fused_leaves(call)) leaves.push_back(leaf->shape);
    if (product.count() == call.output().count()) return in_one_pass(std::move(task), leaves, call);
    return in_two_passes(std::move(task), leaves, call.output().shape, threads);
  }

 private:
  Task in_one_pass(GemmTask task, std::span<const Shape> leaves, const OpCall& call) const {
    Chain rest = chain_;
    const RegisterLinks links = RegisterLinks::take(rest, leaves, task.takes_residual);
    const bool frees_residual = links.residual_leaf != 0 && !rest.reads(links.residual_leaf, 0);
    std::optional<ChainPlan> plan;
    if (!rest.links.empty()) plan.emplace(std::move(rest), leaves, call.output().shape);
    const double operations = op_.operations(call);
    return {
        .name = task.name,
        .run =
            [this, run = std::move(task.run), plan = std::move(plan), links, operations](const RunContext& context) {
              auto* out = context.call.output().as<float>();
              const LeafData data = data_of(fused_leaves(context.call), out);
              const auto* residual =
                  static_cast<const float*>(links.residual_leaf != 0 ? data[links.residual_leaf] : nullptr);
              run(context, tile_.after(operations),
                  {out, residual, links.min, links.max, plan ? &*plan : nullptr, data});
            },
        .scratch_bytes = task.scratch_bytes,
        .may_overwrite = frees_residual ? 1U << (kGemmInputs - 1 + links.residual_leaf) : 0};
  }

  /// For when the chain broadcasts the product to something larger, which only the run's shapes can show.
  Task in_two_passes(GemmTask task, std::span<const Shape> leaves, const Shape& output, int threads) const {
    const auto offset = round_up<int64_t>(task.scratch_bytes, Buffer::kAlignment);
    return {.name = task.name,
            .run =
                [this, run = std::move(task.run), pass = ChainPass(chain_, leaves, output, threads),
                 offset](const RunContext& context) {
                  auto* product = reinterpret_cast<float*>(context.scratch + offset);
                  run(context, tile_.now(), {.out = product});
                  pass.run(context, data_of(fused_leaves(context.call), product));
                },
            .scratch_bytes = offset + checked_byte_size(ElementType::kFloat32, leaves[0])};
  }

  GemmTask by_reference(const Shape& shape) const {
    const auto run = [this, shape](const RunContext& context, kernels::GemmTile /*tile*/, const EpilogueRun& epilogue) {
      Tensor product{ElementType::kFloat32, shape, epilogue.out};
      Tensor* const output = &product;
      ReferenceUse::note();
      op_.evaluate(unfused_call(context.call, output));
      for (float& x : std::span(epilogue.out, product.count())) x = std::min(std::max(x, epilogue.min), epilogue.max);
      epilogue.rest_run().apply(0, product.count());
    };
    return {.name = "reference", .run = run, .takes_residual = false};
  }

  GemmAlgorithmPtr producer_;
  const OpDef& op_;
  Chain chain_;
  TileChoice tile_;
};

}  // namespace

bool Weights::are_constant(const Graph& graph, const Node& node) {
  const Constant* weights = graph.values[node.inputs[1]].constant.get();
  if (!weights || weights->bytes() == 0) return false;
  return node.input(2) == kNoValue || graph.values[node.inputs[2]].constant;
}

Weights Weights::load(const Graph& graph, const Node& node) {
  return {graph.values[node.inputs[1]].constant->load(),
          node.input(2) == kNoValue ? Tensor{} : graph.values[node.inputs[2]].constant->load()};
}

KernelPtr make_fused_gemm_kernel(GemmAlgorithmPtr producer, const Node& node, const TileChoice& tile) {
  return std::make_unique<FusedGemmKernel>(std::move(producer), node, tile);
}

KernelPtr compile_chain(const KernelRequest& request) {
  return std::make_unique<ChainKernel>(request.node.epilogue->chain);
}

}  // namespace lanewise
