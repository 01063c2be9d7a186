#include "runtime/plan.h"

#include <algorithm>
#include <cstring>

#include "base/shown_order.h"
#include "ops/transformer/positions.h"
#include "runtime/needs.h"
#include "runtime/storage_map.h"

namespace lanewise {
namespace {

using Home = StorageMap::Home;

int64_t bytes_of(const Tensor& tensor) { return static_cast<int64_t>(tensor.bytes()); }

bool is_as_planned(const SegmentValue& value, Need need, const Tensor& given, const Tensor& planned) {
  if (need == Need::kNothing) return true;
  return given.type == planned.type && given.shape == planned.shape &&
         (!value.decides_shapes || need == Need::kShape || std::memcmp(given.data, planned.data, given.bytes()) == 0);
}

/// Makes a plan, or revises one that has been made. Its large parts are kept out of line: as one function they would
/// look hot after the first plans, and the engine would spend a core on optimising them during the first runs.
class Planner {
 public:
  Planner(Plan& plan, const Segment& segment, const Program& program, int threads)
      : plan_(plan),
        segment_(segment),
        program_(program),
        threads_(threads),
        storage_(segment),
        is_new_(plan.tensors.empty()),
        earlier_steps_(std::exchange(plan.steps, {})) {}

  void make() {
    if (is_new_) begin_plan();
    plan_.scratch_bytes = 0;
    plan_.self_placed.clear();
    add_inputs();
    plan_.steps.reserve(segment_.steps.size());
    for (const Step& step : segment_.steps) {
      try {
        const ShownOrder layout(program_.graph->values[step.node->outputs[0]].named_order);
        add_step(step);
      } catch (Error& error) {
        error.add_context(step.node->describe());
        throw;
      }
      ++position_;
      first_operand_ += step.operands.size();
    }
    add_bindings();
  }

 private:
  void begin_plan() {
    plan_.needs = segment_.needs;
    plan_.tensors.reserve(segment_.values.size());
    for (const SegmentValue& value : segment_.values) plan_.tensors.push_back({program_.graph->values[value.id].type});
    for (const Step& step : segment_.steps) {
      for (const Slot slot : step.operands) plan_.operands.push_back(slot < 0 ? nullptr : &plan_.tensors[slot]);
    }
  }

  [[gnu::noinline]] void add_inputs() {
    for (Slot slot = 0; slot < static_cast<Slot>(segment_.values.size()); ++slot) {
      const SegmentValue& value = segment_.values[slot];
      const Need need = plan_.needs[slot];
      if (need == Need::kNothing || (!value.is_input && !program_.is_constant[value.id])) continue;
      const Tensor& given = program_.values[value.id];
      Tensor& tensor = plan_.tensors[slot];
      if (given.type != tensor.type) {
        fail(ErrorCode::kModelInvalid, "the value ", Quoted{program_.graph->values[value.id].name}, " is ", given.type,
             ", but is used as ", tensor.type);
      }
      has_changed_[slot] = is_new_ || (value.is_input && !is_as_planned(value, need, given, tensor));
      if (has_changed_[slot]) {
        tensor.shape = given.shape;
        if (!value.is_input) tensor = given;
        if (value.is_input && value.decides_shapes && need == Need::kData) {
          tensor = Tensor::copy_of(given.type, given.shape, given.data);
        }
      }
      if (need == Need::kShape) continue;
      is_known_[slot] = !value.is_input || value.decides_shapes;
      storage_.add(slot, is_known_[slot] ? Home::kFixed : Home::kInput, 0, 0);
    }
  }

