#include <doctest/doctest.h>

#include "ops/op_case.h"
#include "ops/standard/ops.h"

namespace lanewise::op_test {
namespace {

using enum ElementType;

TEST_CASE("Reshape copies zeros and infers one size") {
  CHECK(run(ops::Reshape, {counting({2, 3, 4}), i64({0, -1})}).shape == Shape{2, 12});
  CHECK(run(ops::Reshape, {counting({3, 0}), i64({0, 5})}, {{attr::allowzero, 1}}).shape == Shape{0, 5});
  CHECK(sketched(ops::Reshape, {-1, -1, 384}, {i64({0, 0, -1, 32})}) == "[-1, -1, 12, 32]");
  CHECK(sketched(ops::Reshape, {-1, 6}, {i64({-1, 3})}) == "[-1, 3]");
  CHECK(failure(ops::Reshape, {counting({2, 3}), i64({4, -1})}) ==
        "SHAPE_MISMATCH: dims [2, 3] cannot be reshaped to [4, -1]");
  for (const Tensor& shape : {i64({-1, -1}), i64({-2, -3}), i64({5}), i64({0, 0, 0})}) {
    CHECK(failure(ops::Reshape, {counting({2, 3}), shape}).starts_with("SHAPE_MISMATCH"));
  }
}

TEST_CASE("UpdateSlice moves an update back until it fits") {
  CHECK(shown(run(ops::UpdateSlice, {counting({4}), f32({8, 9}), i64({3})})) == "float32 [4] 0 1 8 9");
  CHECK(failure(ops::UpdateSlice, {counting({1}), f32({8, 9}), i64({0})}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("views add, drop and join axes") {
  CHECK(run(ops::Unsqueeze, {counting({2, 3}), i64({-1, 0})}).shape == Shape{1, 2, 3, 1});
  CHECK(run(ops::Squeeze, {counting({1, 2, 1})}).shape == Shape{2});
  CHECK(sketched(ops::Squeeze, {1, -1}, {}) == "unknown");
  CHECK(run(ops::Flatten, {counting({2, 3})}, {{attr::flatten_axis, 2}}).shape == Shape{6, 1});
  CHECK(shown(run(ops::Bitcast, {f32({1})}, {{attr::to, kUint16}})) == "uint16 [1, 2] 0 16256");
  CHECK(shown(run(ops::Shape, {counting({2, 3, 4})}, {{attr::start, -2}, {attr::end, 9}})) == "int64 [2] 3 4");
  CHECK(failure(ops::Squeeze, {counting({2}), i64({0})}).starts_with("SHAPE_MISMATCH"));
  CHECK(failure(ops::Unsqueeze, {counting({2}), i64({0, 0})}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("Range is exact for large integers, and refuses to be endless") {
  CHECK(shown(run(ops::Range, {i64({}, {INT64_MAX - 1}), i64({}, {INT64_MAX}), i64({}, {1})})) ==
        "int64 [1] 9223372036854775806");
  CHECK(shown(run(ops::Range, {i64({}, {5}), i64({}, {0}), i64({}, {-2})})) == "int64 [3] 5 3 1");
  CHECK(shown(run(ops::Range, {f32({}, {1}), f32({}, {0}), f32({}, {0.5})})) == "float32 [0]");
  CHECK(failure(ops::Range, {i64({}, {0}), i64({}, {1}), i64({}, {0})}).starts_with("INVALID_VALUE"));
}

TEST_CASE("Transpose moves every element, for each element size") {
  for (const ElementType type : {kUint8, kInt16, kFloat32, kFloat64}) {
    const Tensor x = run(ops::Cast, {counting({3, 2, 41})}, {{attr::to, type}});
    const Tensor y = run(ops::Transpose, {run(ops::Transpose, {x})}, {{attr::perm, Shape{1, 2, 0}}});
    REQUIRE(y.shape == Shape{2, 3, 41});
    for (size_t i = 0; i < y.count(); ++i) REQUIRE(y.real_at(i) == (i / 41 % 3 * 2 + i / 123) * 41 + i % 41);
  }
  CHECK(failure(ops::Transpose, {counting({2, 2})}, {{attr::perm, Shape{1, 1}}}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("Expand and Tile repeat") {
  CHECK(shown(run(ops::Expand, {counting({2, 1}), i64({1, 1, 2})})) == "float32 [1, 2, 2] 0 0 1 1");
  CHECK(shown(run(ops::Tile, {counting({2, 1}), i64({3, 2})})) == "float32 [6, 2] 0 0 1 1 0 0 1 1 0 0 1 1");
  CHECK(failure(ops::Expand, {counting({1}), i64({-1})}).starts_with("INVALID_VALUE"));
  CHECK(failure(ops::Expand, {counting({1}), i64({1 << 20, 1 << 20})}).starts_with("LIMIT_EXCEEDED"));
}

TEST_CASE("Concat and Split allow empty and uneven parts") {
  CHECK(shown(run(ops::Concat, {counting({2, 1}), counting({2, 0}), counting({2, 2})}, {{attr::axis, -1}})) ==
        "float32 [2, 3] 0 0 1 1 2 3");
  const std::vector<Tensor> parts = run_all(ops::Split, {counting({2, 3})}, 2, {{attr::axis, 1}});
  CHECK(shown(parts[0]) == "float32 [2, 2] 0 1 3 4");
  CHECK(shown(parts[1]) == "float32 [2, 1] 2 5");
  CHECK(failure(ops::Concat, {counting({2, 1}), counting({1, 2})}).starts_with("SHAPE_MISMATCH"));
  CHECK(failure(ops::Split, {counting({3}), i64({1, 1})}, {}, 2).starts_with("SHAPE_MISMATCH: the parts add up to 2"));
}

TEST_CASE("Slice clamps any bound and takes any step") {
  const auto sliced = [](int64_t start, int64_t end, int64_t step) {
    return shown(run(ops::Slice, {counting({5}), i64({start}), i64({end}), {}, i64({step})}));
  };
  CHECK(sliced(1, INT64_MAX, 2) == "float32 [2] 1 3");
  CHECK(sliced(INT64_MAX, INT64_MIN, -2) == "float32 [3] 4 2 0");
  CHECK(sliced(-1, INT64_MIN, INT64_MIN) == "float32 [1] 4");
  CHECK(sliced(3, 1, 1) == "float32 [0]");
  CHECK(sketched(ops::Slice, {-1, 8}, {i64({2}), i64({6}), i64({1})}) == "[-1, 4]");
  CHECK(failure(ops::Slice, {counting({5}), i64({0}), i64({1}), {}, i64({0})}).starts_with("INVALID_VALUE"));
}

TEST_CASE("Pad continues its pattern past the input's length, and crops") {
  const auto padded = [](PadMode mode) {
    return shown(run(ops::Pad, {f32({1, 2, 3}), i64({4, 1})}, {{attr::pad_mode, mode}}));
  };
  CHECK(padded(PadMode::kReflect) == "float32 [8] 1 2 3 2 1 2 3 2");
  CHECK(padded(PadMode::kSymmetric) == "float32 [8] 3 3 2 1 1 2 3 3");
  CHECK(padded(PadMode::kWrap) == "float32 [8] 3 1 2 3 1 2 3 1");
  CHECK(shown(run(ops::Pad, {counting({2, 2}), i64({1, 0, 0, 1})}, {{attr::pad_mode, PadMode::kEdge}})) ==
        "float32 [3, 3] 0 1 1 0 1 1 2 3 3");
  CHECK(shown(run(ops::Pad, {counting({2, 2}), i64({-1, 1}), f32({}, {9}), i64({-1})})) == "float32 [2, 2] 1 9 3 9");
  CHECK(failure(ops::Pad, {f32({}), i64({1, 0})}, {{attr::pad_mode, PadMode::kEdge}}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("gathers take negative indices and batch axes") {
  const Tensor x = counting({2, 3});
  CHECK(shown(run(ops::Gather, {x, i64({}, {-1})}, {{attr::axis, 1}})) == "float32 [2] 2 5");
  CHECK(shown(run(ops::Gather, {x, i64({2, 1}, {2, 0})}, {{attr::axis, 1}, {attr::batch_dims, 1}})) ==
        "float32 [2, 1] 2 3");
  CHECK(shown(run(ops::GatherElements, {x, i64({1, 2}, {1, 0})})) == "float32 [1, 2] 3 1");
  CHECK(shown(run(ops::GatherND, {x, i64({1, 1}, {1})})) == "float32 [1, 3] 3 4 5");
  CHECK(shown(run(ops::GatherND, {x, i64({2, 1}, {1, -1})}, {{attr::batch_dims, 1}})) == "float32 [2] 1 5");
}

TEST_CASE("scatters combine repeated indices") {
  CHECK(shown(run(ops::ScatterElements, {f32({1, 1}), i64({1, -1}), f32({2, 3})},
                  {{attr::reduction, ScatterReduction::kAdd}})) == "float32 [2] 1 6");
  CHECK(shown(run(ops::ScatterND, {counting({2, 2}), i64({1, 1}, {1}), f32({1, 2}, {8, 9})})) ==
        "float32 [2, 2] 0 1 8 9");
}

TEST_CASE("an index out of range names itself and the size") {
  const char* const message = "INVALID_VALUE: the index 2 is out of range for an axis of size 2";
  CHECK(failure(ops::Gather, {counting({2}), i64({2})}) == message);
  CHECK(failure(ops::GatherElements, {counting({2}), i64({2})}) == message);
  CHECK(failure(ops::GatherND, {counting({2}), i64({2})}) == message);
  CHECK(failure(ops::ScatterElements, {counting({2}), i64({2}), f32({0})}) == message);
  CHECK(failure(ops::ScatterND, {counting({2}), i64({2}), f32({}, {0})}) == message);
  CHECK(failure(ops::GatherElements, {counting({1, 1}), i64({1, 2}, {0, 0})}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("OneHot and Trilu leave out what lies outside") {
  CHECK(shown(run(ops::OneHot, {i64({0, -1, 2}), i64({2}), f32({5, 7})}, {{attr::line_axis, 0}})) ==
        "float32 [2, 3] 7 5 5 5 7 5");
  CHECK(shown(run(ops::Trilu, {counting({2, 3}), i64({}, {2})})) == "float32 [2, 3] 0 0 2 0 0 0");
  CHECK(shown(run(ops::Trilu, {counting({2, 3}), i64({}, {INT64_MAX})}, {{attr::upper, 0}})) ==
        "float32 [2, 3] 0 1 2 3 4 5");
}

TEST_CASE("sequences are split, edited and joined without changing the original") {
  const Tensor rows = run(ops::SplitToSequence, {counting({3, 1})}, {{attr::keepdims, 0}});
  const Tensor edited = run(ops::SequenceErase, {run(ops::SequenceInsert, {rows, f32({9}), i64({}, {-2})})});
  CHECK(shown(run(ops::ConcatFromSequence, {edited}, {{attr::axis, -1}, {attr::new_axis, 1}})) ==
        "float32 [1, 3] 0 9 1");
  CHECK(shown(run(ops::SequenceAt, {rows, i64({}, {-1})})) == "float32 [1] 2");
  CHECK(shown(run(ops::SequenceLength, {run(ops::SequenceConstruct, {})})) == "int64 [] 0");
  CHECK(failure(ops::SequenceAt, {rows, i64({}, {3})}).starts_with("INVALID_VALUE"));
  CHECK(failure(ops::Neg, {rows}) == "MODEL_INVALID: it cannot take a sequence");
}

}  // namespace
}  // namespace lanewise::op_test
