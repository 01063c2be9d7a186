#include "backends/simd/simd_backend.h"

#include <algorithm>

#include "backends/simd/conversion.h"
#include "backends/simd/f32/attention.h"
#include "backends/simd/f32/choose_algorithm.h"
#include "backends/simd/f32/nbit_gemm.h"
#include "backends/simd/f32/positions.h"
#include "backends/simd/f32/recurrent.h"
#include "backends/simd/f32/reductions.h"
#include "backends/simd/lowering/fuse_chains.h"
#include "backends/simd/lowering/lower_int8.h"
#include "backends/simd/movement/movement.h"
#include "backends/simd/settings.h"
#include "passes/optimize/fold_into_weights.h"
#include "passes/optimize/fuse_attention.h"
#include "passes/optimize/quantize_weights.h"
#include "passes/optimize/recognise_functions.h"
#include "passes/optimize/sink_transposes.h"

namespace lanewise {
namespace {

/// Each returns null for a node that is not its own.
using KernelCompiler = KernelPtr (*)(const Graph&, const Node&, const SimdSettings&);

constexpr KernelCompiler kCompilers[] = {
    compile_int8,       compile_chain,     compile_pool,      compile_reduction, compile_movement,  compile_resize,
    compile_conversion, compile_attention, compile_positions, compile_nbit_gemm, compile_recurrent,
};

/// What enlarged weights may add to one session under the normal memory policy.
constexpr int64_t kSpareBytes = int64_t{256} << 20;

class SimdBackend final : public Backend {
 public:
  SimdBackend(const SimdSettings& settings, int64_t spare_bytes)
      : settings_(settings), products_(settings, spare_bytes) {}

  std::string_view id() const override { return "simd"; }

  void lower(Graph& graph) override {
    fuse_attention(graph);
    sink_transposes(graph);
    recognise_functions(graph);
    fold_into_weights(graph);
    if (settings_.int8_weights) quantize_weights(graph);
    lower_int8(graph, settings_);
    fuse_chains(graph);
  }

  KernelPtr compile(const Graph& graph, const Node& node) override {
    if (KernelPtr kernel = products_.compile(graph, node)) return kernel;
    for (const KernelCompiler compiler : kCompilers) {
      if (KernelPtr kernel = compiler(graph, node, settings_)) return kernel;
    }
    return nullptr;
  }

  double measure_ceiling(bool integer) const override {
    return integer ? measure_int8_ceiling(settings_) : measure_tile(settings_.tile.now());
  }

 private:
  SimdSettings settings_;
  GemmCompiler products_;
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

std::unique_ptr<Backend> make_simd_backend(const ParsedOptions& options, const MemInfo& memory) {
  const CpuModel cpu = chosen_cpu(options["cpuModel"].as_string());
  const SimdSettings settings{
      .cpu = cpu,
      .memory_policy = memory.policy,
      .exact_rounding = options["exactRounding"].as_bool(),
      .int8_weights = options["weights"].as_string() == "int8",
      .winograd = options["winograd"].as_bool() && memory.policy == MemoryPolicy::kNormal,
      .tile = TileChoice(cpu, options["tile"].as_string()),
  };
  return std::make_unique<SimdBackend>(settings, std::min(kSpareBytes, (memory.ceiling - memory.in_use) / 4));
}

}  // namespace lanewise
