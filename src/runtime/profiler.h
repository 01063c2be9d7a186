#pragma once

#include <unordered_map>
#include <vector>

#include "runtime/profile.h"
#include "runtime/program.h"

namespace lanewise {

/// Milliseconds on a clock that never goes back.
double now_in_milliseconds();

/// Collects the steps' times over one run.
class Profiler {
 public:
  void start();
  /// Returns the time to hand to `record`.
  static double begin_step();
  /// Counts a step that began at `began` and has just ended.
  void record(const Step& step, const OpCall& call, std::string_view kernel, double began);
  const std::vector<NodeProfile>& nodes() const { return nodes_; }
  /// The same with ceilings. The first call for a backend measures them.
  std::vector<NodeProfile> report(int threads);

 private:
  double ceiling_of(const Backend& backend, bool integer);

  double start_ = 0;
  std::vector<NodeProfile> nodes_;
  std::vector<const Step*> steps_;
  std::unordered_map<const void*, size_t> positions_;
  struct Ceiling {
    const Backend* backend;
    bool integer;
    double value;
  };
  std::vector<Ceiling> ceilings_;
};

}  // namespace lanewise
