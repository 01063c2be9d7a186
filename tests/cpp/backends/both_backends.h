#pragma once

#include <functional>
#include <random>
#include <string>

#include "ops/builder.h"
#include "ops/op_case.h"
#include "runtime/session.h"

namespace lanewise::op_test {

/// Builds a graph whose inputs come with the tensors that they will be given.
class FedGraph : public Builder {
 public:
  /// Nothing is known of the inputs at load but their ranks, unless `is_static`.
  FedGraph(Graph& graph, bool is_static) : Builder(graph), is_static_(is_static) {}
  /// A default tensor gives `kNoValue`, here and in `weights`.
  ValueId feed(const Tensor& tensor);
  ValueId weights(const Tensor& tensor) { return tensor ? constant(tensor) : kNoValue; }
  const Inputs& fed() const { return fed_; }

 private:
  bool is_static_;
  Inputs fed_;
};

using GraphRecipe = std::function<std::vector<ValueId>(FedGraph&)>;

struct Comparison {
  /// The largest `difference` of any output.
  double difference = 0;
  /// The SIMD backend's kernels, in order, each followed by a space.
  std::string kernels;

  int count(std::string_view kernel) const;
  bool ran(std::string_view kernel) const { return kernels.find(kernel) != std::string::npos; }
};

/// Runs the graph on the reference backend, and twice on the SIMD one, with the product tile of that name.
Comparison compare_backends(const GraphRecipe& recipe, bool is_static = false, const char* tile = "narrow");
Comparison compare_backends(const GraphRecipe& recipe, bool is_static, const SessionOptions& options);

/// The recipe as a model whose ports are called "value" and their number, and the tensors for its inputs.
struct FedModel {
  Model model;
  Inputs fed;
};
FedModel make_model(const GraphRecipe& recipe, bool is_static);

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  int64_t pick(std::initializer_list<int64_t> choices) { return choices.begin()[between(0, std::ssize(choices) - 1)]; }
  Tensor reals(const Shape& shape) { return noise(shape, static_cast<int>(between(0, 1 << 20))); }
  /// One of the ways to set up the SIMD backend: tile, CPU model, threads.
  SessionOptions options();
  Tensor integers(ElementType type, const Shape& shape, int64_t low, int64_t high);

 private:
  std::mt19937 random_;
};

}  // namespace lanewise::op_test
