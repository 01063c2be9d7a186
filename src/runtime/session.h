#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "backends/options.h"
#include "graph/model.h"
#include "passes/generation/token_limits.h"
#include "platform/mem_info.h"
#include "runtime/profile.h"
#include "runtime/run_options.h"

namespace lanewise {

class CarriedState;

struct SessionOptions {
  /// The most threads to use. The caller starts them (platform/thread_pool.h).
  int threads = 1;
  /// Whether to use only one of them while the cores are busy with other work (platform/thread_payoff.h).
  bool threads_may_rest = false;
  /// Tried in order for each node. Empty for the default order.
  std::vector<std::string> backends;
  std::vector<BackendOptions> backend_options;
  MemoryPolicy memory_policy = MemoryPolicy::kNormal;
  /// Pairs of an input's and an output's name. The output stays inside the session as the next run's input, which
  /// starts as zeros, empty along the axis that grows. Neither is listed in `inputs()` or `outputs()`.
  std::vector<std::pair<std::string, std::string>> state;
  /// Charged with all the session's buffers. To count the importer's too, import under a `MemoryScope` of it.
  std::shared_ptr<MemoryAccount> memory = std::make_shared<MemoryAccount>();
  /// If set, is called once the graph is rewritten, before the first kernel packs its weights.
  std::function<void()> before_packing;
};

/// Bytes.
struct MemoryUse {
  int64_t weights = 0;
  /// Intermediate tensors, as the largest plan of the latest run lays them out.
  int64_t arena = 0;
  int64_t scratch = 0;
  /// Of the latest run.
  int64_t outputs = 0;
  /// The largest set of that plan's tensors that is alive at once: the least that any arena could be.
  int64_t live = 0;
  /// The most that the session has held at any time, loading included.
  int64_t peak = 0;
};

/// A model that is ready to run. After any error it is as it was before the call.
class Session {
 public:
  /// Simplifies, lowers and packs. Afterwards nothing refers to the model's byte sources.
  Session(Model model, const SessionOptions& options);
  ~Session();
  /// A session that shares the weights, and starts from a copy of the state. No run may be unfinished.
  std::unique_ptr<Session> fork() const;

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  MemoryUse memory() const;
  /// Absent without the option `state`.
  const std::optional<TokenLimits>& token_limits() const;
  /// By output: the position of the input that it only repeats and that nothing else reads, or -1. Such an input may
  /// come without data, and then so does the output.
  std::vector<int> passed_inputs() const;

  /// What the ids in the string tensors of its inputs and outputs refer to.
  StringTable& strings();
  /// Drops an unfinished run, and frees the strings of past runs once they have piled up. Their ids are then void, so
  /// this comes before the next run's inputs get theirs.
  void collect_strings();

  /// Runs to the end. The inputs are in the order of `inputs()`, with a default tensor for one that is missing. They
  /// must own their data, and are never written. The outputs are in the order of `outputs()` or of the option, and a
  /// later run reuses their memory once the caller has let go of them.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const RunOptions& options = {});

  /// The same in parts: `start` checks the inputs and drops any unfinished run. `resume` works until the run is
  /// done (true), or for about `slice` milliseconds (0 for no limit); then `finish` hands over the outputs.
  void start(std::span<const Tensor> inputs, const RunOptions& options = {});
  bool resume(double slice);
  std::vector<Tensor> finish();
  /// Moves the state on to what the finished run gave. It is a step of its own because delivering outputs can fail.
  void advance();
  bool has_state() const;
  /// For a caller that keeps the state itself. What it allocates is not charged to the session.
  CarriedState& state();
  /// Drops an unfinished run.
  void cancel();

  /// The nodes of the last run that had `RunOptions::profile`, in the order in which they first ran.
  /// Their ceilings take some tens of milliseconds to measure, once for the session.
  std::vector<NodeProfile> profile(bool with_ceilings = true);
  /// Puts all state back to its starting value.
  void reset();

 private:
  struct Parts;
  explicit Session(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace lanewise
