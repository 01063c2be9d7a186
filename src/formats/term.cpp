#include "formats/term.h"

#include <algorithm>

#include "ops/shape_rules.h"

namespace lanewise {
namespace {

using enum ElementType;

std::span<const Term> as_span(std::initializer_list<Term> terms) { return {terms.begin(), terms.size()}; }

Term rank_of(const Term& x) { return x.rank() >= 0 ? x.integer(x.rank()) : emit(ops::Size, {emit(ops::Shape, {x})}); }

int clamp_axis(int64_t axis, int rank) {
  return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
}

/// Float16 layers work in float32 and do not round what they give, so they need not have their input rounded either.
ValueId before_rounding(const Term& x) {
  const Node* widening = x && x.narrow == Narrow::kFloat16 ? x.builder->producer(x.id) : nullptr;
  const Node* rounding = widening && widening->is(ops::Cast) ? x.builder->producer(widening->inputs[0]) : nullptr;
  const bool is_round_trip = rounding && rounding->is(ops::Cast) && rounding->attributes[attr::to] == kFloat16 &&
                             (*x.builder)[rounding->inputs[0]].type == x.type();
  return is_round_trip ? rounding->inputs[0] : x.id;
}

}  // namespace

const Value& Term::value() const {
  if (!builder) fail(ErrorCode::kModelInvalid, "an input that it needs is missing");
  return (*builder)[id];
}

int Term::known_rank() const {
  if (rank() < 0) {
    fail(ErrorCode::kUnsupported, "the number of dimensions of ", Quoted{value().name},
         " must be known at load. Export the model with shapes for its inputs.");
  }
  return rank();
}

int64_t Term::dim(int64_t axis) const {
  const int count = rank();
  if (count <= 0 || axis < -count || axis >= count) return kUnknownDim;
  return (*value().shape)[resolve_axis(axis, count)];
}

std::optional<double> Term::known_scalar() const {
  const ConstantPtr& constant = value().constant;
  if (!constant || constant->shape().count() != 1) return std::nullopt;
  return constant->load().real_at(0);
}

void Term::name_as(std::string_view name) const {
  if (value().name.empty()) builder->graph().values[id].name = name;
}

Term Term::scalar(double number) const {
  const ElementType element = type();
  return {builder, builder->scalar(element, number), narrow};
}

Term Term::constant(const Tensor& tensor) const {
  value();
  return {builder, builder->constant(tensor)};
}

Term Term::integer(int64_t number) const { return constant(Tensor::copy_of(kInt64, {}, &number)); }
Term Term::ints(std::span<const int64_t> list) const { return constant(Tensor::from_ints(list)); }

Term TermBuilder::input(ElementType type, const std::optional<Shape>& shape) {
  return {this, Builder::input(type, shape)};
}
Term TermBuilder::constant(ConstantPtr constant) { return {this, Builder::constant(std::move(constant))}; }
Term TermBuilder::constant(const Tensor& tensor) { return {this, Builder::constant(tensor)}; }
Term TermBuilder::scalar(ElementType type, double value) { return {this, Builder::scalar(type, value)}; }
Term TermBuilder::ints(Ints list) { return {this, Builder::ints(list)}; }

Term TermBuilder::pass_in(const Term& outer) {
  const Value& value = outer.value();
  return value.constant ? constant(value.constant) : input(value.type, value.shape);
}

std::vector<Term> emit_outputs(OpRef op, std::span<const Term> inputs, size_t output_count,
                               const Attributes& attributes, std::vector<Graph> subgraphs) {
  while (!inputs.empty() && !inputs.back()) inputs = inputs.first(inputs.size() - 1);
  if (inputs.empty()) fail(ErrorCode::kModelInvalid, "an input that it needs is missing");
  Builder* builder = inputs.back().builder;
  std::vector<ValueId> ids;
  const bool multiplies = op.has(kLayer) || op == ops::Mul;
  for (const Term& input : inputs) ids.push_back(multiplies ? before_rounding(input) : input.id);
  std::vector<Term> outputs;
  for (const ValueId id : builder->add_with_outputs(op, ids, output_count, attributes, std::move(subgraphs))) {
    Term& output = outputs.emplace_back(builder, id);
    const auto is_alike = [&](const Term& input) { return input && input.type() == output.type(); };
    const auto alike = std::find_if(inputs.begin(), inputs.end(), is_alike);
    if (alike != inputs.end()) output.narrow = alike->narrow;
  }
  return outputs;
}

std::vector<Term> emit_outputs(OpRef op, std::initializer_list<Term> inputs, size_t output_count,
                               const Attributes& attributes) {
  return emit_outputs(op, as_span(inputs), output_count, attributes);
}

Term emit(OpRef op, std::initializer_list<Term> inputs, const Attributes& attributes) {
  return emit_outputs(op, inputs, 1, attributes)[0];
}

Term emit(OpRef op, std::initializer_list<Term> inputs, std::initializer_list<Attribute> attributes) {
  return emit(op, inputs, Attributes(attributes));
}

Term emit(OpRef op, std::span<const Term> inputs, const Attributes& attributes) {
  return emit_outputs(op, inputs, 1, attributes)[0];
}

std::vector<Term> emit_user_op(Builder& builder, const OpDef& op, std::span<const Term> inputs, size_t output_count,
                               std::string_view options) {
  std::vector<ValueId> ids;
  for (const Term& input : inputs) ids.push_back(input.id);
  std::vector<Term> outputs;
  for (const ValueId id : builder.add_with_outputs(op, ids, output_count, {{attr::options, options}}))
    outputs.emplace_back(&builder, id);
  return outputs;
}

void add_outputs(std::span<const Term> terms) {
  for (const Term& term : terms) term.builder->graph().outputs.push_back(term.id);
}

Term with_number(OpRef op, const Term& a, double b) { return emit(op, {a, a.scalar(b)}); }
Term operator-(const Term& a, double b) { return with_number(ops::Sub, a, b); }
Term operator/(const Term& a, double b) { return with_number(ops::Div, a, b); }
Term operator+(const Term& a, const Term& b) { return emit(ops::Add, {a, b}); }
Term operator-(const Term& a, const Term& b) { return emit(ops::Sub, {a, b}); }
Term operator*(const Term& a, const Term& b) { return emit(ops::Mul, {a, b}); }
Term operator/(const Term& a, const Term& b) { return emit(ops::Div, {a, b}); }
Term operator+(const Term& a, double b) { return b == 0 ? a : a + a.scalar(b); }
Term operator*(const Term& a, double b) { return b == 1 ? a : a * a.scalar(b); }
Term add_optional(const Term& a, const Term& b) { return b ? a + b : a; }
Term where(const Term& condition, const Term& a, const Term& b) { return emit(ops::Where, {condition, a, b}); }

Term cast(const Term& x, DataType to) {
  if (!x || x.data_type() == to) return x;
  Term result = to.narrow == Narrow::kFloat16 ? emit(ops::Cast, {x}, {{attr::to, kFloat16}}) : x;
  if (result.type() != to.element) result = emit(ops::Cast, {result}, {{attr::to, to.element}});
  result.narrow = to.narrow;
  return result;
}

Term cast(const Term& x, ElementType to) { return cast(x, DataType{to}); }

Term sizes(const Term& like, std::initializer_list<Sizes> parts) {
  std::vector<Term> lists;
  for (const Sizes& part : parts) lists.push_back(part.list ? cast(part.list, kInt64) : like.ints({part.number}));
  if (lists.empty()) return like.ints({});
  return lists.size() == 1 ? lists[0] : emit_outputs(ops::Concat, lists, 1, {{attr::axis, 0}})[0];
}

Term dims_of(const Term& x, int64_t first, int64_t last) {
  if (const std::optional<Shape>& shape = x.value().shape) {
    const Shape part = shape->slice(clamp_axis(first, x.rank()), clamp_axis(last, x.rank()));
    if (part.is_static()) return x.ints(part.span());
  }
  if (first == 0 && last == INT64_MAX) return emit(ops::Shape, {x});
  return emit(ops::Shape, {x}, {{attr::start, first}, {attr::end, last}});
}

Term rank_as_list(const Term& x) { return x.rank() >= 0 ? x.ints({x.rank()}) : dims_of(dims_of(x)); }

Term as_list(const Term& x) { return cast(x.rank() == 1 ? x : reshape_to(x, {-1}), kInt64); }

Term dim_of(const Term& x, int64_t axis) {
  if (x.rank() >= 0) axis = resolve_axis(axis, x.rank());
  return dims_of(x, axis, axis == -1 || axis == INT64_MAX ? INT64_MAX : axis + 1);
}

Term axes_from(const Term& x, int64_t first) {
  if (x.rank() >= 0 && first != x.rank()) first = resolve_axis(first, x.rank());
  if (first < -limits::kMaxRank) resolve_axis(first, limits::kMaxRank);
  return emit(ops::Range, {x.integer(first), first < 0 ? x.integer(0) : rank_of(x), x.integer(1)});
}

Term count_to(const Term& limit) {
  return emit(ops::Range, {limit.integer(0), to_scalar(cast(limit, kInt64)), limit.integer(1)});
}

Term reshape(const Term& x, std::initializer_list<Sizes> shape) {
  return emit(ops::Reshape, {x, sizes(x, shape)}, {{attr::allowzero, 1}});
}

Term reshape_to(const Term& x, const Shape& shape) { return emit(ops::Reshape, {x, x.ints(shape.span())}); }

Term filled_like(const Term& x, double value) { return expand(x.scalar(value), {dims_of(x)}); }

Term to_scalar(const Term& x) { return x.rank() == 0 ? x : reshape(x, {}); }

Term expand(const Term& x, std::initializer_list<Sizes> shape) { return emit(ops::Expand, {x, sizes(x, shape)}); }

Term transpose(const Term& x, const Shape& order) {
  if (x.rank() == order.rank() && order == first_axes(order.rank())) return x;
  return emit(ops::Transpose, {x}, {{attr::perm, order}});
}

Term move_axis(const Term& x, int64_t from, int64_t to) {
  if (from == to) return x;
  const int rank = x.known_rank();
  const int moved = resolve_axis(from, rank);
  Shape order;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != moved) order.push_back(axis);
  }
  order.insert(resolve_axis(to, rank), moved);
  return transpose(x, order);
}

