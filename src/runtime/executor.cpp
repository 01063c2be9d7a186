#include "runtime/executor.h"

#include <algorithm>

#include "base/interrupt.h"
#include "ops/registry.h"
#include "ops/standard/ops.h"
#include "platform/thread_payoff.h"
#include "platform/thread_pool.h"
#include "runtime/needs.h"

namespace lanewise {
namespace {

void release_values(Program& program) {
  const auto release = [&](ValueId id) {
    if (!program.is_constant[id]) program.values[id] = {};
  };
  for (const ValueId id : program.graph->inputs) release(id);
  for (const ValueId id : program.graph->outputs) release(id);
}

Tensor transposed(Tensor tensor, const Shape& order) {
  const Node node{.op = &definition_of(ops::Transpose), .type = ops::Transpose, .attributes = {{attr::perm, order}}};
  Tensor result{tensor.type};
  Tensor* const operands[] = {&tensor, &result};
  evaluate_allocating({node, std::span(operands).first(1), std::span(operands).last(1)});
  return result;
}

}  // namespace

void Executor::start(Program& program, std::vector<Tensor>& inputs, const RunOptions& options) {
  cancel();
  workspace_.begin_run();
  options_ = options;
  deadline_ = options.timeout > 0 ? now_in_milliseconds() + options.timeout : 0;
  if (options.profile) profiler_.start();
  enter(program, inputs);
}

bool Executor::resume(double slice) {
  if (frames_.empty()) fail(ErrorCode::kInternal, "no run was started");
  try {
    return work(slice);
  } catch (...) {
    cancel();
    throw;
  }
}

bool Executor::work(double slice) {
  ready_threads_ = threads_ > 1 ? std::min(threads_, ready_threads()) : 1;
  const double pause = slice > 0 ? now_in_milliseconds() + slice : 0;
  const auto is_done = [&] { return frames_.size() == 1 && frames_[0].is_done(); };
  const auto check = [this](int64_t /*steps*/) { check_stop(); };
  const InterruptWatch watch(check);
  try {
    while (!is_done()) {
      advance();
      if (is_done()) break;
      check_stop();
      if (pause > 0 && now_in_milliseconds() > pause) return false;
    }
  } catch (Error& error) {
    add_context(error);
    throw;
  }
  return true;
}

int Executor::threads_for_step() const {
  const bool may_rest = threads_may_rest_ && ready_threads_ > 1;
  return may_rest && thread_payoff().is_resting(ThreadPayoff::Clock::now()) ? 1 : ready_threads_;
}

void Executor::check_stop() const {
  const Cancellation& signal = cancellation();
  const uint32_t running = signal.running.load(std::memory_order_relaxed);
  if (running != 0 && running == signal.cancelled.load(std::memory_order_relaxed)) {
    fail(ErrorCode::kTimeout, "the run was stopped.");
  }
  if (deadline_ > 0 && now_in_milliseconds() > deadline_) {
    fail(ErrorCode::kTimeout, "the run took longer than its timeout of ", options_.timeout,
         " ms. Raise the timeout, or use smaller inputs.");
  }
}

std::vector<Tensor> Executor::finish() {
  if (frames_.size() != 1 || !frames_[0].is_done()) fail(ErrorCode::kInternal, "the run is not done");
  return leave();
}

void Executor::cancel() {
  if (frames_.empty()) return;
  workspace_.abandon_run();
  for (const Frame& frame : frames_) {
    Program& program = *frame.program;
    for (size_t id = 0; id < program.values.size(); ++id) {
      if (!program.is_constant[id]) program.values[id] = {};
    }
  }
  frames_.clear();
}

[[gnu::noinline]] void Executor::add_context(Error& error) const {
  for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame) {
    if (frame->is_done()) continue;
    if (frame->current().allocates()) {
      error.add_context(frame->current().steps[0].node->describe());
    } else if (frame->plan && frame->step < frame->plan->steps.size()) {
      error.add_context(frame->plan->steps[frame->step].call.node.describe());
    }
  }
}

// What is not done for each step stays out of line, or the engine would take a core from the first runs to optimise it.
void Executor::advance() {
  Frame& frame = frames_.back();
  if (frame.is_done()) return return_from_subprogram();
  if (frame.current().allocates()) return run_allocating_step(frame);
  if (!frame.plan) frame.plan = &workspace_.open(frame.current(), *frame.program);
  if (frame.step < frame.plan->steps.size()) run_planned_step(frame);
  if (frame.step == frame.plan->steps.size()) {
    workspace_.close(frame.current(), *frame.program);
    end_segment(frame);
  }
}

void Executor::enter(Program& program, std::vector<Tensor>& inputs) {
  frames_.push_back({&program});
  for (size_t i = 0; i < inputs.size(); ++i) program.values[program.graph->inputs[i]] = std::move(inputs[i]);
}

