#include "runtime/session.h"

#include <algorithm>
#include <unordered_set>

#include "base/string_table.h"
#include "passes/drop_unused_branch_outputs.h"
#include "passes/generation/cut_logits.h"
#include "passes/rewriter.h"
#include "passes/simplify.h"
#include "passes/stored_matrix.h"
#include "runtime/carried_state.h"
#include "runtime/executor.h"
#include "runtime/input_check.h"
#include "runtime/output_choice.h"
#include "runtime/rehearsal.h"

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
        const ConstantPtr halves = halves_behind(*value.constant);
        bytes += (halves ? halves : value.constant)->bytes();
      }
    }
  });
  if (bytes <= limits::kMaxModelBytes) return;
  fail(ErrorCode::kLimitExceeded, "the model's weights take ", bytes, " bytes, but WebAssembly has room for only ",
       limits::kMaxModelBytes, ". Use a quantized or smaller model.");
}

/// What a session and its forks share.
struct Loaded {
  std::vector<std::unique_ptr<Backend>> backends;
  Model model;
  size_t segment_count = 0;
  std::optional<TokenLimits> token_limits;
  /// For `cut_logits`, if the graph has its input: from the first position on, and from the last.
  Tensor logits_starts[2];
};

void prepare_for_generating(Loaded& loaded) {
  Model& model = loaded.model;
  loaded.token_limits = find_token_limits(model);
  const auto logits =
      static_cast<size_t>(std::ranges::find(model.outputs, "logits", &Port::name) - model.outputs.begin());
  if (logits == model.outputs.size() || model.graph.values[model.graph.outputs[logits]].rank() != 3) return;
  cut_logits(model.graph, logits);
  for (const int start : {0, -1}) loaded.logits_starts[-start] = Tensor::filled(ElementType::kInt64, {1}, start);
}

Program prepare(Loaded& loaded, CarriedState& state, const SessionOptions& options) {
  Graph& graph = loaded.model.graph;
  Backend& first = *loaded.backends[0];
  // The reference backend keeps the plain form, against which the other is tested.
  const std::vector<CacheGrowth> growth = linked_cache_growth();
  const bool grows_in_place = first.id() != "reference" && !growth.empty();
  if (grows_in_place) state.widen(loaded.model, growth[0]);
  drop_unused_branch_outputs(graph);
  for_each_graph(graph, &simplify);
  check_weights_fit(graph);
  if (!options.state.empty()) prepare_for_generating(loaded);
  for_each_graph(graph, [&](Graph& each) { first.lower(each); });
  if (grows_in_place) state.grow_in_place(loaded.model, growth[0]);
  if (options.before_packing) options.before_packing();
  return compile_program(graph, loaded.backends, loaded.segment_count);
}

}  // namespace

struct Session::Parts {
  Parts(Model&& imported, const SessionOptions& options)
      : account(options.memory),
        threads(options.threads),
        threads_may_rest(options.threads_may_rest),
        memory_policy(options.memory_policy),
        loaded(std::make_shared<Loaded>(
            make_backends(options.backends, options.backend_options, mem_info(memory_policy)), std::move(imported))),
        strings(model.strings),
        state(model, options.state),
        program(prepare(*loaded, state, options)),
        weight_bytes(account->used) {}

  /// A fork counts the weights as its own too, and has the same limit.
  Parts(const Parts& parent, std::shared_ptr<MemoryAccount> own_account)
      : account(std::move(own_account)),
        threads(parent.threads),
        threads_may_rest(parent.threads_may_rest),
        memory_policy(parent.memory_policy),
        loaded(parent.loaded),
        strings(std::make_shared<StringTable>(*parent.strings)),
        state(parent.state),
        program(parent.program),
        weight_bytes(parent.weight_bytes),
        loaded_bookkeeping(parent.loaded_bookkeeping) {
    account->limit = parent.account->limit;
    account->used = account->peak = weight_bytes;
  }

