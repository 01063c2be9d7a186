#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>

#include "../fuzz/call_grammar.h"
#include "../fuzz/model_input.h"
#include "../fuzz/small_models.h"
#include "../fuzz/targets.h"
#include "api/api.h"
#include "base/error.h"

namespace lanewise::fuzz {
namespace {

TEST_CASE("what the fuzzers once found now runs, or is refused with a typed error") {
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("tests/fuzz/findings")) {
    if (!entry.is_regular_file()) continue;
    const std::string path = entry.path().string();
    CAPTURE(path);
    // The name ends in what must come of it: an error's code, or the type of the first result.
    const std::string expected = entry.path().extension().string().substr(1);
    CHECK(replay(path).substr(0, expected.size()) == expected);
    ++count;
  }
  CHECK(count > 0);
}

TEST_CASE("a file with a negative size is refused, be it the model or its weights") {
  const ffi::PackedFunc read("read", [](const ffi::Args&) {});
  const ffi::ObjectRef negative = ffi::make_map({{"size", INT64_MIN}, {"read", read}});
  const ffi::PackedFunc open("open", [&](const ffi::Args&) { return negative; });
  const ffi::ObjectRef options = ffi::make_map({{"openExternal", open}});
  const ffi::RetValue with_external_weights = ffi::RetValue::owning(ffi::TypeCode::kBytes, small_models()[1]);
  for (const ffi::RetValue& model : {ffi::RetValue(negative), with_external_weights}) {
    std::string outcome;
    attempt(outcome, [&] { api::registry().get("session.create")(model, options); });
    CHECK(outcome == "INVALID_ARGUMENT ");
  }
}

TEST_CASE("an internal error or a foreign exception is a finding") {
  std::string outcome;
  CHECK_THROWS_AS(attempt(outcome, [] { fail(ErrorCode::kInternal, "a bug"); }), Finding);
  CHECK_THROWS_AS(attempt(outcome, [] { throw std::out_of_range("an index"); }), Finding);
  CHECK(!attempt(outcome, [] { fail(ErrorCode::kModelInvalid, "a bad file"); }));
  CHECK(outcome == "MODEL_INVALID ");
}

TEST_CASE("the formats' fuzz target takes a sound model through two runs") {
  const Header header{.settings = 1 << kGrowSecondRun, .feeds = {{.dims = {3}}}};
  std::vector<uint8_t> input(sizeof(header));
  std::memcpy(input.data(), &header, sizeof(header));
  input.insert(input.end(), small_models()[0].begin(), small_models()[0].end());
  CHECK(run_model(input) == "float32[3] float32[4] ");
}

TEST_CASE("the fuzz target of the calls knows every function") {
  for (const std::string& name : api::registry().names()) {
    CAPTURE(name);
    // Its memory is never freed.
    if (name == "platform.allocateThread") continue;
    CHECK(std::ranges::count(signatures(), name, &Signature::name) == 1);
  }
}

}  // namespace
}  // namespace lanewise::fuzz
