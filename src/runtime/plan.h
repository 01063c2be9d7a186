#pragma once

#include <memory>
#include <vector>

#include "runtime/arena_layout.h"
#include "runtime/program.h"

namespace lanewise {

struct PlannedStep {
  const Step* step = nullptr;
  OpCall call;
  /// Without a `run` when the planner has already put its outputs in place.
  Task task;
};

/// A segment made ready for one set of input shapes.
struct Plan {
  /// A slot whose data lies at `offset` from a base: the arena, or the data of the slot `source`.
  struct Binding {
    Slot slot = 0;
    Slot source = 0;
    int64_t offset = 0;
  };
  struct OwnedBlock {
    Slot slot = 0;
    int64_t bytes = 0;
  };

  /// By slot.
  std::vector<Tensor> tensors;
  std::vector<Need> needs;
  std::vector<Tensor*> operands;
  std::vector<PlannedStep> steps;

  ArenaSize arena;
  std::vector<ArenaBlock> layout;
  int64_t scratch_bytes = 0;
  std::vector<Binding> in_arena;
  /// The arena that `in_arena` was last applied to.
  void* bound_arena = nullptr;
  /// Blocks that outlive the segment. They begin at the data of their slots.
  std::vector<OwnedBlock> owned;
  /// Slots that their own steps give memory, as GrowCache does.
  std::vector<Slot> self_placed;
  /// Slots that lie within an input or an owned block.
  std::vector<Binding> in_other;
  /// The segment's outputs, each with the slot whose owner it shares.
  std::vector<Binding> outputs;

  /// Whether it holds for the segment's needs, and for the inputs that are now in `program.values`.
  bool fits(const Segment& segment, const Program& program) const;
};

/// Infers shapes from the inputs in `program.values`, runs the shape arithmetic, and lays out the memory.
std::unique_ptr<Plan> make_plan(const Segment& segment, const Program& program, int threads);

/// Fits a plan that has the segment's `needs` to the inputs that are now there. Only the steps whose operands have
/// changed are planned again, and the arena's layout stays while everything fits it. After an error the plan is void.
void revise_plan(Plan& plan, const Segment& segment, const Program& program, int threads);

}  // namespace lanewise
