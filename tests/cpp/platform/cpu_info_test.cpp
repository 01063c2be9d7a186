#include "platform/cpu_info.h"

#include <doctest/doctest.h>

#include "base/buffer.h"
#include "platform/mem_info.h"

namespace lanewise {
namespace {

TEST_CASE("a CPU model's name is read back as that model") {
  CHECK(to_string(CpuModel{}) == "simd");
  CHECK(parse_cpu_model("relaxed-sdot-r32") == CpuModel{true, DotProduct::kSigned, 32});
  for (const char* name : {"simd-r32", "relaxed", "relaxed-udot", "relaxed-sdot", "relaxed-r32"}) {
    CHECK(to_string(parse_cpu_model(name).value_or(CpuModel{})) == name);
  }
  for (const char* name : {"", "simd-udot", "Relaxed", "avx2"}) CHECK(!parse_cpu_model(name));
}

TEST_CASE("this machine can run its own kernels and the plain ones") {
  CHECK(cpu_info().cores >= 1);
  CHECK(cpu_info().can_run(cpu_info().model));
  CHECK(cpu_info().can_run(CpuModel{}));
}

#ifdef __wasm__
TEST_CASE("an engine cannot run kernels that need another dot product") {
  const CpuInfo arm{.model = {true, DotProduct::kSigned, 32}};
  CHECK(arm.can_run({true, DotProduct::kInexact, 16}));
  CHECK(!arm.can_run({true, DotProduct::kUnsigned, 32}));
  CHECK(!CpuInfo{}.can_run({.relaxed = true}));
}

TEST_CASE("the memory in use follows allocations") {
  constexpr int64_t kBytes = 1 << 20;
  const int64_t before = mem_info(MemoryPolicy::kNormal).in_use;
  const Buffer buffer(kBytes);
  const MemInfo after = mem_info(MemoryPolicy::kMinimize);
  CHECK(after.in_use - before >= kBytes);
  CHECK(after.in_use - before < kBytes + 1024);
  CHECK(after.ceiling > int64_t{3} << 30);
  CHECK(after.policy == MemoryPolicy::kMinimize);
}
#endif

}  // namespace
}  // namespace lanewise
