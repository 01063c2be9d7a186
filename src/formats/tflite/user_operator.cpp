#include "formats/tflite/flexbuffer.h"
#include "formats/tflite/mappings.h"
#include "formats/tflite/subgraph.h"

namespace lanewise::tflite {
namespace {

/// Options that are not a FlexBuffer's map are handed over as they are, under the name `bytes`.
std::string options_as_json(const std::vector<uint8_t>& bytes) {
  if (bytes.empty()) return "{}";
  try {
    const Json options = parse_flexbuffer(bytes);
    if (options.get_if<Json::Object>()) return options.to_text();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kModelInvalid) throw;
  }
  Json::Array items;
  for (const uint8_t byte : bytes) items.push_back({uint64_t{byte}});
  return Json{Json::Object{{"bytes", {std::move(items)}}}}.to_text();
}

}  // namespace

void map_user_operator(const Operator& op) {
  const auto& find = op.subgraph.context.options.find_user_op;
  const OpDef* definition = find ? find(op.type) : nullptr;
  if (!definition) fail(ErrorCode::kUnsupportedOperator, "Lanewise lacks it. Supply it with registerOperator.");
  std::vector<Term> inputs(op.input_count());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = op.optional_real(i);
  const std::vector<Term> outputs =
      emit_user_op(op.builder, *definition, inputs, op.output_count(), options_as_json(op.custom_options()));
  for (size_t i = 0; i < outputs.size(); ++i) op.set_output(outputs[i], i);
}

}  // namespace lanewise::tflite