  [[gnu::noinline]] void add_step(const Step& step) {
    const Need need = need_of(segment_, step);
    if (need == Need::kNothing) return;
    const size_t input_count = step.node->inputs.size();
    const auto operands = std::span<Tensor* const>(plan_.operands).subspan(first_operand_, step.operands.size());
    const auto inputs = std::span(step.operands).first(input_count);
    const auto outputs = computed_outputs(step);
    const OpCall call{*step.node, operands.first(input_count), operands.subspan(input_count, outputs.size())};
    const bool was_planned = next_earlier_ < earlier_steps_.size() && earlier_steps_[next_earlier_].step == &step;
    PlannedStep* earlier = was_planned ? &earlier_steps_[next_earlier_++] : nullptr;
    if (!is_new_ && std::ranges::none_of(inputs, [&](Slot slot) { return slot >= 0 && has_changed_[slot]; })) {
      if (need == Need::kShape) return;
      return earlier ? place(step, call, std::move(earlier->task)) : mark_known(outputs);
    }

    const auto all_outputs = operands.subspan(input_count);
    outputs_before_.clear();
    for (Tensor* output : all_outputs) outputs_before_.push_back(std::exchange(*output, {output->type}));
    infer_checked({*step.node, call.inputs, all_outputs});
    const bool is_planned = need == Need::kData && plan_step(step, call, outputs);
    for (size_t i = 0; i < all_outputs.size(); ++i) {
      const Slot slot = step.operands[input_count + i];
      const Tensor& before = outputs_before_[i];
      const Tensor& now = *all_outputs[i];
      has_changed_[slot] = is_new_ || is_planned != was_planned || before.shape != now.shape ||
                           (is_known_[slot] && std::memcmp(before.data, now.data, now.bytes()) != 0);
    }
  }

  /// False for a step that it has run instead.
  [[gnu::noinline]] bool plan_step(const Step& step, const OpCall& call, std::span<const Slot> outputs) {
    int64_t output_bytes = 0;
    for (const Tensor* output : call.outputs) output_bytes += bytes_of(*output);
    Task task = step.kernel && output_bytes > 0 ? step.kernel->plan(call, threads_) : Task{};
    if (step.node->has(kView)) task.output_offsets_in_input = {0};

    if (output_bytes == 0 || step.decides_shapes || (output_bytes <= Constant::kSmallBytes && can_run_now(step))) {
      run_now(call, task, outputs);
      return false;
    }
    place(step, call, std::move(task));
    return true;
  }

  [[gnu::noinline]] void place(const Step& step, const OpCall& call, Task&& task) {
    const auto inputs = std::span(step.operands).first(call.inputs.size());
    const auto outputs = std::span(step.operands).subspan(inputs.size(), call.outputs.size());
    if (!task.output_offsets_in_input.empty()) {
      for (size_t i = 0; i < outputs.size(); ++i)
        storage_.alias(outputs[i], inputs[0], task.output_offsets_in_input[i]);
      task.run = nullptr;
    } else if (step.node->is(ops::GrowCache)) {
      storage_.add(outputs[0], Home::kInput, 0, position_);
      plan_.self_placed.push_back(outputs[0]);
    } else {
      place_outputs(task, inputs, outputs);
      plan_.scratch_bytes = std::max(plan_.scratch_bytes, task.scratch_bytes);
    }
    plan_.steps.push_back({&step, call, std::move(task)});
  }

  std::span<const Slot> computed_outputs(const Step& step) const {
    const auto all = std::span(step.operands).subspan(step.node->inputs.size());
    const auto is_read = [&](Slot slot) { return plan_.needs[slot] == Need::kData; };
    const bool may_omit = step.kernel && step.kernel->omits_outputs;
    return may_omit && std::none_of(all.begin() + 1, all.end(), is_read) ? all.first(1) : all;
  }

  bool can_run_now(const Step& step) const {
    const OpDef& op = *step.node->op;
    const auto inputs = std::span(step.operands).first(step.node->inputs.size());
    const auto is_known = [&](Slot slot) { return slot < 0 || is_known_[slot]; };
    return !op.has(kImpure) && (op.has(kShapeOnly) || std::all_of(inputs.begin(), inputs.end(), is_known));
  }

  void mark_known(std::span<const Slot> outputs) {
    for (const Slot slot : outputs) {
      is_known_[slot] = 1;
      storage_.add(slot, Home::kFixed, 0, position_);
    }
  }

  void run_now(const OpCall& call, const Task& task, std::span<const Slot> outputs) {
    for (Tensor* output : call.outputs) *output = Tensor::allocate(output->type, output->shape);
    mark_known(outputs);
    if (task.run) {
      const Buffer scratch = task.scratch_bytes > 0 ? Buffer(task.scratch_bytes) : Buffer();
      task.run({call, scratch.as<std::byte>(), 1});
    } else {
      evaluate_reference(call);
    }
  }

