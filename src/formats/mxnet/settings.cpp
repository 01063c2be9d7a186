#include "formats/mxnet/settings.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/error.h"

namespace lanewise::mxnet {
namespace {

/// Notes for training, for placing nodes on devices, and for the GPU's libraries, which any node may have.
bool is_note(std::string_view name) {
  constexpr std::string_view kEndings[] = {"__",           "lr_mult",   "wd_mult",    "ctx_group", "force_mirroring",
                                           "mirror_stage", "workspace", "cudnn_tune", "cudnn_off"};
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return name.ends_with(ending); });
}

}  // namespace

std::optional<std::string_view> Settings::find(std::string_view name) const {
  was_asked_ = true;
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) return std::nullopt;
  read_.insert(found->first);
  if (found->second == "None") return std::nullopt;
  return found->second;
}

void Settings::fail_value(std::string_view name, std::string_view expected) const {
  fail(ErrorCode::kModelInvalid, "its attribute ", name, " is ", Quoted{word(name)}, ", but must be ", expected);
}

std::string_view Settings::word(std::string_view name, std::optional<std::string_view> fallback) const {
  if (const std::optional<std::string_view> value = find(name)) return *value;
  if (!fallback) fail(ErrorCode::kModelInvalid, "its attribute ", name, " is missing");
  return *fallback;
}

int Settings::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const auto* found = std::ranges::find(choices, word(name, *choices.begin()));
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string list;
  for (const std::string_view known : choices) append_listed(list, known);
  fail(ErrorCode::kUnsupported, "its attribute ", name, " is ", Quoted{word(name)}, ", but Lanewise has only ", list);
}

bool Settings::flag(std::string_view name, bool fallback) const {
  const std::string_view value = word(name, fallback ? "1" : "0");
  if (value == "1" || value == "True" || value == "true") return true;
  if (value != "0" && value != "False" && value != "false") fail_value(name, "True or False");
  return false;
}

std::vector<double> Settings::reals(std::string_view name, std::initializer_list<double> fallback) const {
  // Python 2 prints an L after a long integer, which on Windows every size is.
  constexpr const char* kPunctuation = "()[], L";
  const std::string value(word(name, ""));
  std::vector<double> numbers;
  for (size_t at = value.find_first_not_of(kPunctuation); at < value.size();
       at = value.find_first_not_of(kPunctuation, at)) {
    if (value.compare(at, 4, "None") == 0) {
      numbers.push_back(NAN);
      at += 4;
      continue;
    }
    char* end = nullptr;
    numbers.push_back(std::strtod(&value[at], &end));
    if (end == &value[at]) fail_value(name, "made of numbers");
    at = static_cast<size_t>(end - value.data());
  }
  if (numbers.empty()) return fallback;
  return numbers;
}

double Settings::real(std::string_view name, std::optional<double> fallback) const {
  if (fallback && !has(name)) return *fallback;
  const std::vector<double> numbers = reals(name);
  if (numbers.size() != 1) fail_value(name, "a number");
  return numbers[0];
}

int64_t Settings::whole(std::string_view name, double number) const {
  if (!(std::abs(number) <= INT32_MAX) || number != std::floor(number)) fail_value(name, "whole and below 2^31");
  return static_cast<int64_t>(number);
}

int64_t Settings::integer(std::string_view name, std::optional<int64_t> fallback) const {
  return fallback && !has(name) ? *fallback : whole(name, real(name));
}

Shape Settings::ints(std::string_view name, const Shape& fallback, std::optional<int64_t> none) const {
  Shape list;
  for (const double number : reals(name)) list.push_back(none && std::isnan(number) ? *none : whole(name, number));
  return list.rank() == 0 ? fallback : list;
}

ElementType Settings::type(std::string_view name, ElementType fallback) const {
  const std::optional<ElementType> named = has(name) ? element_type_named(word(name)) : fallback;
  if (!named || *named == ElementType::kNone || *named > ElementType::kBool) fail_value(name, "the name of a type");
  return is_float(*named) ? ElementType::kFloat32 : *named;
}

void Settings::ignore(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) find(name);
}

void Settings::check_all_read() const {
  if (!was_asked_) return;
  for (const auto& [name, value] : node_.attributes) {
    if (read_.contains(name) || is_note(name) || value == "None") continue;
    fail(ErrorCode::kUnsupported, "Lanewise lacks its attribute ", Quoted{name}, ", which is ", Quoted{value});
  }
}

}  // namespace lanewise::mxnet
