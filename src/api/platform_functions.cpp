#include "api/api.h"
#include "backends/backend.h"
#include "backends/simd/lowering/ask_for_rare_kernels.h"
#include "platform/cpu_info.h"
#include "platform/host.h"
#include "platform/mem_info.h"
#include "platform/thread_pool.h"

namespace lanewise::api {
namespace {

using ffi::make_array;
using ffi::make_map;
using ffi::ObjectRef;
using ffi::RetValue;

ObjectRef describe_cpu() {
  constexpr std::string_view kDotProducts[] = {"inexact", "signed", "unsigned"};
  const CpuInfo& cpu = cpu_info();
  return make_map({{"model", to_string(cpu.model)},
                   {"relaxedSimd", cpu.model.relaxed},
                   {"dotProduct", kDotProducts[static_cast<size_t>(cpu.model.dot)]},
                   {"vectorRegisters", cpu.model.vector_registers},
                   {"cores", cpu.cores}});
}

ObjectRef describe_memory() {
  const MemInfo memory = mem_info(MemoryPolicy::kNormal);
  return make_map({{"inUse", memory.in_use}, {"ceiling", memory.ceiling}});
}

RetValue pack_option(const OptionValue& value) {
  if (value.type() == OptionType::kBool) return value.as_bool();
  if (value.type() == OptionType::kInt) return value.as_int();
  if (value.type() == OptionType::kFloat) return static_cast<double>(value.as_float());
  return value.as_string();
}

ObjectRef describe_option(const OptionDeclaration& option) {
  return make_map({{"name", option.name},
                   {"type", name_of(option.default_value.type())},
                   {"default", pack_option(option.default_value).value()},
                   {"meaning", option.meaning},
                   {"choices", make_array(option.choices, [](std::string_view choice) { return choice; })}});
}

ObjectRef list_backends() {
  return make_array(backend_defs(), [](const BackendDef& backend) {
    return make_map({{"id", backend.id}, {"options", make_array(backend.declare_options(), describe_option)}});
  });
}

}  // namespace

void define_platform_functions(ffi::Registry& functions) {
  functions.define("platform.cpu", describe_cpu);
  functions.define("platform.memory", describe_memory);
  functions.define("platform.cancellation", [] { return static_cast<void*>(&cancellation()); });
#ifdef __wasm__
  functions.define("platform.allocateThread", [] {
    const host::WorkerMemory memory = host::allocate_worker_memory();
    return make_map({{"storage", memory.thread_storage}, {"stackTop", memory.stack_top}});
  });
#endif
  functions.define("backends.list", list_backends);
  functions.define("backends.settleForReferenceKernels", settle_for_reference_kernels);
}

}  // namespace lanewise::api
