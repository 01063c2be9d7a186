#include "backends/simd/simd_backend.h"

#include <algorithm>

#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/kernel_choice.h"
#include "backends/simd/lowering/lowerings.h"
#include "ops/registry.h"

namespace lanewise {
namespace {

/// What enlarged weights may add to one session under the normal memory policy.
constexpr int64_t kSpareBytes = int64_t{256} << 20;

/// A kernel that several nodes use.
class SharedKernel final : public Kernel {
 public:
  explicit SharedKernel(std::shared_ptr<const Kernel> kernel) : kernel_(std::move(kernel)) {
    packed_inputs = kernel_->packed_inputs;
  }
  Task plan(const OpCall& call, int threads) const override { return kernel_->plan(call, threads); }

 private:
  std::shared_ptr<const Kernel> kernel_;
};

/// An integer layer packs its weights together with its quantization, so only layers that are alike share them.
std::optional<PackedLayers::Form> integer_layer_form(const Graph& graph, const Node& node) {
  if (!node.has(kLayer) || !node.has(kQuantized) || node.epilogue || !graph.values[node.inputs[1]].constant)
    return std::nullopt;
  PackedLayers::Form form{node.type, node.attributes};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    Tensor& operand = form.operands.emplace_back();
    if (i == 1 || node.inputs[i] == kNoValue) continue;
    const Value& value = graph.values[node.inputs[i]];
    operand = value.constant ? value.constant->load() : Tensor{value.type, value.is_static() ? *value.shape : Shape{}};
  }
  return form;
}

class SimdBackend final : public Backend {
 public:
  SimdBackend(const SimdSettings& settings, int64_t spare_bytes) : settings_(settings), gemms_(settings, spare_bytes) {}

  std::string_view id() const override { return "simd"; }

  void lower(Graph& graph) override {
    for (const Lowering& lowering : linked_lowerings()) lowering.run(graph, settings_);
    check_fused_nodes_have_rows(graph);
  }

  KernelPtr compile(const Graph& graph, const Node& node) override {
    const auto choose = [&] { return choose_kernel({graph, node, settings_, &gemms_}).kernel; };
    std::optional<PackedLayers::Form> form = integer_layer_form(graph, node);
    if (!form) return choose();
    auto kernel = integer_layers_.share(graph.values[node.inputs[1]].constant, std::move(*form),
                                        [&] { return std::shared_ptr<const Kernel>(choose()); });
    return kernel ? std::make_unique<SharedKernel>(std::move(kernel)) : nullptr;
  }

  double measure_ceiling(bool integer) const override {
    if (!integer) return measure_tile(settings_.tile.now());
    const std::vector<Int8Support> int8 = linked_int8_support();
    return int8.empty() ? 0 : int8[0].measure_ceiling(settings_);
  }

 private:
  SimdSettings settings_;
  GemmCompiler gemms_;
  PackedLayers integer_layers_;
};

CpuModel chosen_cpu(const std::string& name) {
  const CpuInfo& cpu = cpu_info();
  if (name == "auto") return cpu.model;
  const std::optional<CpuModel> model = parse_cpu_model(name);
  if (!model || !cpu.can_run(*model)) {
    fail(ErrorCode::kInvalidOption, "the simd option cpuModel is ", Quoted{name},
         ", whose kernels would give wrong answers here. This machine's model is ", Quoted{to_string(cpu.model)}, ".");
  }
  return *model;
}

}  // namespace

std::vector<OptionDeclaration> declare_simd_options() {
  return {
      {"cpuModel",
       "auto",
       "The CPU that kernels are chosen for. One whose instructions behave otherwise here is refused.",
       {"auto", "simd", "relaxed", "relaxed-sdot", "relaxed-udot", "simd-r32", "relaxed-r32", "relaxed-sdot-r32",
        "relaxed-udot-r32"}},
      {"exactRounding", false,
       "Requantizes integer layers bit for bit as the reference backend does, a little slower."},
      {"weights", "model", "With 'int8', quantizes the weights of float matrix products at load.", {"model", "int8"}},
      {"winograd", true,
       "Lets float convolutions with 3 or more taps use Winograd's algorithm, which enlarges their weights."},
      {"tile",
       "auto",
       "The width of float product tiles; 'auto' times both after the first few runs.",
       {"auto", "narrow", "wide"}},
  };
}

SimdSettings simd_settings(const ParsedOptions& options, const MemInfo& memory) {
  const CpuModel cpu = chosen_cpu(options["cpuModel"].as_string());
  return {
      .cpu = cpu,
      .memory_policy = memory.policy,
      .exact_rounding = options["exactRounding"].as_bool(),
      .int8_weights = options["weights"].as_string() == "int8",
      .winograd = options["winograd"].as_bool() && memory.policy == MemoryPolicy::kNormal,
      .tile = TileChoice(cpu, options["tile"].as_string()),
  };
}

std::unique_ptr<Backend> make_simd_backend(const ParsedOptions& options, const MemInfo& memory) {
  const SimdSettings settings = simd_settings(options, memory);
  if (settings.int8_weights && linked_int8_support().empty()) fail_not_linked("the option weights: 'int8'");
  return std::make_unique<SimdBackend>(settings, std::min(kSpareBytes, (memory.ceiling - memory.in_use) / 4));
}

}  // namespace lanewise
