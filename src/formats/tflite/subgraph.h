#pragma once

#include <map>
#include <set>
#include <span>

#include "formats/import.h"
#include "formats/term.h"
#include "formats/tflite/model_file.h"

namespace lanewise::tflite {

/// What the subgraphs of one model share while they are imported.
struct ImportContext {
  const ModelFile& file;
  const ImportOptions& options;
  /// Resource variables and variable tensors are numbered as they are met.
  std::map<std::string, int64_t> variable_numbers;
  std::map<int64_t, ConstantPtr> initial_values;
  /// The variables that a run changes. The others are constants.
  std::set<int64_t> assigned;
  /// The subgraphs that CALL_ONCE has evaluated.
  std::set<int64_t> initializers;
  /// Subgraphs may call each other many times over, so their operators are counted each time.
  int64_t mapped_operators = 0;

  int64_t variable_number(const std::string& name);
};

/// By number, the values that variables have at one point of a graph, where it is not their initial one.
using Variables = std::map<int64_t, Term>;

/// One use of one of the file's subgraphs: it adds the operators to a graph, which may hold others too.
class Subgraph {
 public:
  Subgraph(ImportContext& shared, int64_t index, TermBuilder& target, Variables& current, int depth = 0);

  ImportContext& context;
  TermBuilder& builder;
  Variables& variables;

  /// Maps every operator, and returns the values of the outputs.
  std::vector<Term> map(std::span<const Term> inputs);
  /// The same for a subgraph that this one calls.
  std::vector<Term> call(int64_t index, std::span<const Term> inputs, TermBuilder& target, Variables& current) const;

  const TensorInfo& info(int64_t tensor) const { return context.file.tensor(index_, tensor); }
  Term value(int64_t tensor);
  void define(int64_t tensor, Term value);
  /// The number of the variable that a variable tensor is.
  int64_t variable_of(int64_t tensor) const;
  Term read_variable(int64_t number) const;
  void assign_variable(int64_t number, Term value) const;

 private:
  void map_operator(const Table& table);

  int64_t index_;
  int depth_;
  std::map<int64_t, Term> values_;
};

/// The stored element that stands for 0 in a tensor.
int32_t stored_zero(const TensorInfo& info);

}  // namespace lanewise::tflite
