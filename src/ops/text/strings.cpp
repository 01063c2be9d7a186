// Operators that give one element for each string.

#include <bit>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/interrupt.h"
#include "base/string_table.h"
#include "base/utf8.h"
#include "ops/shape_rules.h"
#include "ops/strided.h"
#include "ops/text/ops.h"
#include "ops/text/regex.h"

namespace lanewise {
namespace {

using enum ElementType;

/// Valid until the next string is stored.
std::string_view string_at(const Tensor& tensor, size_t index) {
  return current_strings()[tensor.as<StringId>()[index]];
}

void set_string(const Tensor& tensor, size_t index, std::string_view value) {
  tensor.as<StringId>()[index] = current_strings().intern(value);
}

/// As ONNX Runtime writes it.
std::string format_number(const Tensor& tensor, size_t index) {
  if (tensor.type == kUint64) return text(tensor.as<uint64_t>()[index]);
  if (!is_float(tensor.type)) return text(tensor.int_at(index));
  const double number = tensor.real_at(index);
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "INF" : "-INF";
  char digits[32];
  return {digits, static_cast<size_t>(std::snprintf(digits, sizeof digits, "%.8g", number))};
}

/// What follows the number is ignored, so "1.5" is the integer 1.
void parse_number(const std::string& digits, const Tensor& tensor, size_t index) {
  constexpr int kDecimal = 10;
  count_steps(std::ssize(digits));
  char* end = nullptr;
  errno = 0;
  if (is_float(tensor.type)) {
    tensor.set_real(index, std::strtod(digits.c_str(), &end));
  } else if (tensor.type == kUint64) {
    tensor.as<uint64_t>()[index] = std::strtoull(digits.c_str(), &end, kDecimal);
  } else {
    tensor.set_int(index, std::strtoll(digits.c_str(), &end, kDecimal));
  }
  if (end == digits.c_str() || (errno == ERANGE && !is_float(tensor.type))) {
    fail(ErrorCode::kInvalidValue, "the string ", Quoted{digits}, " cannot be read as ", tensor.type);
  }
}

void sketch_cast(const Sketch& sketch) {
  const ElementType to = sketch.attributes()[attr::to];
  if ((sketch.input(0).type == kString) == (to == kString)) {
    fail(ErrorCode::kModelInvalid, "it casts ", sketch.input(0).type, " to ", to, ", but just one must be a string");
  }
  sketch.output().type = to;
  sketch_like_input(sketch);
}

void evaluate_cast(const OpCall& call) {
  const Tensor& input = call.input(0);
  for (size_t i = 0, count = input.count(); i < count; ++i) {
    if (input.type == kString) {
      parse_number(std::string(string_at(input, i)), call.output(), i);
    } else {
      set_string(call.output(), i, format_number(input, i));
    }
  }
}

void sketch_strings(const Sketch& sketch) {
  expect_type(sketch, {0, 1}, kString);
  sketch_by_infer(sketch);
}

void evaluate_change_case(const OpCall& call) {
  const bool to_upper = call.attributes()[attr::upper_case];
  std::string changed;
  for (size_t i = 0, count = call.input(0).count(); i < count; ++i) {
    changed.clear();
    for (std::string_view rest = string_at(call.input(0), i); !rest.empty();) {
      append_character(changed, change_case(take_character(rest), to_upper));
    }
    set_string(call.output(), i, changed);
  }
}

void evaluate_concat(const OpCall& call) {
  const Tensor& left = call.input(0);
  const Tensor& right = call.input(1);
  const Shape& shape = call.output().shape;
  for_each_run(shape, {broadcast_strides(left.shape, shape), broadcast_strides(right.shape, shape), shape.strides()},
               [&](const ElementRun* runs) {
                 for (size_t i = 0; i < runs[0].count; ++i) {
                   set_string(call.output(), runs[2].first + i,
                              text(string_at(left, runs[0].first + i * runs[0].step),
                                   string_at(right, runs[1].first + i * runs[1].step)));
                 }
               });
}

void sketch_match(const Sketch& sketch) {
  // A bad pattern fails the load.
  const Regex checked(sketch.attributes()[attr::pattern]);
  sketch.output().type = kBool;
  sketch_strings(sketch);
}

void evaluate_match(const OpCall& call) {
  Regex regex(call.attributes()[attr::pattern]);
  for (size_t i = 0, count = call.input(0).count(); i < count; ++i) {
    call.output().as<uint8_t>()[i] = regex.matches_whole(string_at(call.input(0), i)) ? 1 : 0;
  }
}

/// MurmurHash3 in its 32-bit form, by which scikit-learn's FeatureHasher picks a column.
uint32_t murmur_hash(std::string_view bytes, uint32_t hash) {
  count_steps(std::ssize(bytes));
  for (size_t at = 0; at < bytes.size(); at += sizeof(uint32_t)) {
    uint32_t word = 0;
    const size_t size = std::min(sizeof word, bytes.size() - at);
    std::memcpy(&word, &bytes[at], size);
    hash ^= std::rotl(word * 0xcc9e2d51, 15) * 0x1b873593;
    if (size == sizeof word) hash = std::rotl(hash, 13) * 5 + 0xe6546b64;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16) * 0x85ebca6b;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35;
  return hash ^ hash >> 16;
}

void sketch_hash(const Sketch& sketch) {
  sketch.output().type = sketch.attributes()[attr::positive] ? kUint32 : kInt32;
  sketch_like_input(sketch);
}

void evaluate_hash(const OpCall& call) {
  const Tensor& input = call.input(0);
  const size_t size = size_of(input.type);
  const auto seed = static_cast<uint32_t>(call.attributes()[attr::hash_seed]);
  for (size_t i = 0, count = input.count(); i < count; ++i) {
    const std::string_view bytes =
        input.type == kString ? string_at(input, i) : std::string_view(input.as<const char>() + i * size, size);
    call.output().as<uint32_t>()[i] = murmur_hash(bytes, seed);
  }
}

constexpr OpDef kOps[] = {
    {.type = ops::MurmurHash3, .sketch = sketch_hash, .infer = infer_like_input, .evaluate = evaluate_hash},
    {.type = ops::CastText, .sketch = sketch_cast, .infer = infer_like_input, .evaluate = evaluate_cast},
    {.type = ops::ChangeCase, .sketch = sketch_strings, .infer = infer_like_input, .evaluate = evaluate_change_case},
    {.type = ops::RegexFullMatch, .sketch = sketch_match, .infer = infer_like_input, .evaluate = evaluate_match},
    {.type = ops::StringConcat,
     .min_inputs = 2,
     .max_inputs = 2,
     .sketch = sketch_strings,
     .infer = [](const OpCall& call) { call.output().shape = broadcast(call.input(0).shape, call.input(1).shape); },
     .evaluate = evaluate_concat},
};

}  // namespace

std::span<const OpDef> string_ops() { return kOps; }

}  // namespace lanewise
