#include "backends/backend.h"

#include <algorithm>

#include "backends/reference/reference_backend.h"
#include "backends/simd/simd_backend.h"

namespace lanewise {
namespace {

constexpr BackendDef kBackends[] = {
    {"simd", declare_simd_options, make_simd_backend},
    {"reference", declare_reference_options, make_reference_backend},
};

const BackendDef& backend_named(std::string_view id, std::string_view option) {
  std::string valid;
  for (const BackendDef& def : kBackends) {
    if (def.id == id) return def;
    append_listed(valid, def.id);
  }
  fail(ErrorCode::kInvalidOption, "the option ", option, " names the unknown backend ", Quoted{id},
       ". The backends are: ", valid, ".");
}

}  // namespace

std::span<const BackendDef> backend_defs() { return kBackends; }

std::vector<std::unique_ptr<Backend>> make_backends(std::span<const std::string> ids,
                                                    std::span<const BackendOptions> options, const MemInfo& memory) {
  // Options for a backend that is not in use are checked too: a misspelling should not wait to be found.
  for (const BackendOptions& given : options) {
    const BackendDef& def = backend_named(given.backend, "backendOptions");
    parse_options(def.id, def.declare_options(), options);
  }
  std::vector<const BackendDef*> chosen;
  for (const std::string& id : ids) {
    const BackendDef* def = &backend_named(id, "backends");
    if (std::find(chosen.begin(), chosen.end(), def) == chosen.end()) chosen.push_back(def);
  }
  if (ids.empty()) {
    for (const BackendDef& def : kBackends) chosen.push_back(&def);
  }
  std::vector<std::unique_ptr<Backend>> backends;
  backends.reserve(chosen.size());
  for (const BackendDef* def : chosen) {
    backends.push_back(def->make(parse_options(def->id, def->declare_options(), options), memory));
  }
  return backends;
}

}  // namespace lanewise
