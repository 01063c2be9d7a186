#include "ffi/packed_func.h"

#include <doctest/doctest.h>

#include <climits>
#include <string>
#include <vector>

#include "base/error.h"
#include "ffi/data_type.h"
#include "ffi/registry.h"

namespace lanewise::ffi {
namespace {

struct Counter final : Object {
  static constexpr ObjectType kType{"counter"};
  explicit Counter(int& alive) : Object(kType), alive(alive) { ++alive; }
  ~Counter() override { --alive; }
  int& alive;
};

double scale(double value, int factor) { return value * factor; }

TEST_CASE("a packed value converts only to what it holds") {
  CHECK(RetValue(3).as<double>() == 3.0);
  CHECK(RetValue(INT64_MIN).as<int64_t>() == INT64_MIN);
  CHECK(RetValue(UINT64_MAX).as<uint64_t>() == UINT64_MAX);
  CHECK(RetValue(UINT64_MAX).as<double>() == 0x1p64);
  CHECK(RetValue(INT_MIN).as<int>() == INT_MIN);
  CHECK(RetValue(true).as<bool>());
  CHECK(RetValue().as<void*>() == nullptr);
  CHECK(!RetValue().as<ObjectRef>());
  CHECK_THROWS_WITH(RetValue(1.5).as<int64_t>(), "expected int64, but got float64.");
  CHECK_THROWS_WITH(RetValue(1).as<bool>(), "expected bool, but got int64.");
  CHECK_THROWS_WITH(RetValue("text").as<ObjectRef>(), "expected object, but got string.");
  CHECK_THROWS_WITH(RetValue(int64_t{INT_MAX} + 1).as<int>(), "2147483648 is out of the range of int32.");
  CHECK_THROWS_WITH(RetValue(-1).as<uint64_t>(), "-1 is out of the range of uint64.");
  CHECK_THROWS_WITH(RetValue(UINT64_MAX).as<int64_t>(), "18446744073709551615 is out of the range of int64.");
}

TEST_CASE("element types cross as DLPack's data types") {
  const auto half = RetValue(ElementType::kFloat16).as<DLDataType>();
  CHECK(half.code == kDLFloat);
  CHECK(half.bits == 16);
  CHECK(from_dlpack({kDLBool, 8, 1}) == ElementType::kBool);
  CHECK(from_dlpack({kDLUInt, 8, 1}) == ElementType::kUint8);
  CHECK(RetValue("int64").as<ElementType>() == ElementType::kInt64);
  CHECK_THROWS_AS(from_dlpack({kDLFloat, 32, 4}), Error);
}

TEST_CASE("an argument borrows a string and a result owns it") {
  std::string text(40, 'a');
  const PackedFunc keep("keep", [&text](const ArgValue& argument) {
    CHECK((argument.as<std::string_view>().data() == text.data()));
    return RetValue(argument);
  });
  const RetValue kept = keep(text);
  text.assign(40, 'b');
  CHECK(kept.as<std::string_view>() == std::string(40, 'a'));
}

TEST_CASE("a typed function is packed with no glue, and a mismatch says where") {
  const PackedFunc function("scale", scale);
  CHECK(function(1.5, 2).as<double>() == 3.0);
  CHECK_THROWS_WITH(function(1.5, "2"), "function \"scale\", argument 2: expected int64, but got string.");
  CHECK_THROWS_WITH(function(1.5), "function \"scale\" takes 2 arguments, but got 1.");
  CHECK_THROWS_AS(PackedFunc()(), Error);
}

TEST_CASE("tensors, containers and functions are arguments") {
  const PackedFunc pick("pick", [](const Tensor& tensor, const MapObject& options, const PackedFunc& then) {
    return then(tensor.int_at(options["index"].as<uint64_t>()), options["absent"]);
  });
  const PackedFunc list("list", [](const Args& args) { return make_array({args[0], args[1]}); });
  const RetValue result = pick(make_tensor(Tensor::from_ints(Shape{5, 6}.span())), make_map({{"index", 1}}), list);
  REQUIRE(items_of(result).size() == 2);
  CHECK(items_of(result)[0].as<int>() == 6);
  CHECK(items_of(result)[1].is_null());
}

TEST_CASE("an object ends with its last owner, after a failed call too") {
  int alive = 0;
  const PackedFunc refuse("refuse", [](const Counter& /*counter*/) { fail(ErrorCode::kBusy, "no"); });
  RetValue held = make_object<Counter>(alive);
  CHECK(held.is_object<Counter>());
  CHECK(held.type_code() == TypeCode::kObject);
  CHECK_THROWS_WITH(held.ptr<MapObject>(), "expected map, but got counter.");
  CHECK_THROWS_WITH(refuse(held), "no");
  ObjectRef array = make_array({held, held});
  CHECK(held.ptr<Counter>()->use_count() == 3);
  held = RetValue();
  CHECK(alive == 1);
  array = {};
  CHECK(alive == 0);
}

TEST_CASE("the registry sorts its names, and a function may replace itself while it runs") {
  Registry registry;
  registry.define("b", [&registry, word = std::string(40, 'w')] {
    registry.set("b", PackedFunc("new", scale), true);
    return word;
  });
  registry.define("a", scale);
  CHECK(registry.names() == std::vector<std::string>{"a", "b"});
  CHECK_THROWS_AS(registry.define("a", scale), Error);
  CHECK_THROWS_AS(registry.get("c"), Error);
  CHECK(registry.get("b")().as<std::string_view>() == std::string(40, 'w'));
  CHECK(registry.get("b").name() == "new");
}

}  // namespace
}  // namespace lanewise::ffi
