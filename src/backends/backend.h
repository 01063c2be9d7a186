#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/kernel.h"
#include "backends/options.h"
#include "platform/mem_info.h"

namespace lanewise {

/// One way to run nodes. A session makes its own, and asks them in order for each node.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string_view id() const = 0;

  /// Rewrites one graph for this backend's kernels. Only a session's first backend is asked.
  virtual void lower(Graph& /*graph*/) {}

  /// The kernel for `node`, or null to leave it to the next backend.
  virtual KernelPtr compile(const Graph& graph, const Node& node) = 0;

  /// The operations per second that one thread can reach here, measured now; 0 when the backend has no such figure.
  virtual double measure_ceiling(bool /*integer*/) const { return 0; }
};

struct BackendDef {
  std::string_view id;
  std::vector<OptionDeclaration> (*declare_options)();
  std::unique_ptr<Backend> (*make)(const ParsedOptions& options, const MemInfo& memory);
};

/// Every backend, in the default order.
std::span<const BackendDef> backend_defs();

/// Checks the ids and all the options, and makes the backends. No ids means all of them.
std::vector<std::unique_ptr<Backend>> make_backends(std::span<const std::string> ids,
                                                    std::span<const BackendOptions> options, const MemInfo& memory);

}  // namespace lanewise
