#include "formats/load_limits.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "platform/pausing.h"

namespace lanewise {

LoadLimits::LoadLimits(const ByteSource& source, ImportOptions& options, const std::shared_ptr<MemoryAccount>& account)
    : account_(*account), scope_(account) {
  if (options.open_external) {
    options.open_external = [this, open = std::move(options.open_external)](std::string_view location) {
      ByteSourcePtr file = open(location);
      allow_for(file.get());
      return file;
    };
  }
  allow_for(&source);
  allow_for(options.params.get());
}

void LoadLimits::allow_for(const ByteSource* file) {
  if (file) folding_.file_bytes += std::clamp<int64_t>(file->size(), 0, limits::kMaxModelBytes - folding_.file_bytes);
  account_.allowed = {.buffers = limits::kMaxLoadWeightBytes + allowance(),
                      .bookkeeping = limits::kMaxLoadGraphBytes + allowance()};
}

int64_t LoadLimits::allowance() const { return limits::kLoadAllowancePerFileByte * folding_.file_bytes; }

void LoadLimits::operator()(int64_t steps) const {
  const int64_t limit = limits::kMaxLoadSteps + allowance();
  if (steps <= limit) return pause_point();
  fail(ErrorCode::kLimitExceeded, "loading takes more than ", limit, " steps, the limit for a model of ",
       folding_.file_bytes,
       " bytes. Its constants, sparse tensors or functions expand to far more than it holds: export it with them "
       "written out.");
}

}  // namespace lanewise
