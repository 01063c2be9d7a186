#include "backends/simd/simd_backend.h"

#include "backends/simd/attention.h"
#include "backends/simd/block_product.h"
#include "backends/simd/int8/lowering.h"
#include "backends/simd/recurrent.h"
#include "backends/simd/settings.h"
#include "passes/fuse_attention.h"

namespace lanewise {
namespace {

/// Each returns null for a node that is not its own.
using KernelCompiler = KernelPtr (*)(const Graph&, const Node&, const SimdSettings&);

class SimdBackend final : public Backend {
 public:
  explicit SimdBackend(const SimdSettings& settings) : settings_(settings) {}

  std::string_view id() const override { return "simd"; }

  void lower(Graph& graph) override {
    fuse_attention(graph);
    lower_int8(graph, settings_);
  }

  KernelPtr compile(const Graph& graph, const Node& node) override {
    const std::initializer_list<KernelCompiler> compilers = {compile_attention, compile_rotation, compile_block_product,
                                                             compile_recurrent, compile_int8};
    for (const KernelCompiler compiler : compilers) {
      if (KernelPtr kernel = compiler(graph, node, settings_)) return kernel;
    }
    return nullptr;
  }

 private:
  SimdSettings settings_;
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
      {"winograd", true, "Lets float 3x3 convolutions use Winograd's algorithm, which enlarges their weights."},
      {"tile", "auto", "The width of float product tiles; 'auto' times both once.", {"auto", "narrow", "wide"}},
  };
}

std::unique_ptr<Backend> make_simd_backend(const ParsedOptions& options, const MemInfo& memory) {
  return std::make_unique<SimdBackend>(SimdSettings{
      .cpu = chosen_cpu(options["cpuModel"].as_string()),
      .memory_policy = memory.policy,
      .exact_rounding = options["exactRounding"].as_bool(),
      .int8_weights = options["weights"].as_string() == "int8",
      .winograd = options["winograd"].as_bool() && memory.policy == MemoryPolicy::kNormal,
      .wide_tiles = options["tile"].as_string() == "wide",
  });
}

}  // namespace lanewise
