#pragma once

#include "ffi/containers.h"
#include "runtime/carried_state.h"

// The load option `state: 'lent'`, which only lanewise/onnxruntime gives. The caller then holds the caches between
// runs, as handles that it need not read.

namespace lanewise::api {

struct LoanObject final : ffi::Object {
  static constexpr ffi::ObjectType kType{"loan"};
  explicit LoanObject(CacheLoan given) : Object(kType), loan(std::move(given)) {}

  CacheLoan loan;
};

/// All the model's ports, before the pairs are taken out of them, and the pairs' names.
ffi::ObjectRef describe_lent_ports(const Model& model, const StatePairs& pairs);

/// `caches` has a loan or a tensor for each pair.
void borrow_caches(CarriedState& state, const ffi::ArrayObject& caches);
/// For each pair, a map of `handle`, `type`, `dims` and `extendedAxis`.
ffi::ObjectRef lend_caches(CarriedState& state);
ffi::ObjectRef read_loan(const LoanObject& object);

}  // namespace lanewise::api
