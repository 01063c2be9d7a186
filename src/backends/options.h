#pragma once

#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lanewise {

enum class OptionType : uint8_t { kBool, kInt, kFloat, kString };

/// "bool", "int", "float" or "string".
std::string_view name_of(OptionType type);

/// One of bool, int, float or string. Any other type fails to compile rather than being converted.
class OptionValue {
 public:
  template <class T>
    requires std::same_as<T, bool> || std::same_as<T, int> || std::same_as<T, float> || std::same_as<T, std::string>
  OptionValue(T value) : value_(std::move(value)) {}
  OptionValue(const char* value) : value_(std::string(value)) {}

  OptionType type() const { return static_cast<OptionType>(value_.index()); }
  /// Asking for another type than the one held is an INVALID_OPTION error; an int also reads as a float.
  bool as_bool() const;
  int as_int() const;
  float as_float() const;
  const std::string& as_string() const;
  /// As users would type it in JavaScript.
  std::string to_string() const;

 private:
  void expect(OptionType wanted) const;

  std::variant<bool, int, float, std::string> value_;
};

struct BackendOption {
  std::string name;
  OptionValue value;
};

/// What a user sets for one backend.
struct BackendOptions {
  std::string backend;
  std::vector<BackendOption> options;
};

/// An option that a backend accepts. Validation, the docs and the command line's help all come from this.
struct OptionDeclaration {
  std::string_view name;
  /// Also gives the type.
  OptionValue default_value;
  std::string_view meaning;
  /// The strings that it accepts; empty for any.
  std::vector<std::string_view> choices;
};

/// Every declared option of one backend, with its given or default value.
class ParsedOptions {
 public:
  explicit ParsedOptions(std::vector<BackendOption> options) : options_(std::move(options)) {}
  const OptionValue& operator[](std::string_view name) const;

 private:
  std::vector<BackendOption> options_;
};

/// Checks the entries of `given` that are for `backend`. An error lists the valid names or values.
ParsedOptions parse_options(std::string_view backend, std::span<const OptionDeclaration> declared,
                            std::span<const BackendOptions> given);

}  // namespace lanewise
