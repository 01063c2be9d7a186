// Lets the module link until formats/mxnet defines these.
#include "formats/mxnet/import.h"

namespace lanewise::mxnet {

[[gnu::weak]] Model import_model(const ByteSourcePtr& /*symbol*/, const ImportOptions& /*options*/) {
  fail(ErrorCode::kUnsupported, "this build cannot read MXNet models.");
}

[[gnu::weak]] std::vector<std::string_view> operator_names() { return {}; }

}  // namespace lanewise::mxnet
