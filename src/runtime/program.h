#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"

namespace lanewise {

struct Program;

/// An index into a segment's own list of values; -1 for an input that is left out.
using Slot = int32_t;

/// How much of a value a run has to work out for the outputs that it is asked for.
enum class Need : uint8_t { kNothing, kShape, kData };

/// A node with its kernel. Views and nodes that allocate their own outputs have none.
struct Step {
  const Node* node = nullptr;
  /// Forks of a session share it.
  std::shared_ptr<const Kernel> kernel;
  const Backend* backend = nullptr;
  std::vector<Program> subprograms;
  /// The inputs' slots, then the outputs'.
  std::vector<Slot> operands;
  /// Whether some shape depends on its result, so that it must run while planning.
  bool decides_shapes = false;
};

/// One of the values that a segment touches.
struct SegmentValue {
  ValueId id = kNoValue;
  /// Whether it comes from outside and is no constant.
  bool is_input = false;
  /// Whether a later segment or the caller needs it.
  bool is_output = false;
  /// For an input: whether shapes depend on its elements, so that a plan holds only for those elements.
  bool decides_shapes = false;
  /// The last step that touches it, counted from the segment's start.
  int32_t last_step = 0;
};

/// Consecutive steps whose shapes all follow from what is known before the first one runs; or else one step whose
/// outputs' sizes depend on data.
struct Segment {
  /// Its place among all the segments of the session, subprograms included.
  size_t index = 0;
  std::vector<Step> steps;
  std::vector<SegmentValue> values;
  /// By slot. `mark_needs` sets them.
  std::vector<Need> needs;
  std::vector<Slot> inputs;
  /// Values that nothing needs after this segment.
  std::vector<ValueId> released;

  bool allocates() const { return steps.front().node->has(kAllocates); }
};

/// A graph with its kernels compiled, split where planning has to wait for data.
struct Program {
  const Graph* graph = nullptr;
  std::vector<Segment> segments;
  /// By value: the constants, with data unless only kernels that packed them use them. During a run, also the
  /// values that pass between segments.
  std::vector<Tensor> values;
  std::vector<uint8_t> is_constant;
};

/// Compiles `graph`, which must outlive the program, and takes its constants. Numbers the segments from
/// `segment_count` on, and counts it up.
Program compile_program(Graph& graph, std::span<const std::unique_ptr<Backend>> backends, size_t& segment_count);

}  // namespace lanewise