Term unsqueeze(const Term& x, std::initializer_list<int64_t> axes) { return emit(ops::Unsqueeze, {x, x.ints(axes)}); }
Term squeeze(const Term& x, int64_t axis) { return emit(ops::Squeeze, {x, x.ints({axis})}); }

Term slice(const Term& x, int64_t axis, const Sizes& start, const Sizes& end, int64_t step) {
  return emit(ops::Slice, {x, sizes(x, {start}), sizes(x, {end}), x.ints({axis}), step == 1 ? Term{} : x.ints({step})});
}

Term pick(const Term& x, int64_t axis, int64_t position) {
  return emit(ops::Gather, {x, x.integer(position)}, {{attr::axis, axis}});
}

Term flip(const Term& x, int64_t axis) { return slice(x, axis, -1, -INT64_MAX, -1); }

Term concat(std::span<const Term> parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : emit(ops::Concat, parts, {{attr::axis, axis}});
}

Term concat(std::initializer_list<Term> parts, int64_t axis) { return concat(as_span(parts), axis); }

Term reduce(OpRef op, const Term& x, const Term& axes, bool keep_dims) {
  return emit(op, {x, axes}, {{attr::keepdims, keep_dims}, {attr::noop_with_empty_axes, static_cast<bool>(axes)}});
}

Term along_axis(const Term& list, const Term& x, int64_t axis) {
  const Term ones = emit(ops::Expand, {x.integer(1), dims_of(axes_from(x, axis))});
  return reshape(list, {-1, slice(ones, 0, 1)});
}

}  // namespace lanewise
