#include "ops/quantized/minifloats.h"

#include "ops/shape_rules.h"

namespace lanewise {
namespace {

void sketch_rounding(const Sketch& sketch) {
  expect_real(sketch);
  sketch_like_input(sketch);
  sketch.output().type = ElementType::kFloat32;
}

void evaluate_rounding(const OpCall& call) {
  const Minifloat format = call.attributes()[attr::minifloat];
  const bool saturates = call.attributes()[attr::saturate];
  const PowerRounding rounding = call.attributes()[attr::round_mode];
  for (size_t i = 0, count = call.output().count(); i < count; ++i) {
    call.output().as<float>()[i] = round_to_minifloat(format, call.input(0).real_at(i), saturates, rounding);
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::RoundToMinifloat,
     .sketch = sketch_rounding,
     .infer = infer_like_input,
     .evaluate = evaluate_rounding},
};

}  // namespace

std::span<const OpDef> minifloat_ops() { return kOps; }

}  // namespace lanewise
