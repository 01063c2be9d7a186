#pragma once

#include <unordered_map>

#include "base/function_ref.h"
#include "graph/graph.h"

namespace lanewise {

/// What layers have made of their weights, so that weights which several share are packed once. The two branches of
/// a merged decoder share all of theirs.
class PackedLayers {
 public:
  /// All else that the packed form depends on.
  struct Form {
    /// Layers with the same operator must pack into the same type.
    OpRef op;
    Attributes attributes;
    /// One that is not constant has no data.
    std::vector<Tensor> operands;
  };

  /// What `make` gave for the same weights and form, or else what it gives now.
  template <class Make>
  auto share(const ConstantPtr& weights, Form form, Make make) {
    using Packed = typename decltype(make())::element_type;
    return std::static_pointer_cast<Packed>(find_or_make(weights, std::move(form), [&] { return Erased(make()); }));
  }

 private:
  using Erased = std::shared_ptr<const void>;
  struct Entry {
    std::weak_ptr<const Constant> weights;
    Form form;
    Erased packed;
  };

  Erased find_or_make(const ConstantPtr& weights, Form form, FunctionRef<Erased()> make);

  std::unordered_map<const Constant*, std::vector<Entry>> entries_;
};

}  // namespace lanewise
