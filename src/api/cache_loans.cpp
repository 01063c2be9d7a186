#include "api/cache_loans.h"

#include "api/model_description.h"

namespace lanewise::api {

using ffi::make_array;
using ffi::make_map;
using ffi::ObjectRef;

ObjectRef describe_lent_ports(const Model& model, const StatePairs& pairs) {
  const auto describe_pair = [](const auto& pair) {
    return make_map({{"input", pair.first}, {"output", pair.second}});
  };
  return make_map({{"inputs", describe_ports(model.inputs)},
                   {"outputs", describe_ports(model.outputs)},
                   {"pairs", make_array(pairs, describe_pair)}});
}

void borrow_caches(CarriedState& state, const ffi::ArrayObject& caches) {
  for (size_t pair = 0; pair < caches.items.size(); ++pair) {
    const ffi::RetValue& given = caches.items[pair];
    if (given.is_object<LoanObject>()) {
      state.borrow(pair, given.ptr<LoanObject>()->loan);
    } else {
      state.borrow(pair, given.ptr<ffi::TensorObject>()->owned());
    }
  }
}

ObjectRef lend_caches(CarriedState& state) {
  return make_array(state.lend(), [](const CacheLoan& loan) {
    return make_map({{"handle", ffi::make_object<LoanObject>(loan)},
                     {"type", name_of(loan.type)},
                     {"dims", ffi::make_int_array(loan.shape.span())},
                     {"extendedAxis", loan.extended_axis}});
  });
}

ObjectRef read_loan(const LoanObject& object) { return ffi::make_tensor(object.loan.read()); }

}  // namespace lanewise::api
