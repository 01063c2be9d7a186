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
/// In all, which only a slow or busy machine needs.
constexpr double kMostMilliseconds = 200;
/// For the steps' first passes, and for their repeats. Planning comes before both, and spares the first run as much.
constexpr double kMillisecondsOfRun = 20;
constexpr double kMillisecondsOfRepeats = 40;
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

/// Says which steps to repeat, and ends the run when its time is spent.
class Director {
 public:
  bool operator()(const Node& node, const Graph& graph) {
    const double time = last_ > 0 ? now_in_milliseconds() - last_ : 0;
    (repeats_ > 0 ? repeat_time_ : run_time_) += time;
    if (run_time_ > kMillisecondsOfRun || repeat_time_ > kMillisecondsOfRepeats) fail(ErrorCode::kTimeout, "enough");
    pause_point();
    last_ = now_in_milliseconds();
    const size_t kind = kind_of(node, graph);
    if (seen_kinds[kind]) return false;
    if (repeats_++ == 0) step_end_ = repeat_time_ + kMillisecondsOfStep;
    if (repeats_ < kMostRepeats && repeat_time_ < step_end_) return true;
    seen_kinds[kind] = true;
    repeats_ = 0;
    return false;
  }

 private:
  double last_ = 0;
  double run_time_ = 0;
  double repeat_time_ = 0;
  /// Of the current step: its repeats so far, and the `repeat_time_` at which they end.
  int repeats_ = 0;
  double step_end_ = 0;
};

void run_with_repeats(Session& session) {
  std::vector<Tensor> inputs;
  for (const Port& port : session.inputs()) inputs.push_back(make_input(port));
  Director director;
  const auto ask = [&](const Node& node, const Graph& graph) { return director(node, graph); };
  const RunOptions::Repeat repeat(ask);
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
