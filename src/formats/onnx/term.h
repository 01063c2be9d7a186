#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "formats/onnx/data_type.h"
#include "ops/builder.h"

/// A notation in which a composite operator reads as its formula. Each function adds nodes to its operands' graph.
namespace lanewise::onnx {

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
  /// The only element, if this is a constant with one.
  std::optional<double> known_scalar() const;

  /// Constants of the same graph: any tensor, a scalar of this type, an int64 scalar, and a list of int64.
  Term constant(const Tensor& tensor) const;
  Term scalar(double number) const;
  Term integer(int64_t number) const;
  Term ints(std::span<const int64_t> list) const;
  Term ints(std::initializer_list<int64_t> list) const { return ints(std::span(list.begin(), list.size())); }
};

/// Adds one of the graph's own operators. At least one input must be present.
Term emit(OpRef op, std::initializer_list<Term> inputs, std::initializer_list<Attribute> attributes = {});
Term emit(OpRef op, std::initializer_list<Term> inputs, const Attributes& attributes);
std::vector<Term> emit_outputs(OpRef op, std::span<const Term> inputs, size_t output_count,
                               const Attributes& attributes = {});
std::vector<Term> emit_outputs(OpRef op, std::initializer_list<Term> inputs, size_t output_count,
                               const Attributes& attributes = {});

Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
Term operator/(const Term& a, const Term& b);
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
/// The list of the axes from `first` on.
Term axes_from(const Term& x, int64_t first);
/// 0, 1, ... up to an integer tensor with one element.
Term count_to(const Term& limit);

/// A 0 in `shape` is a size of 0.
Term reshape(const Term& x, std::initializer_list<Sizes> shape);
Term to_scalar(const Term& x);
Term expand(const Term& x, std::initializer_list<Sizes> shape);
Term transpose(const Term& x, const Shape& order);
/// Moves one axis, and keeps the order of the others.
Term move_axis(const Term& x, int64_t from, int64_t to);
Term unsqueeze(const Term& x, std::initializer_list<int64_t> axes);
Term squeeze(const Term& x, int64_t axis);
Term slice(const Term& x, int64_t axis, const Sizes& start, const Sizes& end = INT64_MAX);
Term flip(const Term& x, int64_t axis);
Term concat(std::initializer_list<Term> parts, int64_t axis);
/// `op` is a reduction such as "ReduceSum". Absent `axes` mean all.
Term reduce(OpRef op, const Term& x, const Term& axes, bool keep_dims = true);
/// Gives `list` trailing axes of size 1, so that it broadcasts along `axis` of `x`.
Term along_axis(const Term& list, const Term& x, int64_t axis);

}  // namespace lanewise::onnx
