#include "formats/onnx/source_node.h"

#include <bit>

#include "base/interrupt.h"
#include "base/limits.h"
#include "formats/json.h"
#include "formats/onnx/scope.h"

namespace lanewise::onnx {
namespace {

using Type = AttributeProto::Type;

size_t count_to_last_name(const std::vector<std::string>& names) {
  size_t count = names.size();
  while (count > 0 && names[count - 1].empty()) --count;
  return count;
}

int64_t position_of(std::string_view given, const AttributeKey& key) {
  std::string_view rest = key.choices;
  for (int64_t position = 0; !rest.empty(); ++position) {
    const std::string_view choice = rest.substr(0, rest.find(','));
    if (choice == given) return position;
    rest.remove_prefix(std::min(choice.size() + 2, rest.size()));
  }
  fail(ErrorCode::kUnsupported, "the attribute ", key.name, " is ", Quoted{given}, ", but must be one of ",
       key.choices);
}

}  // namespace

SourceNode::SourceNode(const NodeProto& proto, Scope& scope)
    : proto_(proto),
      scope_(scope),
      inputs_(count_to_last_name(proto.inputs)),
      outputs_(count_to_last_name(proto.outputs)) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!proto.inputs[i].empty()) inputs_[i] = scope.find(proto.inputs[i]);
  }
  if (proto.attributes.size() > limits::kMaxAttributes) {
    fail(ErrorCode::kLimitExceeded, "it has more than ", limits::kMaxAttributes, " attributes");
  }
  for (const AttributeProto& attribute : proto.attributes) {
    BoundAttribute bound{{}, &attribute, &scope};
    if (!attribute.reference.empty()) bound = scope.call_attribute(attribute.reference);
    count_steps(1 + std::ssize(attribute.name));
    if (!bound.proto) continue;
    // A function's attributes are read again for each call.
    count_steps(std::ssize(bound.proto->ints));
    for (const std::string& item : bound.proto->strings) count_steps(1 + std::ssize(item));
    attributes_.push_back({attribute.name, bound.proto, bound.scope});
  }
}

Builder& SourceNode::builder() const { return scope_.builder(); }
int64_t SourceNode::opset() const { return scope_.opset(); }

const Term& SourceNode::input(size_t index) const {
  if (!optional(index)) fail(ErrorCode::kModelInvalid, "input ", index, " is missing");
  return inputs_[index];
}

void SourceNode::replace_input(size_t index, const Term& term) {
  if (index >= inputs_.size()) inputs_.resize(index + 1);
  inputs_[index] = term;
}

void SourceNode::refuse_input(size_t index, const char* meaning) const {
  if (optional(index)) fail(ErrorCode::kUnsupported, "the input ", meaning, " is not supported");
}

Term SourceNode::ints_or_input(const char* name, size_t index) {
  return has(name) ? input().ints(ints(name)) : optional(index);
}

void SourceNode::set_output(size_t index, const Term& term) {
  if (index < outputs_.size()) outputs_[index] = term;
}

Term SourceNode::set_outputs(std::span<const Term> terms) {
  for (size_t i = 0; i < terms.size(); ++i) set_output(i, terms[i]);
  return terms.empty() ? Term{} : terms[0];
}

