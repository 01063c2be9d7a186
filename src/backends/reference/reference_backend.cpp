#include "backends/reference/reference_backend.h"

namespace lanewise {
namespace {

class ReferenceKernel final : public Kernel {
 public:
  Task plan(const OpCall& call, int /*threads*/) const override {
    return {.name = call.node.type->name, .run = [](const RunContext& context) { evaluate_reference(context.call); }};
  }
};

class ReferenceBackend final : public Backend {
 public:
  std::string_view id() const override { return "reference"; }
  KernelPtr compile(const Graph& /*graph*/, const Node& node) override {
    return node.op->evaluate && !node.epilogue && !node.has(kAllocates) ? std::make_unique<ReferenceKernel>() : nullptr;
  }
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(const ParsedOptions& /*options*/, const MemInfo& /*memory*/) {
  return std::make_unique<ReferenceBackend>();
}

std::vector<OptionDeclaration> declare_reference_options() { return {}; }

}  // namespace lanewise
