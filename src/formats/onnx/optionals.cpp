#include "formats/onnx/optionals.h"

#include "ops/standard/ops.h"

namespace lanewise::onnx {

Term with_optionality(const Term& term, bool is_optional) {
  if (term.container.is_optional == is_optional) return term;
  Term result = is_optional ? emit(ops::SequenceConstruct, {term}) : emit(ops::SequenceAt, {term, term.integer(0)});
  result.container = term.container;
  result.container.is_optional = is_optional;
  return result;
}

}  // namespace lanewise::onnx
