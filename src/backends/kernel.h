#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "ops/op.h"

namespace lanewise {

/// What a task has to work with in one run.
struct RunContext {
  /// The operands, with their data. Like every buffer, they may be read `Buffer::kSlack` bytes past their end.
  const OpCall& call;
  /// `Task::scratch_bytes` of uninitialised memory, aligned to 64 bytes.
  std::byte* scratch;
  /// The most threads that it may use.
  int threads;
};

/// A kernel made ready for one set of shapes. Operands move between runs, so it keeps no pointer to their data.
struct Task {
  /// The kernel's name in the profile, such as "gemm_f32_6x8". Static storage.
  std::string_view name;
  /// Allocates nothing. It is not called when all outputs are empty.
  std::function<void(const RunContext&)> run;
  int64_t scratch_bytes = 0;
  /// Bit i is set when the first output may be written over input i, given that it is as large and no longer needed.
  uint32_t may_overwrite = 0;
  /// When not empty, output i is the bytes of the first input from this offset on, and the planner may skip `run`.
  std::vector<int64_t> output_offsets_in_input;
  /// When not empty, `run` only copies input i to this offset of the output, unless it already lies there.
  std::vector<int64_t> input_offsets_in_output;
};

/// A node as one backend runs it, with its weights packed. Made once, at load.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Called for each new set of shapes, after the operator's `infer` and only when some output has elements. The
  /// operands have data only where the operator's `value_inputs` say so. The task may refer to the kernel.
  /// An operator that `kAllocates` is planned for each run instead. Its task has no scratch, and makes the outputs.
  virtual Task plan(const OpCall& call, int threads) const = 0;

  /// Bit i is set when the kernel holds its own form of constant input i, which then reaches it without data.
  uint32_t packed_inputs = 0;
  /// Whether its calls may come without the outputs after the first, when nothing reads those.
  bool omits_outputs = false;
};

using KernelPtr = std::unique_ptr<Kernel>;

}  // namespace lanewise
