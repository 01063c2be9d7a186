#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "formats/data_type.h"
#include "ops/builder.h"
#include "ops/standard/ops.h"

// The notation in which importers write a file's operators, so that each reads as its formula.
// Each function adds nodes to its operands' graph.

namespace lanewise {

/// What holds a value's tensors. The graph keeps an optional as a sequence of none or one.
struct Container {
  bool is_sequence = false;
  bool is_optional = false;
  /// Kept as `PortKind` says. The value's type is that of the map's values.
  bool is_map = false;
};

/// A value of a graph that is being built, or an input that is left out.
struct Term {
  Builder* builder = nullptr;
  ValueId id = kNoValue;
  Narrow narrow = Narrow::kNone;
  Container container = {};

  explicit operator bool() const { return id != kNoValue; }
  bool operator==(const Term& other) const { return id == other.id; }
  /// A MODEL_INVALID error when it is left out.
  const Value& value() const;
  ElementType type() const { return value().type; }
  DataType data_type() const { return {type(), narrow}; }
  /// -1 when it is not known at load.
  int rank() const { return value().rank(); }
  /// An UNSUPPORTED error when it is not known at load.
  int known_rank() const;
  /// `kUnknownDim` when it is not known at load. The axis may be negative.
  int64_t dim(int64_t axis) const;
  /// The node that computes it, or null for an input or a constant.
  const Node* producer() const { return builder->producer(id); }
  /// Gives it the name that it has in the file, unless it has one.
  void name_as(std::string_view name) const;
  /// The only element, if this is a constant with one.
  std::optional<double> known_scalar() const;

  /// Constants of the same graph: any tensor, a scalar of this type, an int64 scalar, and a list of int64.
  Term constant(const Tensor& tensor) const;
  Term scalar(double number) const;
  Term integer(int64_t number) const;
  Term ints(std::span<const int64_t> list) const;
  Term ints(std::initializer_list<int64_t> list) const { return ints(std::span(list.begin(), list.size())); }
};

/// Makes the terms that start from no other: a graph's inputs and constants.
class TermBuilder : public Builder {
 public:
  using Builder::Builder;

  Term input(ElementType type, const std::optional<Shape>& shape);
  Term constant(ConstantPtr constant);
  Term constant(const Tensor& tensor);
  Term scalar(ElementType type, double value);
  Term ints(Ints list);
  Term ints(std::initializer_list<int64_t> list) { return ints(Ints(list.begin(), list.size())); }
  /// A value of an outer graph as this one sees it: the same constant, or else one more input.
  Term pass_in(const Term& outer);
};

/// Adds one of the graph's own operators. At least one input must be present.
Term emit(OpRef op, std::initializer_list<Term> inputs, std::initializer_list<Attribute> attributes = {});
Term emit(OpRef op, std::initializer_list<Term> inputs, const Attributes& attributes);
Term emit(OpRef op, std::span<const Term> inputs, const Attributes& attributes);
std::vector<Term> emit_outputs(OpRef op, std::span<const Term> inputs, size_t output_count,
                               const Attributes& attributes = {}, std::vector<Graph> subgraphs = {});
std::vector<Term> emit_outputs(OpRef op, std::initializer_list<Term> inputs, size_t output_count,
                               const Attributes& attributes = {});

/// Makes them the next outputs of their graph.
void add_outputs(std::span<const Term> terms);

/// Adds a node for an operator that `ImportOptions::find_user_op` gave. `options` is its attributes, as JSON.
std::vector<Term> emit_user_op(Builder& builder, const OpDef& op, std::span<const Term> inputs, size_t output_count,
                               std::string_view options);

Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
Term operator/(const Term& a, const Term& b);
Term operator-(const Term& a, double b);
Term operator/(const Term& a, double b);
/// Any binary operator whose second operand is a number.
Term with_number(OpRef op, const Term& a, double b);
/// With a neutral number, these add no node.
Term operator+(const Term& a, double b);
Term operator*(const Term& a, double b);
/// `a`, plus `b` if that is present.
Term add_optional(const Term& a, const Term& b);
Term where(const Term& condition, const Term& a, const Term& b);

/// Adds no node when there is nothing to do, and leaves an absent input absent. A cast to float16 rounds.
Term cast(const Term& x, DataType to);
Term cast(const Term& x, ElementType to);

/// Part of a list of sizes: a number, or an int64 list that may be known only in the run.
struct Sizes {
  Sizes(int64_t one) : number(one) {}
  Sizes(const Term& several) : list(several) {}

  int64_t number = 0;
  Term list;
};

/// Joins the parts into one int64 list of the graph of `like`.
Term sizes(const Term& like, std::initializer_list<Sizes> parts);
/// The dimensions in [first, last) as a list, which is a constant if they are known at load.
Term dims_of(const Term& x, int64_t first = 0, int64_t last = INT64_MAX);
/// A list of one dimension.
Term dim_of(const Term& x, int64_t axis);
/// A list of one: the number of axes.
Term rank_as_list(const Term& x);
/// Any integers, as an int64 list.
Term as_list(const Term& x);
/// The list of the axes from `first` on.
Term axes_from(const Term& x, int64_t first);
/// 0, 1, ... up to an integer tensor with one element.
Term count_to(const Term& limit);

/// A 0 in `shape` is a size of 0.
Term reshape(const Term& x, std::initializer_list<Sizes> shape);
/// To fixed sizes, of which a 0 keeps the input's.
Term reshape_to(const Term& x, const Shape& shape);
Term to_scalar(const Term& x);
Term expand(const Term& x, std::initializer_list<Sizes> shape);
/// A tensor with the type and shape of `x`.
Term filled_like(const Term& x, double value);
Term transpose(const Term& x, const Shape& order);
/// Moves one axis, and keeps the order of the others.
Term move_axis(const Term& x, int64_t from, int64_t to);
Term unsqueeze(const Term& x, std::initializer_list<int64_t> axes);
Term squeeze(const Term& x, int64_t axis);
Term slice(const Term& x, int64_t axis, const Sizes& start, const Sizes& end = INT64_MAX, int64_t step = 1);
/// One position of an axis, which goes away.
Term pick(const Term& x, int64_t axis, int64_t position);
Term flip(const Term& x, int64_t axis);
Term concat(std::span<const Term> parts, int64_t axis);
Term concat(std::initializer_list<Term> parts, int64_t axis);
/// `op` is a reduction such as `ops::ReduceSum`. Absent `axes` mean all.
Term reduce(OpRef op, const Term& x, const Term& axes, bool keep_dims = true);
/// Gives `list` trailing axes of size 1, so that it broadcasts along `axis` of `x`.
Term along_axis(const Term& list, const Term& x, int64_t axis);

}  // namespace lanewise
