#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lanewise {

/// How the engine's relaxed 8-bit dot product reads its second operand when that has its top bit set.
enum class DotProduct : uint8_t {
  kInexact,   ///< Absent, or it saturates to 16 bits, as on x86 without VNNI.
  kSigned,    ///< Signed by signed, as on Arm. Exact unless two neighbouring products are both -128 * -128.
  kUnsigned,  ///< Exact, signed by unsigned, as with VNNI.
};

/// What kernels are chosen by. Wasm has no CPUID, so this comes from probing how instructions behave.
struct CpuModel {
  bool relaxed = false;
  DotProduct dot = DotProduct::kInexact;
  int vector_registers = 16;

  bool operator==(const CpuModel&) const = default;
};

/// "simd", "relaxed", "relaxed-sdot" or "relaxed-udot", followed by "-r32" for 32 vector registers.
std::string to_string(const CpuModel& model);
std::optional<CpuModel> parse_cpu_model(std::string_view name);

struct CpuInfo {
  CpuModel model;
  int cores = 1;
  /// Whether the relaxed dot product into 16 bits reads its second operand as unsigned, as on x86.
  bool has_bounded_dot = false;

  /// Whether the kernels of `other` give right answers here.
  bool can_run(const CpuModel& other) const;
};

/// This machine and build, probed on first use.
const CpuInfo& cpu_info();

}  // namespace lanewise