  std::shared_ptr<MemoryAccount> account;
  int threads;
  bool threads_may_rest;
  MemoryPolicy memory_policy;
  std::shared_ptr<Loaded> loaded;
  Model& model = loaded->model;
  std::shared_ptr<StringTable> strings;
  CarriedState state;
  Program program;
  int64_t weight_bytes;
  OutputChoice choice;
  int64_t output_bytes = 0;
  int64_t loaded_bookkeeping = 0;
  int64_t tolerated_string_bytes = kToleratedStringBytes;
  Workspace workspace{loaded->segment_count, threads, memory_policy};
  Profiler profiler;
  Executor executor{workspace, profiler, threads, threads_may_rest};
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
  rehearse(*this, parts_->program, *options.memory);
}

Session::Session(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Session::~Session() = default;

std::unique_ptr<Session> Session::fork() const {
  return std::unique_ptr<Session>(new Session(std::make_unique<Parts>(*parts_, std::make_shared<MemoryAccount>())));
}

const std::vector<Port>& Session::inputs() const { return parts_->model.inputs; }
const std::vector<Port>& Session::outputs() const { return parts_->model.outputs; }

MemoryUse Session::memory() const {
  const ArenaSize arena = parts_->workspace.arena_size();
  return {parts_->weight_bytes, arena.bytes, parts_->workspace.scratch_bytes(),
          parts_->output_bytes, arena.live,  parts_->account->peak};
}

std::vector<int> Session::passed_inputs() const {
  const Model& model = parts_->model;
  const Graph& graph = model.graph;
  std::vector<int> uses = count_uses(graph);
  std::vector<int> passed(model.outputs.size(), -1);
  for (size_t i = 0; i < passed.size(); ++i) --uses[graph.outputs[i]];
  std::vector<int> position_of(graph.values.size(), -1);
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    // Flags, strings and scalars may change their form on the way in.
    const bool stays = port.kind == PortKind::kTensor && !port.is_optional && port.shape != Shape{} &&
                       port.type != ElementType::kBool && port.type != ElementType::kString;
    if (stays && uses[graph.inputs[i]] == 0) position_of[graph.inputs[i]] = static_cast<int>(i);
  }
  for (size_t i = 0; i < passed.size(); ++i) passed[i] = position_of[graph.outputs[i]];
  return passed;
}

const std::optional<TokenLimits>& Session::token_limits() const { return parts_->loaded->token_limits; }

StringTable& Session::strings() { return *parts_->strings; }

void Session::collect_strings() {
  cancel();
  if (strings().transient_bytes() <= parts_->tolerated_string_bytes) return;
  // A plan may hold strings, or be for the values of some.
  parts_->workspace.clear();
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
  if (options.checkpoint != 0) parts_->state.go_to_checkpoint(options.checkpoint);
  if (parts_->state.grows()) parts_->workspace.revise_plans();
  parts_->state.append_to(ordered, parts_->model.inputs);
  if (const Tensor& first = parts_->loaded->logits_starts[options.last_logits ? 1 : 0]) ordered.push_back(first);
  parts_->choice.apply(options.outputs, parts_->model.outputs, parts_->program);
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
  parts_->choice.check(parts_->model.outputs, tensors);
  parts_->state.take_next(tensors);
  parts_->choice.pick(tensors);
  parts_->output_bytes = 0;
  for (const Tensor& tensor : tensors) parts_->output_bytes += tensor.data ? static_cast<int64_t>(tensor.bytes()) : 0;
  return tensors;
}

void Session::advance() { parts_->state.advance(); }

bool Session::has_state() const { return !parts_->state.empty(); }

CarriedState& Session::state() { return parts_->state; }

void Session::cancel() {
  parts_->executor.cancel();
  parts_->state.drop_next();
}

std::vector<NodeProfile> Session::profile(bool with_ceilings) {
  return with_ceilings ? parts_->profiler.report(parts_->threads) : parts_->profiler.nodes();
}

void Session::reset() {
  cancel();
  parts_->state.reset();
  // What earlier runs left would count against the limit. Without one, it spares the next runs their planning.
  if (parts_->account->limit != MemoryAccount::kUnlimited) parts_->workspace.clear();
}

}  // namespace lanewise
