#include "runtime/rehearsal.h"

#include <algorithm>
#include <bitset>
#include <new>

#include "base/error.h"
#include "ops/quantized/ops.h"
#include "platform/pausing.h"
#include "runtime/profiler.h"

namespace lanewise {
namespace {

/// A smaller model's runs are over too soon to gain.
constexpr int64_t kLeastWeightBytes = int64_t{1} << 20;
/// A run that needs more is long enough to get its own kernels optimised.
constexpr int64_t kMostBytes = int64_t{16} << 20;
constexpr double kMostMilliseconds = 60;
constexpr double kMillisecondsOfStep = 4;
constexpr int kMostRepeats = 64;
/// For each dynamic axis but the first.
constexpr int64_t kDynamicSize = 16;

/// By a hash of a step's kind. A clash costs only speed.
using Kinds = std::bitset<4096>;
Kinds seen_kinds;

/// Steps of one kind most likely call the same kernels.
size_t kind_of(const Node& node, const Graph& graph) {
  const Value& output = graph.values[node.outputs[0]];
  const int64_t width = output.rank() > 0 ? (*output.shape)[output.rank() - 1] : 0;
  auto hash = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(node.op));
  for (const auto part : {static_cast<uint32_t>(width), static_cast<uint32_t>(output.type),
                          static_cast<uint32_t>(2 * node.inputs.size() + (node.epilogue ? 1 : 0))}) {
    hash = (hash ^ part) * 0x9E3779B1U;
  }
  return (hash >> 16) % Kinds().size();
}

/// False if a step has effects that a user could see, as their own operators and the random ones do.
bool collect_kinds(const Program& program, Kinds& kinds) {
  for (const Segment& segment : program.segments) {
    for (const Step& step : segment.steps) {
      if (step.node->has(kImpure) && !step.node->is(ops::DequantizeWeights)) return false;
      if (step.kernel) kinds[kind_of(*step.node, *program.graph)] = true;
      for (const Program& inner : step.subprograms) {
        if (!collect_kinds(inner, kinds)) return false;
      }
    }
  }
  return true;
}

/// Ones, which serve as a mask, an index and a length alike.
Tensor make_input(const Port& port) {
  Shape shape = *port.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == kUnknownDim) shape[axis] = axis == 0 ? 1 : kDynamicSize;
  }
  Tensor tensor = Tensor::zeros(port.type, shape);
  if (port.type == ElementType::kFloat32) {
    std::fill_n(tensor.as<float>(), tensor.count(), 1.0F);
  } else if (is_integer(port.type)) {
    for (size_t i = 0; i < tensor.count(); ++i) tensor.as<uint8_t>()[i * size_of(port.type)] = 1;
  }
  return tensor;
}

void run_with_repeats(Session& session) {
  std::vector<Tensor> inputs;
  for (const Port& port : session.inputs()) inputs.push_back(make_input(port));
  int repeats = 0;
  double step_end = 0;
  const auto wants_more = [&](const Node& node, const Graph& graph) {
    pause_point();
    const size_t kind = kind_of(node, graph);
    if (seen_kinds[kind]) return false;
    if (repeats++ == 0) step_end = now_in_milliseconds() + kMillisecondsOfStep;
    if (repeats < kMostRepeats && now_in_milliseconds() < step_end) return true;
    seen_kinds[kind] = true;
    repeats = 0;
    return false;
  };
  const RunOptions::Repeat repeat(wants_more);
  session.start(inputs, {.timeout = kMostMilliseconds, .repeat = &repeat});
  session.resume(0);
}

}  // namespace

void rehearse(Session& session, const Program& program, MemoryAccount& account) {
  const auto is_plain = [](const Port& port) {
    return port.shape && port.kind == PortKind::kTensor && !port.is_optional;
  };
  if (account.used < kLeastWeightBytes || !std::ranges::all_of(session.inputs(), is_plain)) return;
  Kinds kinds;
  if (!collect_kinds(program, kinds) || (kinds & ~seen_kinds).none()) return;
  const int64_t limit = account.limit;
  account.limit = std::min(limit, account.charged() + kMostBytes);
  try {
    run_with_repeats(session);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the inputs may not suit the model, or the time is up.
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }
  // While there is a limit, this also drops the plans.
  session.reset();
  account.limit = limit;
  seen_kinds |= kinds;
}

}  // namespace lanewise