std::vector<Tensor> Executor::leave() {
  Program& program = *frames_.back().program;
  std::vector<Tensor> outputs;
  outputs.reserve(program.graph->outputs.size());
  for (const ValueId id : program.graph->outputs) outputs.push_back(program.values[id]);
  release_values(program);
  frames_.pop_back();
  return outputs;
}

[[gnu::noinline]] void Executor::end_segment(Frame& frame) {
  for (const ValueId id : frame.current().released) frame.program->values[id] = {};
  frame = {frame.program, frame.segment + 1};
}

void Executor::run_planned_step(Frame& frame) {
  const PlannedStep& planned = frame.plan->steps[frame.step];
  if (planned.task.run) {
    const double began = options_.profile ? Profiler::begin_step() : 0;
    do {
      planned.task.run({planned.call, workspace_.scratch(), threads_for_step()});
    } while (options_.repeat && (*options_.repeat)(planned.call.node, *frame.program->graph));
    if (options_.profile) profiler_.record(*planned.step, planned.call, planned.task.name, began);
  }
  if (options_.observe) observe(*frame.program, planned.call);
  ++frame.step;
}

[[gnu::noinline]] void Executor::observe(const Program& program, const OpCall& call) const {
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const Value& value = program.graph->values[call.node.outputs[i]];
    const Tensor& tensor = call.output(i);
    if (value.name.empty() || tensor.type == ElementType::kSequence) continue;
    // A node that only restores the file's layout or type repeats what has been shown.
    const ValueId source = call.node.input(0);
    if (source != kNoValue && program.graph->values[source].name == value.name) continue;
    Tensor shown = value.named_order.rank() > 0 ? transposed(tensor, value.named_order) : tensor;
    if (value.named_signed) {
      shown = Tensor::copy_of(ElementType::kInt8, shown.shape, shown.data);
      for (uint8_t& byte : std::span(shown.as<uint8_t>(), shown.count())) byte ^= 0x80;
    }
    (*options_.observe)(value.name, shown);
  }
}

[[gnu::noinline]] void Executor::run_allocating_step(Frame& frame) {
  Step& step = frame.current().steps[0];
  if (need_of(frame.current(), step) == Need::kNothing) return end_segment(frame);
  const Node& node = *step.node;
  std::vector<Tensor> inputs(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.inputs[i] != kNoValue) inputs[i] = frame.program->values[node.inputs[i]];
  }
  // An operator may then reuse an input that it alone holds.
  for (const ValueId id : frame.current().released) frame.program->values[id] = {};
  if (node.is(ops::If)) {
    Program& branch = step.subprograms[single_integer(inputs[0], "condition") != 0 ? 0 : 1];
    inputs.erase(inputs.begin());
    return enter(branch, inputs);
  }
  if (node.is(ops::Loop)) {
    frame.loop.emplace(node, std::move(inputs));
    return continue_loop(frame);
  }

  std::vector<Tensor> outputs(node.outputs.size());
  std::vector<Tensor*> operands;
  for (Tensor& input : inputs) operands.push_back(input ? &input : nullptr);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].type = frame.program->graph->values[node.outputs[i]].type;
    operands.push_back(&outputs[i]);
  }
  const OpCall call{node, std::span(operands).first(inputs.size()), std::span(operands).last(outputs.size())};
  const double began = options_.profile ? Profiler::begin_step() : 0;
  const Task task = step.kernel ? step.kernel->plan(call, ready_threads_) : Task{"reference"};
  task.run ? task.run({call, nullptr, ready_threads_}) : node.op->evaluate(call);
  if (options_.profile) profiler_.record(step, call, task.name, began);
  if (options_.observe) observe(*frame.program, call);
  complete_allocating_step(frame, std::move(outputs));
}

[[gnu::noinline]] void Executor::return_from_subprogram() {
  std::vector<Tensor> results = leave();
  Frame& frame = frames_.back();
  if (!frame.loop) return complete_allocating_step(frame, std::move(results));
  frame.loop->end_iteration(std::move(results));
  continue_loop(frame);
}

void Executor::continue_loop(Frame& frame) {
  if (!frame.loop) return;
  if (!frame.loop->goes_on()) return complete_allocating_step(frame, frame.loop->finish());
  std::vector<Tensor> inputs = frame.loop->begin_iteration();
  enter(frame.current().steps[0].subprograms[0], inputs);
}

void Executor::complete_allocating_step(Frame& frame, std::vector<Tensor> outputs) {
  const Segment& segment = frame.current();
  const auto slots = std::span(segment.steps[0].operands).last(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const bool is_read = segment.needs[slots[i]] == Need::kData;
    frame.program->values[segment.values[slots[i]].id] =
        is_read ? outputs[i].owned() : Tensor{outputs[i].type, outputs[i].shape};
  }
  end_segment(frame);
}

}  // namespace lanewise
