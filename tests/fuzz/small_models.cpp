#include "small_models.h"

#include <protozero/pbf_writer.hpp>

namespace lanewise::fuzz {
namespace {

using std::string;
using Names = std::initializer_list<string>;

enum Type : uint8_t { kFloat = 1, kInt64 = 7, kBool = 9 };

// A message is its fields, one after another. Their numbers are those of ONNX's schema.
string field(uint32_t number, const string& bytes) {
  string encoded;
  protozero::pbf_writer(encoded).add_bytes(number, bytes);
  return encoded;
}

string field(uint32_t number, int64_t value) {
  string encoded;
  protozero::pbf_writer(encoded).add_int64(number, value);
  return encoded;
}

string node(const string& op, Names inputs, Names outputs, const string& more = "") {
  string fields = field(4, op) + more;
  for (const string& name : inputs) fields += field(1, name);
  for (const string& name : outputs) fields += field(2, name);
  return field(1, fields);
}

string input(const string& name, Type type = kFloat) {
  const string shape = type == kFloat ? field(1, field(2, "n")) : "";
  return field(11, field(1, name) + field(2, field(1, field(1, type) + field(2, shape))));
}

string output(const string& name) { return field(12, field(1, name)); }

string weight(const string& name, Type type, const string& more) {
  return field(5, field(8, name) + field(2, type) + more);
}

string model(const string& graph) {
  return field(1, 10) + field(8, field(2, 21)) + field(8, field(1, "user") + field(2, 1)) +
         field(7, input("x") + graph + output("y"));
}

std::vector<string> make_models() {
  const string outside = field(14, 1) + field(13, field(1, "location") + field(2, "weights.bin"));
  const string body = input("i", kInt64) + input("go", kBool) + input("a") + node("Neg", {"a"}, {"t"}) +
                      node("Own", {"t"}, {"b"}, field(7, "user")) + output("go") + output("b");
  return {
      model(weight("w", kFloat, field(9, "abcd")) + node("Add", {"x", "w"}, {"t"}) + node("Softmax", {"t"}, {"y"})),
      model(weight("w", kFloat, outside) + node("Mul", {"x", "w"}, {"y"})),
      model(input("h") + node("Concat", {"h", "x"}, {"y"}, field(5, field(1, "axis") + field(3, int64_t{0})))),
      model(node("Relu", {"x"}, {"t"}) + node("NonZero", {"t"}, {"y"})),
      model(node("Own", {"x", ""}, {"t", "u"}, field(7, "user")) + node("Add", {"t", "u"}, {"y"})),
      model(weight("count", kInt64, field(7, 3)) +
            node("Loop", {"count", "", "x"}, {"y"}, field(5, field(1, "body") + field(6, body)))),
  };
}

}  // namespace

const std::vector<string>& small_models() {
  static const std::vector<string> kModels = make_models();
  return kModels;
}

}  // namespace lanewise::fuzz
