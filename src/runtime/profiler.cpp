#include "runtime/profiler.h"

#include <chrono>

#include "ops/reference_use.h"

namespace lanewise {

double now_in_milliseconds() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Profiler::start() {
  nodes_.clear();
  steps_.clear();
  positions_.clear();
  start_ = now_in_milliseconds();
}

double Profiler::begin_step() {
  ReferenceUse::take();
  return now_in_milliseconds();
}

void Profiler::record(const Step& step, const OpCall& call, std::string_view kernel, double began) {
  const double time = now_in_milliseconds() - began;
  const Node& node = *step.node;
  const auto [position, is_new] = positions_.try_emplace(&step, nodes_.size());
  if (is_new) {
    steps_.push_back(&step);
    nodes_.push_back({
        .name = node.name,
        .op = node.origin.empty() ? node.type->name : node.origin,
        .backend = step.backend ? step.backend->id() : "reference",
        .kernel = kernel,
        .start = began - start_,
        .is_integer = call.optional(0) && is_integer(call.input(0).type),
    });
  }
  NodeProfile& profile = nodes_[position->second];
  if (ReferenceUse::take() && profile.backend != "reference") profile.backend = profile.kernel = "reference";
  if (profile.backend != "reference") profile.kernel = kernel;
  profile.dims = call.output().shape;
  profile.time += time;
  profile.operations += node.op->operations ? node.op->operations(call) : static_cast<double>(call.output().count());
}

double Profiler::ceiling_of(const Backend& backend, bool integer) {
  for (const Ceiling& ceiling : ceilings_) {
    if (ceiling.backend == &backend && ceiling.integer == integer) return ceiling.value;
  }
  return ceilings_.emplace_back(&backend, integer, backend.measure_ceiling(integer)).value;
}

std::vector<NodeProfile> Profiler::report(int threads) {
  for (size_t i = 0; i < nodes_.size(); ++i) {
    const Backend* backend = steps_[i]->backend;
    if (backend && backend->id() == nodes_[i].backend)
      nodes_[i].ceiling = threads * ceiling_of(*backend, nodes_[i].is_integer);
  }
  return nodes_;
}

}  // namespace lanewise
