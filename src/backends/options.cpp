#include "backends/options.h"

#include <algorithm>

#include "base/error.h"

namespace lanewise {
namespace {

bool is_accepted_as(OptionType given, OptionType wanted) {
  return given == wanted || (given == OptionType::kInt && wanted == OptionType::kFloat);
}

void check_value(std::string_view backend, const OptionDeclaration& declaration, const OptionValue& value) {
  const OptionType wanted = declaration.default_value.type();
  if (!is_accepted_as(value.type(), wanted)) {
    fail(ErrorCode::kInvalidOption, "the ", backend, " option ", Quoted{declaration.name}, " takes a ", name_of(wanted),
         ", but got the ", name_of(value.type()), " ", value.to_string());
  }
  const std::vector<std::string_view>& choices = declaration.choices;
  if (choices.empty() || std::find(choices.begin(), choices.end(), value.as_string()) != choices.end()) return;
  std::string valid;
  for (const std::string_view choice : choices) append_listed(valid, choice);
  fail(ErrorCode::kInvalidOption, "the ", backend, " option ", Quoted{declaration.name}, " cannot be ",
       value.to_string(), ". Valid values: ", valid, ".");
}

}  // namespace

std::string_view name_of(OptionType type) {
  constexpr std::string_view kNames[] = {"bool", "int", "float", "string"};
  return kNames[static_cast<size_t>(type)];
}

void OptionValue::expect(OptionType wanted) const {
  if (is_accepted_as(type(), wanted)) return;
  fail(ErrorCode::kInvalidOption, "expected a ", name_of(wanted), ", but got the ", name_of(type()), " ", to_string());
}

bool OptionValue::as_bool() const {
  expect(OptionType::kBool);
  return std::get<bool>(value_);
}

int OptionValue::as_int() const {
  expect(OptionType::kInt);
  return std::get<int>(value_);
}

float OptionValue::as_float() const {
  expect(OptionType::kFloat);
  return type() == OptionType::kInt ? static_cast<float>(as_int()) : std::get<float>(value_);
}

const std::string& OptionValue::as_string() const {
  expect(OptionType::kString);
  return std::get<std::string>(value_);
}

std::string OptionValue::to_string() const {
  if (const auto* flag = std::get_if<bool>(&value_)) return *flag ? "true" : "false";
  if (const auto* whole = std::get_if<int>(&value_)) return text(*whole);
  if (const auto* real = std::get_if<float>(&value_)) return text(*real);
  return text(Quoted{std::get<std::string>(value_)});
}

const OptionValue& ParsedOptions::operator[](std::string_view name) const {
  for (const BackendOption& option : options_) {
    if (option.name == name) return option.value;
  }
  fail(ErrorCode::kInternal, "the option ", Quoted{name}, " is not declared");
}

ParsedOptions parse_options(std::string_view backend, std::span<const OptionDeclaration> declared,
                            std::span<const BackendOptions> given) {
  std::vector<BackendOption> parsed;
  std::string valid;
  for (const OptionDeclaration& declaration : declared) {
    parsed.push_back({std::string(declaration.name), declaration.default_value});
    append_listed(valid, declaration.name);
  }
  for (const BackendOptions& group : given) {
    if (group.backend != backend) continue;
    for (const BackendOption& option : group.options) {
      size_t index = 0;
      while (index < declared.size() && declared[index].name != option.name) ++index;
      if (index == declared.size()) {
        fail(ErrorCode::kInvalidOption, "the ", backend, " backend has no option ", Quoted{option.name},
             ". Valid options: ", valid.empty() ? "none" : valid.c_str(), ".");
      }
      check_value(backend, declared[index], option.value);
      parsed[index].value = option.value;
    }
  }
  return ParsedOptions(std::move(parsed));
}

}  // namespace lanewise
