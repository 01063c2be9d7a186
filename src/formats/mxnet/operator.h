#pragma once

#include <span>

#include "formats/mxnet/params.h"
#include "formats/mxnet/settings.h"
#include "formats/term.h"

namespace lanewise::mxnet {

/// One node of the symbol, as a mapping function sees it. Its errors need not name the node.
struct Operator : Settings {
  Operator(const SymbolNode& source, TermBuilder& target, const Params& arrays)
      : Settings(source), node(source), builder(target), params(arrays) {}

  const SymbolNode& node;
  TermBuilder& builder;
  const Params& params;
  std::vector<Term> inputs;
  /// A mapping returns the first output, and leaves any others here.
  std::vector<Term> later_outputs;

  Term input(size_t index) const;
  /// An input that is a weight, checked against the dims that the node asks for, which may hold `kUnknownDim`.
  Term weight(size_t index, const Shape& expected) const;

  /// `kUnknownDim` when it is not known at load.
  int64_t size(size_t index, int64_t axis) const;
};

/// An array of the params file, with any floating-point type as float32.
Term add_array(TermBuilder& builder, const std::string& name, const ConstantPtr& array);
[[noreturn]] void fail_missing_weight(std::string_view name);
void check_weight(const Value& weight, const Shape& expected);

/// MXNet has no scalars: what would be one is a list of one.
Term at_least_list(TermBuilder& builder, Term x);
/// A float32 list.
Term real_list(TermBuilder& builder, const std::vector<double>& numbers);

/// How an operator's first input relates to its output, by which the shapes of a model's inputs are traced back.
enum class Kind : uint8_t {
  kOther,
  kKeepsRank,
  kKeepsShape,
  /// It keeps the shape, and its other inputs are labels, which inference does without.
  kLoss,
};

/// How one type of operator enters the graph.
struct Mapping {
  /// All of its names, with spaces between them.
  std::string_view names;
  Kind kind;
  Term (*map)(Operator& op, OpRef graph_op);
  /// For a function that serves several types: the graph's operator for this one.
  OpRef graph_op = {};
};

// Each family's file defines its table.
std::span<const Mapping> detection_mappings();
std::span<const Mapping> elementwise_mappings();
std::span<const Mapping> indexing_mappings();
std::span<const Mapping> layer_mappings();
std::span<const Mapping> movement_mappings();
std::span<const Mapping> normalization_mappings();
std::span<const Mapping> recurrent_mappings();

}  // namespace lanewise::mxnet
