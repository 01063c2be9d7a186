#include "platform/cpu_info.h"

#include <algorithm>

#include "platform/cpu_probe.h"
#include "platform/host.h"

namespace lanewise {

std::string to_string(const CpuModel& model) {
  std::string name = model.relaxed ? "relaxed" : "simd";
  if (model.dot == DotProduct::kSigned) name += "-sdot";
  if (model.dot == DotProduct::kUnsigned) name += "-udot";
  if (model.vector_registers == 32) name += "-r32";
  return name;
}

std::optional<CpuModel> parse_cpu_model(std::string_view name) {
  for (const int registers : {16, 32}) {
    for (const CpuModel model :
         {CpuModel{false, DotProduct::kInexact, registers}, CpuModel{true, DotProduct::kInexact, registers},
          CpuModel{true, DotProduct::kSigned, registers}, CpuModel{true, DotProduct::kUnsigned, registers}}) {
      if (to_string(model) == name) return model;
    }
  }
  return std::nullopt;
}

bool CpuInfo::can_run([[maybe_unused]] const CpuModel& other) const {
#ifdef __wasm__
  return (model.relaxed || !other.relaxed) && (other.dot == DotProduct::kInexact || other.dot == model.dot);
#else
  // A native build emulates each relaxed instruction.
  return true;
#endif
}

const CpuInfo& cpu_info() {
  static const CpuInfo info{probe_cpu_model(), std::max(1, host::core_count()), probe_bounded_dot()};
  return info;
}

}  // namespace lanewise
