#include <doctest/doctest.h>

#include "ops/op_case.h"

namespace lanewise::op_test {
namespace {

using enum ElementType;

TEST_CASE("Reshape copies zeros and infers one size") {
  CHECK(run("Reshape", {counting({2, 3, 4}), i64({0, -1})}).shape == Shape{2, 12});
  CHECK(run("Reshape", {counting({3, 0}), i64({0, 5})}, {{"allowzero", 1}}).shape == Shape{0, 5});
  CHECK(sketched("Reshape", {-1, -1, 384}, {i64({0, 0, -1, 32})}) == "[-1, -1, 12, 32]");
  CHECK(sketched("Reshape", {-1, 6}, {i64({-1, 3})}) == "[-1, 3]");
  CHECK(failure("Reshape", {counting({2, 3}), i64({4, -1})}) ==
        "SHAPE_MISMATCH: dims [2, 3] cannot be reshaped to [4, -1]");
  for (const Tensor& shape : {i64({-1, -1}), i64({-2, -3}), i64({5}), i64({0, 0, 0})}) {
    CHECK(failure("Reshape", {counting({2, 3}), shape}).starts_with("SHAPE_MISMATCH"));
  }
}

TEST_CASE("views add, drop and join axes") {
  CHECK(run("Unsqueeze", {counting({2, 3}), i64({-1, 0})}).shape == Shape{1, 2, 3, 1});
  CHECK(run("Squeeze", {counting({1, 2, 1})}).shape == Shape{2});
  CHECK(sketched("Squeeze", {1, -1}, {}) == "unknown");
  CHECK(run("Flatten", {counting({2, 3})}, {{"axis", 2}}).shape == Shape{6, 1});
  CHECK(shown(run("Bitcast", {f32({1})}, {{"to", kUint16}})) == "uint16 [1, 2] 0 16256");
  CHECK(shown(run("Shape", {counting({2, 3, 4})}, {{"start", -2}, {"end", 9}})) == "int64 [2] 3 4");
  CHECK(failure("Squeeze", {counting({2}), i64({0})}).starts_with("SHAPE_MISMATCH"));
  CHECK(failure("Unsqueeze", {counting({2}), i64({0, 0})}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("Range is exact for large integers, and refuses to be endless") {
  CHECK(shown(run("Range", {i64({}, {INT64_MAX - 1}), i64({}, {INT64_MAX}), i64({}, {1})})) ==
        "int64 [1] 9223372036854775806");
  CHECK(shown(run("Range", {i64({}, {5}), i64({}, {0}), i64({}, {-2})})) == "int64 [3] 5 3 1");
  CHECK(shown(run("Range", {f32({}, {1}), f32({}, {0}), f32({}, {0.5})})) == "float32 [0]");
  CHECK(failure("Range", {i64({}, {0}), i64({}, {1}), i64({}, {0})}).starts_with("INVALID_VALUE"));
}

TEST_CASE("Transpose moves every element, for each element size") {
  for (const ElementType type : {kUint8, kInt16, kFloat32, kFloat64}) {
    const Tensor x = run("Cast", {counting({3, 2, 41})}, {{"to", type}});
    const Tensor y = run("Transpose", {run("Transpose", {x})}, {{"perm", Shape{1, 2, 0}}});
    REQUIRE(y.shape == Shape{2, 3, 41});
    for (size_t i = 0; i < y.count(); ++i) REQUIRE(y.real_at(i) == (i / 41 % 3 * 2 + i / 123) * 41 + i % 41);
  }
  CHECK(failure("Transpose", {counting({2, 2})}, {{"perm", Shape{1, 1}}}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("Expand and Tile repeat") {
  CHECK(shown(run("Expand", {counting({2, 1}), i64({1, 1, 2})})) == "float32 [1, 2, 2] 0 0 1 1");
  CHECK(shown(run("Tile", {counting({2, 1}), i64({3, 2})})) == "float32 [6, 2] 0 0 1 1 0 0 1 1 0 0 1 1");
  CHECK(failure("Expand", {counting({1}), i64({-1})}).starts_with("INVALID_VALUE"));
  CHECK(failure("Expand", {counting({1}), i64({1 << 20, 1 << 20})}).starts_with("LIMIT_EXCEEDED"));
}

TEST_CASE("Concat and Split allow empty and uneven parts") {
  CHECK(shown(run("Concat", {counting({2, 1}), counting({2, 0}), counting({2, 2})}, {{"axis", -1}})) ==
        "float32 [2, 3] 0 0 1 1 2 3");
  const std::vector<Tensor> parts = run_all("Split", {counting({2, 3})}, 2, {{"axis", 1}});
  CHECK(shown(parts[0]) == "float32 [2, 2] 0 1 3 4");
  CHECK(shown(parts[1]) == "float32 [2, 1] 2 5");
  CHECK(failure("Concat", {counting({2, 1}), counting({1, 2})}).starts_with("SHAPE_MISMATCH"));
  CHECK(failure("Split", {counting({3}), i64({1, 1})}, {}, 2).starts_with("SHAPE_MISMATCH: the parts add up to 2"));
}

TEST_CASE("Slice clamps any bound and takes any step") {
  const auto sliced = [](int64_t start, int64_t end, int64_t step) {
    return shown(run("Slice", {counting({5}), i64({start}), i64({end}), {}, i64({step})}));
  };
  CHECK(sliced(1, INT64_MAX, 2) == "float32 [2] 1 3");
  CHECK(sliced(INT64_MAX, INT64_MIN, -2) == "float32 [3] 4 2 0");
  CHECK(sliced(-1, INT64_MIN, INT64_MIN) == "float32 [1] 4");
  CHECK(sliced(3, 1, 1) == "float32 [0]");
  CHECK(sketched("Slice", {-1, 8}, {i64({2}), i64({6}), i64({1})}) == "[-1, 4]");
  CHECK(failure("Slice", {counting({5}), i64({0}), i64({1}), {}, i64({0})}).starts_with("INVALID_VALUE"));
}

TEST_CASE("Pad continues its pattern past the input's length, and crops") {
  const auto padded = [](const char* mode) {
    return shown(run("Pad", {f32({1, 2, 3}), i64({4, 1})}, {{"mode", mode}}));
  };
  CHECK(padded("reflect") == "float32 [8] 1 2 3 2 1 2 3 2");
  CHECK(padded("symmetric") == "float32 [8] 3 3 2 1 1 2 3 3");
  CHECK(padded("wrap") == "float32 [8] 3 1 2 3 1 2 3 1");
  CHECK(shown(run("Pad", {counting({2, 2}), i64({1, 0, 0, 1})}, {{"mode", "edge"}})) ==
        "float32 [3, 3] 0 1 1 0 1 1 2 3 3");
  CHECK(shown(run("Pad", {counting({2, 2}), i64({-1, 1}), f32({}, {9}), i64({-1})})) == "float32 [2, 2] 1 9 3 9");
  CHECK(failure("Pad", {f32({}), i64({1, 0})}, {{"mode", "edge"}}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("gathers take negative indices and batch axes") {
  const Tensor x = counting({2, 3});
  CHECK(shown(run("Gather", {x, i64({}, {-1})}, {{"axis", 1}})) == "float32 [2] 2 5");
  CHECK(shown(run("Gather", {x, i64({2, 1}, {2, 0})}, {{"axis", 1}, {"batch_dims", 1}})) == "float32 [2, 1] 2 3");
  CHECK(shown(run("GatherElements", {x, i64({1, 2}, {1, 0})})) == "float32 [1, 2] 3 1");
  CHECK(shown(run("GatherND", {x, i64({1, 1}, {1})})) == "float32 [1, 3] 3 4 5");
  CHECK(shown(run("GatherND", {x, i64({2, 1}, {1, -1})}, {{"batch_dims", 1}})) == "float32 [2] 1 5");
}

TEST_CASE("scatters combine repeated indices") {
  CHECK(shown(run("ScatterElements", {f32({1, 1}), i64({1, -1}), f32({2, 3})}, {{"reduction", "add"}})) ==
        "float32 [2] 1 6");
  CHECK(shown(run("ScatterND", {counting({2, 2}), i64({1, 1}, {1}), f32({1, 2}, {8, 9})})) == "float32 [2, 2] 0 1 8 9");
}

TEST_CASE("an index out of range names itself and the size") {
  const char* const message = "INVALID_VALUE: the index 2 is out of range for an axis of size 2";
  CHECK(failure("Gather", {counting({2}), i64({2})}) == message);
  CHECK(failure("GatherElements", {counting({2}), i64({2})}) == message);
  CHECK(failure("GatherND", {counting({2}), i64({2})}) == message);
  CHECK(failure("ScatterElements", {counting({2}), i64({2}), f32({0})}) == message);
  CHECK(failure("ScatterND", {counting({2}), i64({2}), f32({}, {0})}) == message);
  CHECK(failure("GatherElements", {counting({1, 1}), i64({1, 2}, {0, 0})}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("OneHot and Trilu leave out what lies outside") {
  CHECK(shown(run("OneHot", {i64({0, -1, 2}), i64({2}), f32({5, 7})}, {{"axis", 0}})) == "float32 [2, 3] 7 5 5 5 7 5");
  CHECK(shown(run("Trilu", {counting({2, 3}), i64({}, {2})})) == "float32 [2, 3] 0 0 2 0 0 0");
  CHECK(shown(run("Trilu", {counting({2, 3}), i64({}, {INT64_MAX})}, {{"upper", 0}})) == "float32 [2, 3] 0 1 2 3 4 5");
}

TEST_CASE("sequences are split, edited and joined without changing the original") {
  const Tensor rows = run("SplitToSequence", {counting({3, 1})}, {{"keepdims", 0}});
  const Tensor edited = run("SequenceErase", {run("SequenceInsert", {rows, f32({9}), i64({}, {-2})})});
  CHECK(shown(run("ConcatFromSequence", {edited}, {{"axis", -1}, {"new_axis", 1}})) == "float32 [1, 3] 0 9 1");
  CHECK(shown(run("SequenceAt", {rows, i64({}, {-1})})) == "float32 [1] 2");
  CHECK(shown(run("SequenceLength", {run("SequenceConstruct", {})})) == "int64 [] 0");
  CHECK(failure("SequenceAt", {rows, i64({}, {3})}).starts_with("INVALID_VALUE"));
  CHECK(failure("Neg", {rows}) == "MODEL_INVALID: it cannot take a sequence");
}

}  // namespace
}  // namespace lanewise::op_test