  void place_outputs(const Task& task, std::span<const Slot> inputs, std::span<const Slot> outputs) {
    const Slot overwritten = input_to_overwrite(task, inputs, bytes_of(plan_.tensors[outputs[0]]));
    for (const Slot slot : outputs) {
      if (slot == outputs[0] && overwritten >= 0) {
        storage_.alias(slot, overwritten, 0);
      } else {
        storage_.add(slot, Home::kArena, bytes_of(plan_.tensors[slot]), position_);
      }
    }
    for (size_t i = 0; i < task.input_offsets_in_output.size(); ++i) {
      const bool is_placed = storage_.place_of(inputs[i]).block == outputs[0];
      if (!is_placed && storage_.is_whole_arena_block(inputs[i], bytes_of(plan_.tensors[inputs[i]]))) {
        storage_.move_into(inputs[i], outputs[0], task.input_offsets_in_output[i]);
      }
    }
  }

  Slot input_to_overwrite(const Task& task, std::span<const Slot> inputs, int64_t bytes) {
    const auto allows = [&](size_t i) {
      return i < 32 && (task.may_overwrite >> i & 1) != 0 && bytes_of(plan_.tensors[inputs[i]]) == bytes;
    };
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Slot slot = inputs[i];
      if (slot < 0 || !allows(i) || !storage_.is_whole_arena_block(slot, bytes) || !storage_.ends_at(slot, position_)) {
        continue;
      }
      bool is_safe = true;
      for (size_t other = 0; other < inputs.size(); ++other) {
        if (inputs[other] < 0 || storage_.place_of(inputs[other]).block != storage_.place_of(slot).block) continue;
        is_safe &= allows(other);
      }
      if (is_safe) return slot;
    }
    return -1;
  }

  [[gnu::noinline]] void add_bindings() {
    storage_.lay_out(plan_.layout, plan_.arena);
    plan_.bound_arena = nullptr;
    for (auto* bindings : {&plan_.in_arena, &plan_.in_other, &plan_.outputs}) bindings->clear();
    plan_.owned.clear();
    for (Slot slot = 0; slot < static_cast<Slot>(segment_.values.size()); ++slot) {
      const auto [block, offset] = storage_.place_of(slot);
      const Home home = storage_.home_of(block);
      if (home == Home::kArena) {
        plan_.in_arena.push_back({slot, block, storage_.arena_offset(block) + offset});
      } else if (slot != block) {
        plan_.in_other.push_back({slot, block, offset});
      } else if (home == Home::kOwned) {
        plan_.owned.push_back({slot, storage_.bytes_of(block)});
      }
      if (segment_.values[slot].is_output) plan_.outputs.push_back({slot, block});
    }
  }

  Plan& plan_;
  const Segment& segment_;
  const Program& program_;
  int threads_;
  StorageMap storage_;
  /// By slot: whether its elements are there already.
  std::vector<uint8_t> is_known_ = std::vector<uint8_t>(segment_.values.size());
  /// By slot: whether its shape, or its elements if they are known, differ from those before the revision.
  std::vector<uint8_t> has_changed_ = is_known_;
  bool is_new_;
  std::vector<PlannedStep> earlier_steps_;
  size_t next_earlier_ = 0;
  /// Kept only for its capacity.
  std::vector<Tensor> outputs_before_;
  int32_t position_ = 0;
  size_t first_operand_ = 0;
};

}  // namespace

bool Plan::fits(const Segment& segment, const Program& program) const {
  return needs == segment.needs && std::all_of(segment.inputs.begin(), segment.inputs.end(), [&](Slot slot) {
           const SegmentValue& value = segment.values[slot];
           return is_as_planned(value, needs[slot], program.values[value.id], tensors[slot]);
         });
}

std::unique_ptr<Plan> make_plan(const Segment& segment, const Program& program, int threads) {
  auto plan = std::make_unique<Plan>();
  Planner(*plan, segment, program, threads).make();
  return plan;
}

void revise_plan(Plan& plan, const Segment& segment, const Program& program, int threads) {
  Planner(plan, segment, program, threads).make();
}

}  // namespace lanewise
