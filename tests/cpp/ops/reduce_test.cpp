#include <doctest/doctest.h>

#include <cmath>

#include "ops/op_case.h"
#include "ops/standard/ops.h"

namespace lanewise::op_test {
namespace {

using enum ElementType;

TEST_CASE("MatMul follows NumPy for vectors and batches") {
  CHECK(shown(run(ops::MatMul, {counting({3}), counting({3})})) == "float32 [] 5");
  CHECK(shown(run(ops::MatMul, {counting({2}), counting({2, 2, 2})})) == "float32 [2, 2] 2 3 6 7");
  CHECK(shown(run(ops::MatMul, {counting({2, 1, 1, 2}), counting({2, 2, 1})})) == "float32 [2, 2, 1, 1] 1 3 3 13");
  CHECK(shown(run(ops::MatMul, {i64({1, 2}, {1, 10}), i64({2, 2}, {1, 2, 3, 4}), i64({100, 200})},
                  {{attr::transpose_b, 1}})) == "int64 [1, 2] 121 243");
  CHECK(shown(run(ops::MatMul, {counting({1, 0}), counting({0, 2})})) == "float32 [1, 2] 0 0");
  CHECK(failure(ops::MatMul, {counting({1, 2}), counting({3, 1})}) ==
        "SHAPE_MISMATCH: dims [1, 2] and [3, 1] cannot be multiplied: the inner sizes are 2 and 3");
}

TEST_CASE("Det pivots, and is zero for a singular matrix") {
  CHECK(shown(run(ops::Det, {f32({2, 2, 2}, {0, 2, 3, 1, 0, 1, 0, 2})})) == "float32 [2] -6 0");
}

TEST_CASE("reductions take any set of axes") {
  const Tensor x = counting({2, 2, 2});
  CHECK(shown(run(ops::ReduceSum, {x, i64({0, -1})})) == "float32 [1, 2, 1] 10 18");
  CHECK(shown(run(ops::ReduceMean, {x, i64({1, 1})}, {{attr::keepdims, 0}})) == "float32 [2, 2] 1 2 5 6");
  CHECK(shown(run(ops::ReduceMax, {x}, {{attr::keepdims, 0}})) == "float32 [] 7");
  CHECK(shown(run(ops::ReduceProd, {f32({2, 3}), i64({})}, {{attr::noop_with_empty_axes, 1}})) == "float32 [2] 2 3");
  CHECK(sketched(ops::ReduceMean, {1, -1, -1, 8}, {i64({1, 2})}) == "[1, 1, 1, 8]");
}

TEST_CASE("a reduction of nothing gives its identity") {
  CHECK(shown(run(ops::ReduceMax, {f32({})})) == "float32 [1] -inf");
  CHECK(shown(run(ops::ReduceProd, {f32({})})) == "float32 [1] 1");
  CHECK(shown(run(ops::ReduceMax, {typed(kInt8, {0}, {})})) == "int8 [1] -128");
  CHECK(shown(run(ops::ReduceMin, {typed(kUint16, {0}, {})})) == "uint16 [1] 65535");
  CHECK(shown(run(ops::ReduceMin, {typed(kBool, {0}, {})})) == "bool [1] 1");
  CHECK(shown(run(ops::ReduceMean, {i64({})})) == "int64 [1] 0");
}

TEST_CASE("ArgMax and ArgMin break ties as asked") {
  const Inputs x{f32({3, -1, 3, -1})};
  CHECK(shown(run(ops::ArgMax, x)) == "int64 [1] 0");
  CHECK(shown(run(ops::ArgMax, x, {{attr::select_last_index, 1}})) == "int64 [1] 2");
  CHECK(shown(run(ops::ArgMin, x, {{attr::keepdims, 0}})) == "int64 [] 1");
  CHECK(failure(ops::ArgMax, {f32({})}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("running sums go either way, with or without the current element") {
  const Inputs x{f32({1, 2, 3}), i64({}, {0})};
  CHECK(shown(run(ops::CumSum, x, {{attr::exclusive, 1}, {attr::reverse, 1}})) == "float32 [3] 5 3 0");
  CHECK(shown(run(ops::CumProd, x)) == "float32 [3] 1 2 6");
}

TEST_CASE("Softmax is stable, along any axis") {
  const Inputs x{f32({2, 2}, {1000, 0, 1001, -INFINITY})};
  CHECK(shown(run(ops::Softmax, x, {{attr::line_axis, 0}})) == "float32 [2, 2] 0.26894 1 0.73106 0");
  CHECK(shown(run(ops::LogSoftmax, x)) == "float32 [2, 2] 0 -1000 0 -inf");
}

TEST_CASE("LayerNorm centres unless it is the RMS form") {
  const Inputs inputs{f32({1, 2}, {1, 7}), f32({2, 5}), f32({10})};
  CHECK(shown(run(ops::LayerNorm, inputs, {{attr::epsilon, 0.0}})) == "float32 [1, 2] 8 15");
  CHECK(shown(run(ops::LayerNorm, inputs, {{attr::epsilon, 0.0}, {attr::rms, 1}})) == "float32 [1, 2] 10.4 17");
  CHECK(failure(ops::LayerNorm, {inputs[0], counting({2, 2})}).starts_with("SHAPE_MISMATCH: the scale"));
}

TEST_CASE("TopK gives ties to the lower index") {
  const std::vector<Tensor> top =
      run_all(ops::TopK, {f32({3, 2}, {1, -2, 5, -3, 5, -1}), i64({2})}, 2, {{attr::line_axis, 0}});
  CHECK(shown(top[0]) == "float32 [2, 2] 5 -1 5 -2");
  CHECK(shown(top[1]) == "int64 [2, 2] 1 2 2 0");
  CHECK(shown(run(ops::TopK, {typed(kUint64, {2}, {0x1p63, 1}), i64({1})}, {{attr::largest, 0}})) == "uint64 [1] 1");
  CHECK(failure(ops::TopK, {f32({1}), i64({2})}).starts_with("INVALID_VALUE: k is 2"));
}

TEST_CASE("NonZero and Unique size their outputs by the data") {
  CHECK(shown(run(ops::NonZero, {f32({2, 2}, {0, 0.5, 3, 0})})) == "int64 [2, 2] 0 1 1 0");
  CHECK(shown(run(ops::NonZero, {f32({0, 0})})) == "int64 [1, 0]");
  const std::vector<Tensor> unique = run_all(ops::Unique, {f32({2, 1, 1, 3, 2, 2})}, 4, {{attr::sorted, 0}});
  CHECK(shown(unique[0]) == "float32 [3] 2 1 3");
  CHECK(shown(unique[1]) == "int64 [3] 0 1 3");
  CHECK(shown(unique[2]) == "int64 [6] 0 1 1 2 0 0");
  CHECK(shown(unique[3]) == "int64 [3] 3 2 1");
  CHECK(shown(run(ops::Unique, {f32({2, 3}, {1, 1, 1, 5, 4, 5})}, {{attr::axis, 1}})) == "float32 [2, 2] 1 1 4 5");
}

TEST_CASE("NonMaxSuppression drops only what overlaps more than the threshold") {
  // The second box, whose corners are swapped, covers half of the first.
  Inputs inputs{f32({1, 3, 4}, {0, 0, 2, 2, 2, 1, 0, 0, 5, 5, 6, 6}), f32({1, 1, 3}, {0.9, 0.8, 0.25}),
                i64({INT64_MAX}), f32({0.5}), f32({0.25})};
  CHECK(shown(run(ops::NonMaxSuppression, inputs)) == "int64 [2, 3] 0 0 0 0 0 1");
  inputs[3] = f32({0.4});
  inputs.pop_back();
  CHECK(shown(run(ops::NonMaxSuppression, inputs)) == "int64 [2, 3] 0 0 0 0 0 2");
}

}  // namespace
}  // namespace lanewise::op_test
