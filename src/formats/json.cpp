#include "formats/json.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/limits.h"

namespace lanewise {
namespace {

/// Takes the events of nlohmann's SAX parser.
class TreeBuilder {
 public:
  bool null() { return add({}); }
  bool boolean(bool flag) { return add({flag}); }
  bool number_integer(int64_t number) { return add({number}); }
  bool number_unsigned(uint64_t number) { return add({number}); }
  bool number_float(double number, const std::string& /*text*/) { return add({number}); }
  bool string(std::string& text) { return add({text}); }
  bool start_object(size_t /*count*/) { return open({Json::Object()}); }
  bool start_array(size_t /*count*/) { return open({Json::Array()}); }
  bool end_object() { return end_array(); }
  bool end_array() {
    Json done = std::move(open_.back());
    open_.pop_back();
    return add(std::move(done));
  }
  bool key(std::string& name) {
    std::get_if<Json::Object>(&open_.back().value)->push_back({name});
    return true;
  }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  static bool parse_error(size_t /*position*/, const std::string& /*token*/, const std::exception& /*error*/) {
    return false;
  }

  Json root;

 private:
  bool open(Json container) {
    if (std::ssize(open_) >= limits::kMaxNesting) {
      fail(ErrorCode::kLimitExceeded, "the JSON is nested more than ", limits::kMaxNesting, " deep");
    }
    open_.push_back(std::move(container));
    return true;
  }

  bool add(Json json) {
    if (open_.empty()) {
      root = std::move(json);
    } else if (auto* items = std::get_if<Json::Array>(&open_.back().value)) {
      items->push_back(std::move(json));
    } else {
      std::get_if<Json::Object>(&open_.back().value)->back().json = std::move(json);
    }
    return true;
  }

  Json::Array open_;
};

void write_scalar(const nlohmann::json& scalar, std::string& text) {
  text += scalar.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void write(const Json& json, std::string& text) {
  if (const auto* items = json.get_if<Json::Array>()) {
    text += '[';
    for (const Json& item : *items) {
      if (&item != items->data()) text += ',';
      write(item, text);
    }
    text += ']';
  } else if (const auto* members = json.get_if<Json::Object>()) {
    text += '{';
    for (const Json::Member& member : *members) {
      if (&member != members->data()) text += ',';
      write_scalar(member.name, text);
      write(member.json, text += ':');
    }
    text += '}';
  } else {
    nlohmann::json scalar;
    if (const auto* flag = json.get_if<bool>()) scalar = *flag;
    if (const auto* number = json.get_if<int64_t>()) scalar = *number;
    if (const auto* number = json.get_if<uint64_t>()) scalar = *number;
    if (const auto* number = json.get_if<double>()) scalar = *number;
    if (const auto* string = json.get_if<std::string>()) scalar = *string;
    write_scalar(scalar, text);
  }
}

}  // namespace

std::optional<Json> Json::parse(std::string_view text) {
  // `sax_parse` would also bring in the readers of five binary formats.
  using Input = decltype(nlohmann::detail::input_adapter(text));
  nlohmann::detail::parser<nlohmann::json, Input> parser(nlohmann::detail::input_adapter(text));
  TreeBuilder builder;
  if (!parser.sax_parse(&builder)) return std::nullopt;
  return std::move(builder.root);
}

std::string Json::to_text() const {
  std::string text;
  write(*this, text);
  return text;
}

const Json* Json::find(std::string_view name) const {
  const Json* found = nullptr;
  if (const auto* members = get_if<Object>()) {
    for (const Member& member : *members) found = member.name == name ? &member.json : found;
  }
  return found;
}

std::optional<double> Json::number() const {
  if (const auto* flag = get_if<bool>()) return *flag;
  if (const auto* whole = get_if<int64_t>()) return static_cast<double>(*whole);
  if (const auto* whole = get_if<uint64_t>()) return static_cast<double>(*whole);
  if (const auto* real = get_if<double>()) return *real;
  return std::nullopt;
}

}  // namespace lanewise
