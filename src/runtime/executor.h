#pragma once

#include <optional>
#include <vector>

#include "runtime/loop_state.h"
#include "runtime/profiler.h"
#include "runtime/run_options.h"
#include "runtime/workspace.h"

namespace lanewise {

/// Runs a program step by step. Its stack is explicit, so it can stop between any two steps, within loops too.
class Executor {
 public:
  Executor(Workspace& workspace, Profiler& profiler, int threads, bool threads_may_rest)
      : workspace_(workspace), profiler_(profiler), threads_(threads), threads_may_rest_(threads_may_rest) {}

  /// Takes the tensors out of `inputs`, which are in the order of the graph's.
  void start(Program& program, std::vector<Tensor>& inputs, const RunOptions& options);
  /// Works until the run is done (true), or for about `slice` milliseconds unless that is 0. An error ends the run.
  bool resume(double slice);
  /// The graph's outputs, once `resume` has returned true.
  std::vector<Tensor> finish();
  void cancel();

 private:
  struct Frame {
    Program* program = nullptr;
    size_t segment = 0;
    /// The open plan of that segment, and its next step.
    Plan* plan = nullptr;
    size_t step = 0;
    std::optional<LoopState> loop;

    bool is_done() const { return segment == program->segments.size(); }
    Segment& current() const { return program->segments[segment]; }
  };

  bool work(double slice);
  int threads_for_step() const;
  void check_stop() const;
  void advance();
  void enter(Program& program, std::vector<Tensor>& inputs);
  std::vector<Tensor> leave();
  void run_planned_step(Frame& frame);
  void run_allocating_step(Frame& frame);
  void return_from_subprogram();
  void continue_loop(Frame& frame);
  void complete_allocating_step(Frame& frame, std::vector<Tensor> outputs);
  static void end_segment(Frame& frame);
  void observe(const Program& program, const OpCall& call) const;
  void add_context(Error& error) const;

  Workspace& workspace_;
  Profiler& profiler_;
  int threads_;
  bool threads_may_rest_;
  int ready_threads_ = 1;
  RunOptions options_;
  double deadline_ = 0;
  std::vector<Frame> frames_;
};

}  // namespace lanewise
