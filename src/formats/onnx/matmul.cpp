#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>

#include "formats/onnx/converters.h"
#include "ops/standard/ops.h"

namespace lanewise::onnx {
namespace {

Term convert_gemm(SourceNode& node) {
  node.ignore({"broadcast"});
  Term a = node.input();
  const Term& b = node.input(1);
  // From opset 29 on, the operands may be vectors or batches.
  const bool is_general = node.opset() >= 29;
  if (!is_general && ((a.rank() >= 0 && a.rank() != 2) || (b.rank() >= 0 && b.rank() != 2))) {
    fail(ErrorCode::kShapeMismatch, "its operands must be matrices, but have ", a.rank(), " and ", b.rank(), " axes");
  }
  if (node.flag("transA") && a.rank() != 1) a = is_general ? move_axis(a, -1, -2) : transpose(a, {1, 0});
  const bool transpose_b = node.flag("transB") && b.rank() != 1;
  const double alpha = node.real("alpha", 1);
  const double beta = node.real("beta", 1);
  // The factors are real numbers even where the matrices hold integers.
  const bool has_fractions = !is_float(a.type()) && (alpha != std::trunc(alpha) || beta != std::trunc(beta));
  const auto scaled = [&](const Term& x, double factor) {
    return (has_fractions ? cast(x, ElementType::kFloat64) : x) * factor;
  };
  const Term c = node.optional(2) && beta != 0 ? scaled(node.input(2), beta) : Term{};
  const int64_t columns = b.rank() == 2 ? b.dim(transpose_b ? 0 : 1) : kUnknownDim;
  const bool is_bias = c && alpha == 1 && !has_fractions && columns != kUnknownDim && c.dim(-1) == columns &&
                       (c.rank() == 1 || (c.rank() == 2 && c.dim(0) == 1));
  const Term bias = is_bias ? reshape(c, {columns}) : Term{};
  const Term product = emit(ops::MatMul, {a, b, bias}, {{attr::transpose_b, transpose_b}});
  if (is_bias) return product;
  const Term sum = add_optional(scaled(product, alpha), c);
  return has_fractions ? cast(sum, a.type()) : sum;
}

Term convert_grouped_mat_mul(SourceNode& node) {
  const Term& groups = node.input(2);
  const Term product = emit(ops::MatMul, {unsqueeze(node.input(), {1, 2}), emit(ops::Gather, {node.input(1), groups})},
                            {{attr::transpose_b, node.flag("transB")}});
  return add_optional(squeeze(product, 2), node.optional(3) ? emit(ops::Gather, {node.input(3), groups}) : Term{});
}

Term convert_fused_mat_mul(SourceNode& node) {
  Term a = node.flag("transBatchA") ? move_axis(node.input(), 0, -2) : node.input();
  const Term b = node.flag("transBatchB") ? move_axis(node.input(1), 0, -2) : node.input(1);
  if (node.flag("transA") && a.rank() != 1) a = move_axis(a, -1, -2);
  return emit(ops::MatMul, {a, b}, {{attr::transpose_b, node.flag("transB") && b.rank() != 1}}) * node.real("alpha", 1);
}

/// An Einsum operand with one label for each axis. The axes under "..." get digits, counted from the last.
struct Labelled {
  Term term;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int axis_of(char label) const { return static_cast<int>(labels.find(label)); }
};

std::string expand_ellipsis(std::string_view labels, int64_t covered) {
  const size_t start = labels.find("...");
  std::string expanded(labels);
  if (start != std::string::npos && covered >= 0)
    expanded.replace(start, 3, std::string_view("76543210").substr(8 - covered));
  return expanded;
}

Term dims_for(const Labelled& operand, std::string_view labels) {
  Term list = operand.term.ints({});
  for (const char label : labels) list = sizes(list, {list, dim_of(operand.term, operand.axis_of(label))});
  return list;
}

Term arranged(const Labelled& operand, std::string_view labels) {
  Shape order;
  for (const char label : labels) order.push_back(operand.axis_of(label));
  return transpose(operand.term, order);
}

/// Takes the diagonal of each repeated label, then sums over the labels that `needed` lacks.
void simplify(Labelled& operand, std::string_view needed) {
  Term& x = operand.term;
  for (int axis = static_cast<int>(operand.labels.size()) - 1; axis >= 0; --axis) {
    const int first = operand.axis_of(operand.labels[axis]);
    if (first != axis) {
      const Term positions = count_to(dim_of(x, axis));
      const Term is_diagonal = emit(ops::Equal, {along_axis(positions, x, first), along_axis(positions, x, axis)});
      x = where(is_diagonal, x, x.scalar(0));
    } else if (needed.find(operand.labels[axis]) != std::string_view::npos) {
      continue;
    }
    x = reduce(ops::ReduceSum, x, x.ints({axis}), false);
    operand.labels.erase(axis, 1);
  }
}

/// Repeats an operand along a summed label where its size is 1 and the other's is not. One label whose sizes are both
/// unknown is left alone, because that is nearly always an attention to be fused, and a misfit is still refused.
void stretch_summed(Labelled& operand, const Labelled& other, std::string_view summed) {
  for (const char label : summed) {
    const int64_t own = operand.term.dim(operand.axis_of(label));
    const int64_t wanted = other.term.dim(other.axis_of(label));
    if ((own != 1 && own != kUnknownDim) || wanted == 1 || (own == wanted && summed.size() == 1)) continue;
    const Shape ones = Shape::filled(std::ssize(operand.labels) - operand.axis_of(label) - 1, 1);
    operand.term = expand(operand.term, {dim_of(other.term, other.axis_of(label)), operand.term.ints(ones.span())});
  }
}

/// One batched matrix product, which sums over the shared labels that `needed` lacks.
Labelled contract(Labelled a, Labelled b, const std::string& needed) {
  simplify(a, needed + b.labels);
  simplify(b, needed + a.labels);
  std::string batch;
  std::string rows;
  std::string summed;
  std::string columns;
  for (const char label : a.labels) {
    (!b.has(label) ? rows : needed.find(label) == std::string::npos ? summed : batch) += label;
  }
  for (const char label : b.labels) {
    if (!a.has(label)) columns += label;
  }
  stretch_summed(a, b, summed);
  stretch_summed(b, a, summed);
  const auto as_matrices = [&](const Labelled& operand, const std::string& first, const std::string& second) {
    const Term moved = arranged(operand, batch + first + second);
    if (first.size() == 1 && second.size() == 1) return moved;
    const auto count = [&](const std::string& labels) {
      return reduce(ops::ReduceProd, dims_for(operand, labels), {});
    };
    return reshape(moved, {dims_for(operand, batch), count(first), count(second)});
  };
  Term product = emit(ops::MatMul, {as_matrices(a, rows, summed), as_matrices(b, summed, columns)});
  if (rows.size() != 1 || columns.size() != 1) {
    product = reshape(product, {dims_of(product, 0, -2), dims_for(a, rows), dims_for(b, columns)});
  }
  return {product, batch + rows + columns};
}

/// The labels of the output, and of all operands but these two.
std::string needed_beside(const std::vector<Labelled>& operands, size_t a, size_t b, std::string needed) {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (i != a && i != b) needed += operands[i].labels;
  }
  return needed;
}

/// The multiplications of `contract`. An axis whose size only the run will tell is taken to be long.
double cost_of(const Labelled& a, const Labelled& b) {
  constexpr double kUsualSize = 128;
  double cost = 1;
  for (const Labelled* operand : {&a, &b}) {
    for (const char label : operand->labels) {
      const int64_t size = operand->term.dim(operand->axis_of(label));
      if (operand == &a || !a.has(label)) cost *= size == kUnknownDim ? kUsualSize : static_cast<double>(size);
    }
  }
  return cost;
}

/// Contracts the cheapest pair until one operand is left. An outer product comes last, since it only enlarges.
Labelled contract_all(std::vector<Labelled> operands, const std::string& output) {
  // Among very many operands, only the first few are weighed at a time.
  constexpr size_t kMostWeighed = 12;
  while (operands.size() > 1) {
    std::tuple<bool, double, size_t, size_t> best{true, HUGE_VAL, 0, 1};
    for (size_t b = 1; b < std::min(operands.size(), kMostWeighed); ++b) {
      for (size_t a = 0; a < b; ++a) {
        const bool is_outer = operands[a].labels.find_first_of(operands[b].labels) == std::string::npos;
        best = std::min(best, {is_outer, cost_of(operands[a], operands[b]), a, b});
      }
    }
    const auto [is_outer, cost, a, b] = best;
    operands[a] = contract(operands[a], operands[b], needed_beside(operands, a, b, output));
    operands.erase(operands.begin() + static_cast<ptrdiff_t>(b));
  }
  return operands[0];
}

/// Without an arrow, the output has the axes under "..." and then the letters that occur once, in their order.
std::string implicit_output(std::string_view inputs) {
  std::string output = "...";
  for (char label = 'A'; label <= 'z'; ++label) {
    if (std::count(inputs.begin(), inputs.end(), label) == 1) output += label;
  }
  return output;
}

Term convert_einsum(SourceNode& node) {
  constexpr size_t kMaxEquationLength = 1000;
  std::string equation(node.text("equation"));
  std::erase(equation, ' ');
  const auto check = [&](bool is_valid) {
    if (!is_valid) fail(ErrorCode::kModelInvalid, "the equation ", Quoted{equation}, " does not fit its inputs");
  };
  check(equation.size() <= kMaxEquationLength && equation.find_first_of("01234567") == std::string::npos);
  const size_t arrow = equation.find("->");
  const std::string_view left = std::string_view(equation).substr(0, arrow);
  check(std::count(left.begin(), left.end(), ',') + 1 == std::ssize(node.inputs()));

  std::vector<Labelled> operands;
  int64_t most_covered = 0;
  size_t start = 0;
  for (const Term& input : node.inputs()) {
    const std::string_view labels = left.substr(start, left.find(',', start) - start);
    start += labels.size() + 1;
    const bool has_ellipsis = labels.find("...") != std::string_view::npos;
    const int64_t covered = has_ellipsis ? input.known_rank() + 3 - std::ssize(labels) : 0;
    most_covered = std::max(most_covered, covered);
    operands.push_back({input, expand_ellipsis(labels, covered)});
    check(covered >= 0 && (input.rank() < 0 || input.rank() == std::ssize(operands.back().labels)));
  }
  const std::string output =
      expand_ellipsis(arrow == std::string::npos ? implicit_output(left) : equation.substr(arrow + 2), most_covered);

  Labelled result = contract_all(std::move(operands), output);
  simplify(result, output);
  check(std::is_permutation(output.begin(), output.end(), result.labels.begin(), result.labels.end()));
  return arranged(result, output);
}

constexpr Converter kConverters[] = {
    {"Det", convert_unchanged, ops::Det},
    {"Einsum", convert_einsum},
    {"Gemm", convert_gemm},
    {"GroupedMatMul", convert_grouped_mat_mul},
    {"MatMul", convert_unchanged, ops::MatMul},
    {"com.microsoft.FusedMatMul", convert_fused_mat_mul},
};

}  // namespace

std::span<const Converter> matmul_converters() { return kConverters; }

}  // namespace lanewise::onnx
