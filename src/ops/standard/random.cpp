// Random numbers, from the SplitMix64 generator.

#include <chrono>
#include <cmath>
#include <numbers>

#include "ops/shape_rules.h"
#include "ops/standard/ops.h"

namespace lanewise {
namespace {

uint64_t& state_of(const Attributes& attributes) {
  thread_local auto unseeded = static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
  return attributes.has(attr::state) ? *attributes[attr::state].as<uint64_t>() : unseeded;
}

/// In [0, 1), with only as many bits as keep it below 1 in float32.
double next_uniform(uint64_t& state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ bits >> 31) >> 40) * 0x1p-24;
}

void sketch_random(const Sketch& sketch) {
  const Attributes& attributes = sketch.attributes();
  const ElementType type = sketch.output().type = attributes[attr::to];
  if (!is_float(type)) fail(ErrorCode::kUnsupported, "it cannot make random ", type, " numbers");
  if (attributes.has(attr::state) && attributes[attr::state].bytes() != sizeof(uint64_t)) {
    fail(ErrorCode::kModelInvalid, "its state must be one int64");
  }
  sketch_with_rank(sketch, sketched_count(sketch, 0));
}

void evaluate_uniform(const OpCall& call) {
  uint64_t& state = state_of(call.attributes());
  const double low = call.attributes()[attr::low];
  const double width = call.attributes()[attr::high] - low;
  for (size_t i = 0, count = call.output().count(); i < count; ++i) {
    call.output().set_real(i, low + width * next_uniform(state));
  }
}

/// The Box-Muller transform, which gives two numbers at a time.
void evaluate_normal(const OpCall& call) {
  uint64_t& state = state_of(call.attributes());
  const double mean = call.attributes()[attr::mean];
  const double scale = call.attributes()[attr::deviation];
  for (size_t i = 0, count = call.output().count(); i < count; i += 2) {
    const double radius = scale * std::sqrt(-2 * std::log(1 - next_uniform(state)));
    const double angle = 2 * std::numbers::pi * next_uniform(state);
    call.output().set_real(i, mean + radius * std::cos(angle));
    if (i + 1 < count) call.output().set_real(i + 1, mean + radius * std::sin(angle));
  }
}

constexpr OpDef random_op(OpRef op, void (*evaluate)(const OpCall&)) {
  return {.type = op,
          .sketch = sketch_random,
          .infer = [](const OpCall& call) { call.output().shape = sizes_of(call.input(0)); },
          .evaluate = evaluate,
          .value_inputs = 0b1};
}

constexpr OpDef kOps[] = {
    random_op(ops::RandomUniform, evaluate_uniform),
    random_op(ops::RandomNormal, evaluate_normal),
};

}  // namespace

std::span<const OpDef> random_ops() { return kOps; }

}  // namespace lanewise
