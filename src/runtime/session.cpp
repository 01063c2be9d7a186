#include "runtime/session.h"

#include <unordered_set>

#include "base/string_table.h"
#include "passes/rewriter.h"
#include "passes/simplify.h"
#include "runtime/carried_state.h"
#include "runtime/executor.h"
#include "runtime/input_check.h"

namespace lanewise {
namespace {

/// The strings of past runs are kept up to this size, which spares most runs a collection and a new plan.
constexpr int64_t kToleratedStringBytes = int64_t{256} << 10;

/// Before they are read. Subgraphs may share a constant.
void check_weights_fit(Graph& graph) {
  std::unordered_set<const Constant*> seen;
  int64_t bytes = 0;
  for_each_graph(graph, [&](Graph& each) {
    for (const Value& value : each.values) {
      if (value.constant && value.constant->bytes() > Constant::kSmallBytes &&
          seen.insert(value.constant.get()).second) {
        bytes += value.constant->bytes();
      }
    }
  });
  if (bytes <= limits::kMaxModelBytes) return;
  fail(ErrorCode::kLimitExceeded, "the model's weights take ", bytes, " bytes, but WebAssembly has room for only ",
       limits::kMaxModelBytes, ". Use a quantized or smaller model.");
}

Program prepare(Graph& graph, std::span<const std::unique_ptr<Backend>> backends, size_t& segment_count) {
  for_each_graph(graph, &simplify);
  check_weights_fit(graph);
  for_each_graph(graph, [&](Graph& each) { backends[0]->lower(each); });
  return compile_program(graph, backends, segment_count);
}

}  // namespace

struct Session::Parts {
  Parts(Model&& imported, const SessionOptions& options)
      : account(options.memory),
        threads(options.threads),
        backends(make_backends(options.backends, options.backend_options, mem_info(options.memory_policy))),
        model(std::move(imported)),
        state(model, options.state),
        program(prepare(model.graph, backends, segment_count)),
        weight_bytes(account->used),
        workspace(segment_count, threads, options.memory_policy),
        executor(workspace, profiler, threads) {}

  std::shared_ptr<MemoryAccount> account;
  int threads;
  std::vector<std::unique_ptr<Backend>> backends;
  Model model;
  CarriedState state;
  size_t segment_count = 0;
  Program program;
  int64_t weight_bytes;
  int64_t loaded_bookkeeping = 0;
  int64_t tolerated_string_bytes = kToleratedStringBytes;
  Workspace workspace;
  Profiler profiler;
  Executor executor;
  /// Kept only for its capacity.
  std::vector<Tensor> ordered_inputs;
};

Session::Session(Model model, const SessionOptions& options) {
  const MemoryScope scope(options.memory);
  if (!model.strings) model.strings = std::make_shared<StringTable>();
  const StringScope string_scope(*model.strings);
  parts_ = std::make_unique<Parts>(std::move(model), options);
  strings().keep_all();
  parts_->loaded_bookkeeping = options.memory->bookkeeping;
}

Session::~Session() = default;

const std::vector<Port>& Session::inputs() const { return parts_->model.inputs; }
const std::vector<Port>& Session::outputs() const { return parts_->model.outputs; }

MemoryUse Session::memory() const {
  const ArenaSize arena = parts_->workspace.arena_size();
  return {parts_->weight_bytes, arena.bytes, parts_->workspace.scratch_bytes(), arena.live, parts_->account->peak};
}

StringTable& Session::strings() { return *parts_->model.strings; }

void Session::collect_strings() {
  cancel();
  if (strings().transient_bytes() <= parts_->tolerated_string_bytes) return;
  // A plan may hold strings, or be for the values of some.
  parts_->workspace.forget_plans();
  strings().collect(parts_->state.tensors());
  parts_->tolerated_string_bytes = kToleratedStringBytes + 2 * strings().transient_bytes();
}

std::vector<Tensor> Session::run(std::span<const Tensor> inputs, const RunOptions& options) {
  start(inputs, options);
  resume(0);
  std::vector<Tensor> results = finish();
  advance();
  return results;
}

void Session::start(std::span<const Tensor> inputs, const RunOptions& options) {
  const MemoryScope scope(parts_->account);
  cancel();
  // Messages and results are freed outside the scope, so the count would creep up from run to run.
  parts_->account->bookkeeping = parts_->loaded_bookkeeping;
  // Moved out, so that an error leaves no input behind.
  std::vector<Tensor> ordered = std::move(parts_->ordered_inputs);
  ordered.assign(inputs.begin(), inputs.end());
  check_inputs(parts_->model.inputs, ordered);
  parts_->state.append_to(ordered, parts_->model.inputs);
  parts_->executor.start(parts_->program, ordered, options);
  parts_->ordered_inputs = std::move(ordered);
}

bool Session::resume(double slice) {
  const MemoryScope scope(parts_->account);
  const StringScope string_scope(strings());
  return parts_->executor.resume(slice);
}

std::vector<Tensor> Session::finish() {
  std::vector<Tensor> tensors = parts_->executor.finish();
  check_outputs(parts_->model.outputs, tensors);
  parts_->state.take_next(tensors);
  return tensors;
}

void Session::advance() { parts_->state.advance(); }

bool Session::has_state() const { return !parts_->state.empty(); }

void Session::cancel() {
  parts_->executor.cancel();
  parts_->state.drop_next();
}

std::vector<NodeProfile> Session::profile(bool with_ceilings) {
  return with_ceilings ? parts_->profiler.report(parts_->threads) : parts_->profiler.nodes();
}

void Session::reset() { parts_->state.reset(); }

}  // namespace lanewise
