// Finding elements in tables that an importer has sorted, and pairing keys with values.

#include "ops/text/lookup.h"

#include <algorithm>
#include <cstring>

#include "base/interrupt.h"
#include "base/string_table.h"
#include "ops/elements.h"
#include "ops/shape_rules.h"
#include "ops/text/ops.h"

namespace lanewise {
namespace {

using enum ElementType;

/// A row of a lookup table.
struct Entry {
  int64_t key;
  int64_t position;
  auto operator<=>(const Entry&) const = default;
};

/// A row of a `GramTree`'s table.
struct Edge {
  int64_t parent;
  int64_t token;
  int64_t child;
  /// Where the n-gram that ends here is counted, or -1.
  int64_t column;
};

/// The work of one binary search, roughly.
constexpr int64_t kSearchSteps = 16;

template <class Row>
constexpr int64_t kWidth = sizeof(Row) / sizeof(int64_t);

template <class Row>
Tensor table_of(const std::vector<Row>& rows) {
  return Tensor::copy_of(kInt64, {std::ssize(rows), kWidth<Row>}, rows.data());
}

template <class Row>
std::span<const Row> rows_of(const Tensor& table) {
  return {table.as<Row>(), static_cast<size_t>(table.shape[0])};
}

void sketch_lookup(const Sketch& sketch) {
  if (sketch.input(0).type != kString) expect_real(sketch);
  expect_type(sketch, {1}, kInt64);
  sketch.output().type = kInt64;
  sketch.output().shape = sketch.input(0).shape;
}

void infer_lookup(const OpCall& call) {
  expect_dims(call.input(1).shape, {kUnknownDim, kWidth<Entry>}, "the table");
  infer_like_input(call);
}

void evaluate_lookup(const OpCall& call) {
  const std::span<const Entry> entries = rows_of<Entry>(call.input(1));
  auto* position = call.output().as<int64_t>();
  for (const int64_t key : lookup_keys(call.input(0))) {
    count_steps(kSearchSteps);
    const auto found = std::ranges::lower_bound(entries, key, {}, &Entry::key);
    *position++ = found != entries.end() && found->key == key ? found->position : std::ssize(entries);
  }
  if (!call.attributes()[attr::must_find]) return;
  const std::span positions(call.output().as<int64_t>(), call.output().count());
  const auto unknown = static_cast<size_t>(std::ranges::find(positions, std::ssize(entries)) - positions.begin());
  if (unknown == positions.size()) return;
  const Tensor& x = call.input(0);
  const std::string shown =
      x.type == kString ? text(Quoted{current_strings()[x.as<StringId>()[unknown]]}) : text(x.int_at(unknown));
  fail(ErrorCode::kInvalidValue, "its input holds ", shown, ", which is none of the ", entries.size(),
       " categories that the model was trained on");
}

void sketch_count_grams(const Sketch& sketch) {
  expect_type(sketch, {1}, kInt64);
  sketch.output().type = kFloat32;
  sketch_by_infer(sketch);
}

void infer_count_grams(const OpCall& call) {
  expect_dims(call.input(1).shape, {kUnknownDim, kWidth<Edge>}, "the table");
  Shape shape = call.input(0).shape;
  if (shape.rank() == 0) shape = {1};
  shape.back() = positive_attribute(call.attributes(), attr::gram_columns);
  call.output().shape = shape;
}

/// Counts the n-grams that start with the first of `tokens` and whose items are `step` apart.
void count_from(std::span<const int64_t> tokens, size_t step, std::span<const Edge> edges, std::span<float> counts) {
  const auto key_of = [](const Edge& edge) { return std::pair(edge.parent, edge.token); };
  int64_t node = 0;
  for (size_t i = 0; i < tokens.size(); i += step) {
    count_steps(kSearchSteps);
    const auto edge = std::ranges::lower_bound(edges, std::pair(node, tokens[i]), {}, key_of);
    if (edge == edges.end() || key_of(*edge) != std::pair(node, tokens[i])) return;
    // A single token is the same at every step, and counts once.
    if (edge->column >= 0 && edge->column < std::ssize(counts) && (i > 0 || step == 1)) ++counts[edge->column];
    node = edge->child;
  }
}

void evaluate_count_grams(const OpCall& call) {
  const Tensor& output = call.output();
  std::memset(output.data, 0, output.bytes());
  const std::vector<int64_t> tokens = lookup_keys(call.input(0));
  const auto columns = static_cast<size_t>(output.shape.back());
  const size_t rows = output.count() / columns;
  const size_t length = tokens.size() / rows;
  const int64_t most_skipped = std::min<int64_t>(call.attributes()[attr::max_skip_count], static_cast<int64_t>(length));
  for (size_t row = 0; row < rows; ++row) {
    for (int64_t skipped = 0; skipped <= most_skipped; ++skipped) {
      for (size_t start = 0; start < length; ++start) {
        count_from(std::span(tokens).subspan(row * length + start, length - start), static_cast<size_t>(skipped) + 1,
                   rows_of<Edge>(call.input(1)), {output.as<float>() + row * columns, columns});
      }
    }
  }
}

void evaluate_zip_map(const OpCall& call) {
  const Tensor& values = call.input(0);
  const Tensor& keys = call.input(1);
  if (values.rank() < 1 || values.rank() > 2 || keys.shape != Shape{values.shape.back()}) {
    fail(ErrorCode::kShapeMismatch, "its input has dims ", values.shape, ", but must be rows of ", keys.count(),
         " values, one for each label");
  }
  call.output() = Tensor::sequence({keys, values});
}

constexpr OpDef kOps[] = {
    {.type = ops::FindKeys,
     .min_inputs = 2,
     .max_inputs = 2,
     .sketch = sketch_lookup,
     .infer = infer_lookup,
     .evaluate = evaluate_lookup},
    {.type = ops::CountGrams,
     .min_inputs = 2,
     .max_inputs = 2,
     .sketch = sketch_count_grams,
     .infer = infer_count_grams,
     .evaluate = evaluate_count_grams},
    {.type = ops::ZipMap, .min_inputs = 2, .max_inputs = 2, .evaluate = evaluate_zip_map},
};

}  // namespace

std::vector<int64_t> lookup_keys(const Tensor& tensor) {
  std::vector<int64_t> keys(tensor.count());
  const Tensor numbers{tensor.type == kString ? kUint32 : tensor.type, tensor.shape, tensor.data};
  read_sort_keys(numbers, run_of(0, keys.size()), keys.data());
  return keys;
}

Tensor make_lookup_table(const Tensor& keys) {
  std::vector<Entry> entries;
  for (const int64_t key : lookup_keys(keys)) entries.push_back({key, std::ssize(entries)});
  std::ranges::sort(entries);
  return table_of(entries);
}

void GramTree::add(std::span<const int64_t> gram, int64_t column) {
  Child* last = nullptr;
  for (const int64_t token : gram) {
    const Child fresh{std::ssize(children_) + 1};
    last = &children_.try_emplace({last ? last->node : 0, token}, fresh).first->second;
  }
  if (!last || last->column >= 0) fail(ErrorCode::kModelInvalid, "its pool has the same n-gram twice");
  last->column = column;
}

Tensor GramTree::table() const {
  std::vector<Edge> edges;
  for (const auto& [from, child] : children_) edges.push_back({from.first, from.second, child.node, child.column});
  return table_of(edges);
}

std::span<const OpDef> lookup_ops() { return kOps; }

}  // namespace lanewise
