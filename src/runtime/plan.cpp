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

class Planner {
 public:
  Planner(Plan& plan, const Segment& segment, const Program& program, int threads)
      : plan_(plan), segment_(segment), program_(program), threads_(threads), storage_(segment) {}

  void make() {
    plan_.needs = segment_.needs;
    add_tensors();
    size_t operand_count = 0;
    for (const Step& step : segment_.steps) operand_count += step.operands.size();
    plan_.operands.reserve(operand_count);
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
    }
    add_bindings();
  }

 private:
  void add_tensors() {
    plan_.tensors.resize(segment_.values.size());
    is_known_.resize(segment_.values.size());
    for (Slot slot = 0; slot < static_cast<Slot>(segment_.values.size()); ++slot) {
      const SegmentValue& value = segment_.values[slot];
      const Value& declared = program_.graph->values[value.id];
      const Tensor& given = program_.values[value.id];
      Tensor& tensor = plan_.tensors[slot];
      tensor.type = declared.type;
      if (plan_.needs[slot] == Need::kNothing || (!value.is_input && !program_.is_constant[value.id])) continue;
      if (given.type != declared.type) {
        fail(ErrorCode::kModelInvalid, "the value ", Quoted{declared.name}, " is ", given.type, ", but is used as ",
             declared.type);
      }
      tensor.shape = given.shape;
      if (!value.is_input) tensor = given;
      if (plan_.needs[slot] == Need::kShape) continue;
      if (value.is_input && value.decides_shapes) tensor = Tensor::copy_of(given.type, given.shape, given.data);
      is_known_[slot] = !value.is_input || value.decides_shapes;
      storage_.add(slot, is_known_[slot] ? Home::kFixed : Home::kInput, bytes_of(tensor), 0);
    }
  }

  void add_step(const Step& step) {
    const Need need = need_of(segment_, step);
    if (need == Need::kNothing) return;
    for (const Slot slot : step.operands) plan_.operands.push_back(slot < 0 ? nullptr : &plan_.tensors[slot]);
    const size_t input_count = step.node->inputs.size();
    const auto operands = std::span<Tensor* const>(plan_.operands).last(step.operands.size());
    const size_t output_count = step.node->outputs.size();
    infer_checked({*step.node, operands.first(input_count), operands.last(output_count)});
    if (need == Need::kShape) return;

    const auto inputs = std::span(step.operands).first(input_count);
    const auto outputs = computed_outputs(step);
    const OpCall call{*step.node, operands.first(input_count), operands.subspan(input_count, outputs.size())};

    int64_t output_bytes = 0;
    for (const Tensor* output : call.outputs) output_bytes += bytes_of(*output);
    Task task = step.kernel && output_bytes > 0 ? step.kernel->plan(call, threads_) : Task{};
    if (step.node->has(kView)) task.output_offsets_in_input = {0};

    if (output_bytes == 0 || step.decides_shapes || (output_bytes <= Constant::kSmallBytes && can_run_now(step))) {
      return run_now(call, task, outputs);
    }
    if (!task.output_offsets_in_input.empty()) {
      for (size_t i = 0; i < outputs.size(); ++i)
        storage_.alias(outputs[i], inputs[0], task.output_offsets_in_input[i]);
      task.run = nullptr;
    } else if (step.node->is(ops::GrowCache)) {
      storage_.add(outputs[0], Home::kInput, output_bytes, position_);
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

  void run_now(const OpCall& call, const Task& task, std::span<const Slot> outputs) {
    for (const Slot slot : outputs) {
      Tensor& output = plan_.tensors[slot];
      output = Tensor::allocate(output.type, output.shape);
      is_known_[slot] = 1;
      storage_.add(slot, Home::kFixed, bytes_of(output), position_);
    }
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

  void add_bindings() {
    plan_.arena = storage_.lay_out();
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
  std::vector<uint8_t> is_known_;
  int32_t position_ = 0;
};

}  // namespace

bool Plan::fits(const Segment& segment, const Program& program) const {
  return needs == segment.needs && std::all_of(segment.inputs.begin(), segment.inputs.end(), [&](Slot slot) {
           if (needs[slot] == Need::kNothing) return true;
           const SegmentValue& value = segment.values[slot];
           const Tensor& given = program.values[value.id];
           const Tensor& planned = tensors[slot];
           return given.type == planned.type && given.shape == planned.shape &&
                  (!value.decides_shapes || needs[slot] == Need::kShape ||
                   std::memcmp(given.data, planned.data, given.bytes()) == 0);
         });
}

std::unique_ptr<Plan> make_plan(const Segment& segment, const Program& program, int threads) {
  auto plan = std::make_unique<Plan>();
  Planner(*plan, segment, program, threads).make();
  return plan;
}

}  // namespace lanewise