const SourceNode::BoundAttribute* SourceNode::find(std::string_view name) const {
  for (const BoundAttribute& attribute : attributes_) {
    count_steps(1 + (attribute.name.size() == name.size() ? std::ssize(name) : 0));
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

bool SourceNode::has(std::string_view name) const { return find(name) != nullptr; }

const AttributeProto* SourceNode::read(std::string_view name, Type type) {
  const BoundAttribute* attribute = find(name);
  if (!attribute) return nullptr;
  attributes_[attribute - attributes_.data()].is_read = true;
  if (attribute->proto->type != type) fail(ErrorCode::kModelInvalid, "the attribute ", name, " has the wrong type");
  return attribute->proto;
}

const AttributeProto& SourceNode::require(std::string_view name, Type type) {
  const AttributeProto* attribute = read(name, type);
  if (!attribute) fail(ErrorCode::kModelInvalid, "the attribute ", name, " is missing");
  return *attribute;
}

int64_t SourceNode::integer(std::string_view name) { return require(name, Type::kInt).integer; }
int64_t SourceNode::integer(std::string_view name, int64_t fallback) { return has(name) ? integer(name) : fallback; }

double SourceNode::real(std::string_view name, double fallback) {
  const BoundAttribute* attribute = find(name);
  if (!attribute) return fallback;
  if (attribute->proto->type == Type::kInt) return static_cast<double>(integer(name));
  return require(name, Type::kFloat).real;
}

std::string_view SourceNode::text(std::string_view name, std::string_view fallback) {
  const AttributeProto* attribute = read(name, Type::kString);
  return attribute && !attribute->strings.empty() ? attribute->strings.back() : fallback;
}

int SourceNode::choice(std::string_view name, std::initializer_list<const char*> names) {
  const std::string_view given = text(name);
  std::string valid;
  int position = 0;
  for (const char* candidate : names) {
    if (given.empty() || given == candidate) return position;
    append_listed(valid, candidate);
    ++position;
  }
  fail(ErrorCode::kUnsupported, "the attribute ", name, " is ", Quoted{given}, ", but must be one of ", valid);
}

std::span<const int64_t> SourceNode::ints(std::string_view name) {
  const AttributeProto* attribute = read(name, Type::kInts);
  return attribute ? attribute->ints : std::span<const int64_t>();
}

std::vector<float> SourceNode::reals(std::string_view name) {
  std::vector<float> values;
  if (const AttributeProto* attribute = read(name, Type::kFloats)) {
    for (const int64_t bits : attribute->ints) values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  return values;
}

std::span<const std::string> SourceNode::texts(std::string_view name) {
  const AttributeProto* attribute = read(name, Type::kStrings);
  return attribute ? attribute->strings : std::span<const std::string>();
}

DataType SourceNode::data_type(std::string_view name, DataType fallback) {
  const int64_t code = integer(name, 0);
  return code == 0 ? fallback : data_type_of(code);
}

Term SourceNode::tensor(std::string_view name) { return scope_.constant(*require(name, Type::kTensor).tensor); }

std::pair<const GraphProto*, Scope*> SourceNode::graph(std::string_view name) {
  const GraphProto* proto = require(name, Type::kGraph).graph.get();
  return {proto, find(name)->scope};
}

Attributes SourceNode::copy(KeyList keys) {
  Attributes copied;
  for (const AttributeKey& key : keys) {
    if (!has(key.name)) continue;
    if (key.kind == AttributeKey::Kind::kInts) {
      copied.set({static_cast<const Key<Ints>&>(key), ints(key.name)});
    } else if (key.kind == AttributeKey::Kind::kReal) {
      copied.set({static_cast<const Key<double>&>(key), real(key.name, 0)});
    } else if (key.kind == AttributeKey::Kind::kText) {
      copied.set({static_cast<const Key<std::string_view>&>(key), text(key.name)});
    } else {
      copied.set(Attribute::of_integer(key, key.choices ? position_of(text(key.name), key) : integer(key.name)));
    }
  }
  return copied;
}

void SourceNode::ignore(std::initializer_list<const char*> names) {
  for (BoundAttribute& attribute : attributes_) {
    for (const char* name : names) attribute.is_read |= attribute.name == name;
  }
}

void SourceNode::require_value(std::string_view name, double supported) {
  const double given = real(name, supported);
  if (given != supported) {
    fail(ErrorCode::kUnsupported, "the attribute ", name, " is ", given, ", but only ", supported, " is supported");
  }
}

void SourceNode::check_attributes_read() const {
  for (const BoundAttribute& attribute : attributes_) {
    // The first is a memory hint of the oldest opsets; tools keep their own notes behind an underscore.
    if (attribute.is_read || attribute.name == "consumed_inputs" || attribute.name.starts_with('_')) continue;
    fail(ErrorCode::kUnsupported, "the attribute ", Quoted{attribute.name}, " is not supported");
  }
}

std::string SourceNode::attributes_as_json() {
  Json::Object members;
  for (const BoundAttribute& attribute : attributes_) {
    const std::string name(attribute.name);
    const Type type = attribute.proto->type;
    const auto add_list = [&](const auto& values) {
      Json::Array items;
      for (const auto& value : values) items.push_back({value});
      members.push_back({name, {std::move(items)}});
    };
    if (type == Type::kInt) members.push_back({name, {integer(name)}});
    if (type == Type::kFloat) members.push_back({name, {real(name, 0)}});
    if (type == Type::kString) members.push_back({name, {std::string(text(name))}});
    if (type == Type::kInts) add_list(ints(name));
    if (type == Type::kFloats) add_list(reals(name));
    if (type == Type::kStrings) add_list(texts(name));
  }
  return Json{std::move(members)}.to_text();
}

}  // namespace lanewise::onnx
