#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "formats/onnx/import.h"
#include "mutations.h"

namespace lanewise::fuzz {
namespace {

using protozero::pbf_wire_type;

constexpr uint32_t kHighestField = 99;

/// The fields that hold messages, from ONNX's schema.
const std::map<std::string, std::string> kMessages = {
    {"model.7", "graph"},    {"model.8", "opset"},         {"model.25", "function"}, {"graph.1", "node"},
    {"graph.5", "tensor"},   {"graph.11", "port"},         {"graph.12", "port"},     {"graph.15", "sparse"},
    {"node.5", "attribute"}, {"attribute.5", "tensor"},    {"attribute.6", "graph"}, {"attribute.22", "sparse"},
    {"sparse.1", "tensor"},  {"sparse.2", "tensor"},       {"tensor.13", "entry"},   {"function.7", "node"},
    {"function.9", "opset"}, {"function.11", "attribute"}, {"port.2", "type"},       {"type.1", "tensor type"},
    {"type.4", "container"}, {"type.9", "container"},      {"container.1", "type"},  {"tensor type.2", "shape"},
    {"shape.1", "dim"},
};

struct Field {
  /// The message's kind and the field's number, such as "node.4".
  std::string role;
  uint32_t number = 0;
  pbf_wire_type encoding = pbf_wire_type::varint;
  uint64_t integer = 0;
  std::string bytes;
  std::vector<Field> fields;

  bool operator==(const Field&) const = default;
  Field* find(uint32_t wanted) {
    const auto found = std::ranges::find(fields, wanted, &Field::number);
    return found == fields.end() ? nullptr : &*found;
  }
};

std::vector<Field> parse(const std::string& bytes, const std::string& kind) {
  std::vector<Field> fields;
  for (protozero::pbf_reader reader(bytes); reader.next();) {
    if (reader.tag() == 0 || reader.tag() > kHighestField) throw std::runtime_error("no field of ONNX's");
    Field field{kind + "." + std::to_string(reader.tag()), reader.tag(), reader.wire_type()};
    if (field.encoding == pbf_wire_type::varint) field.integer = reader.get_uint64();
    if (field.encoding == pbf_wire_type::fixed32) field.integer = reader.get_fixed32();
    if (field.encoding == pbf_wire_type::fixed64) field.integer = reader.get_fixed64();
    if (field.encoding == pbf_wire_type::length_delimited) field.bytes = reader.get_bytes();
    if (const auto message = kMessages.find(field.role); message != kMessages.end()) {
      field.fields = parse(std::exchange(field.bytes, {}), message->second);
    } else if (!field.bytes.empty() && (field.role == "tensor.1" || field.role == "attribute.8")) {
      // Packed integers become one field each.
      for (const char *at = field.bytes.data(), *end = at + field.bytes.size(); at < end;) {
        fields.push_back({field.role, field.number, pbf_wire_type::varint, protozero::decode_varint(&at, end)});
      }
      continue;
    }
    fields.push_back(std::move(field));
  }
  return fields;
}

std::string serialize(const std::vector<Field>& fields) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : fields) {
    if (field.encoding == pbf_wire_type::varint) writer.add_uint64(field.number, field.integer);
    if (field.encoding == pbf_wire_type::fixed32)
      writer.add_fixed32(field.number, static_cast<uint32_t>(field.integer));
    if (field.encoding == pbf_wire_type::fixed64) writer.add_fixed64(field.number, field.integer);
    if (field.encoding == pbf_wire_type::length_delimited) {
      writer.add_bytes(field.number, field.bytes + serialize(field.fields));
    }
  }
  return bytes;
}

struct Place {
  Field* parent;
  size_t index;
  Field& field() const { return parent->fields[index]; }
};

void list_places(Field& message, std::vector<Place>& places) {
  for (size_t i = 0; i < message.fields.size(); ++i) {
    places.push_back({&message, i});
    list_places(message.fields[i], places);
  }
}

/// Gives a tensor as many bytes as its dims and type ask for.
void fit_data(Field& tensor) {
  constexpr uint64_t kWidths[] = {1, 4, 1, 1, 2, 2, 4, 8, 1, 1, 2, 8, 4, 8, 8, 16, 2};
  const Field* type = tensor.find(2);
  Field* raw = tensor.find(9);
  if (!type || !raw) return;
  uint64_t size = type->integer < std::size(kWidths) ? kWidths[type->integer] : 1;
  for (const Field& dim : tensor.fields) size *= dim.number == 1 ? dim.integer : 1;
  if (size > 8192) return;
  if (raw->bytes.empty()) raw->bytes.assign(8, '\0');
  while (raw->bytes.size() < size) raw->bytes += raw->bytes;
  raw->bytes.resize(static_cast<size_t>(size));
}

class Mutation {
 public:
  Mutation(Field& model, Dice& dice) : dice_(dice) { list_places(model, places_); }

  void apply(Scrapbook<Field>& scrapbook) {
    for (const Place& place : with_roles({"node.5"})) scrapbook.note(operator_of(*place.parent), place.field(), dice_);
    const Field& sample = dice_.pick(places_).field();
    scrapbook.note(sample.role, sample, dice_);

    const size_t kind = dice_.below(20);
    if (kind < 4) return change_value(any_of({"attribute.2", "attribute.3", "attribute.7", "attribute.8", "tensor.9"}));
    if (kind < 7) return change_value(any_of({"tensor.1", "dim.1"}));
    if (kind < 9) return change_everywhere({"tensor.1", "dim.1"});
    if (kind < 10) return change_everywhere({"tensor.2", "tensor type.1"});
    if (kind < 11) return change_value(any_of({"tensor.2", "tensor type.1", "opset.2", "node.4"}));
    if (kind < 14) return repeat_or_drop(any_of({"tensor.1", "shape.1", "attribute.8", "node.1", "node.2", "node.5"}));
    if (kind < 15) return repeat_or_drop(any_of({"dim.1", "tensor type.2", "graph.12"}));
    if (kind < 16) return rewire();
    if (kind < 18) {
      const Place place = any_of({"node.4"});
      if (const Field* attribute = scrapbook.pick(operator_of(*place.parent), dice_)) graft(*place.parent, *attribute);
      return;
    }
    const Place place = dice_.pick(places_);
    if (const Field* other = scrapbook.pick(place.field().role, dice_); other && kind < 19) {
      place.field() = *other;
    } else {
      dice_.one_in(2) ? change_value(place) : repeat_or_drop(place);
    }
  }

 private:
  static std::string operator_of(Field& node) { return node.find(4) ? node.find(4)->bytes : ""; }

  std::vector<Place> with_roles(std::initializer_list<std::string_view> roles) const {
    std::vector<Place> found;
    for (const Place& place : places_) {
      if (std::ranges::find(roles, place.field().role) != roles.end()) found.push_back(place);
    }
    return found;
  }

  Place any_of(std::initializer_list<std::string_view> roles) {
    std::vector<Place> found = with_roles(roles);
    return dice_.pick(found.empty() ? places_ : found);
  }

  void change_value(const Place& place) {
    static const auto kOperators = onnx::operator_names();
    Field& field = place.field();
    if (field.role == "node.4") {
      const std::string_view name = dice_.pick(kOperators);
      field.bytes = name.substr(name.rfind('.') + 1);
    } else if (field.role == "tensor.2" || field.role == "tensor type.1" || field.role == "opset.2") {
      field.integer = dice_.below(dice_.one_in(2) ? 14 : 27);
    } else if (field.encoding == pbf_wire_type::fixed32) {
      field.integer = std::bit_cast<uint32_t>(static_cast<float>(dice_.real()));
    } else {
      field.integer = static_cast<uint64_t>(dice_.integer(static_cast<int64_t>(field.integer)));
      mutate_number(field.bytes, 0, field.bytes.size(), dice_);
    }
    if (field.role.starts_with("tensor.")) fit_data(*place.parent);
  }

  /// Sizes and types that agreed go on agreeing.
  void change_everywhere(std::initializer_list<std::string_view> roles) {
    const Place first = any_of(roles);
    const uint64_t old = first.field().integer;
    change_value(first);
    for (const Place& place : with_roles(roles)) {
      if (place.field().integer != old) continue;
      place.field().integer = first.field().integer;
      if (place.field().role.starts_with("tensor.")) fit_data(*place.parent);
    }
  }

  void repeat_or_drop(const Place& place) {
    std::vector<Field>& fields = place.parent->fields;
    const bool is_of_tensor = place.field().role.starts_with("tensor.");
    const auto position = fields.begin() + static_cast<ptrdiff_t>(place.index);
    dice_.one_in(2) ? fields.insert(position, *position) : fields.erase(position);
    if (is_of_tensor) fit_data(*place.parent);
  }

  void rewire() {
    const std::string name = dice_.one_in(4) ? "" : any_of({"node.1", "node.2"}).field().bytes;
    const Place place = any_of({"node.1", "node.2", "port.1"});
    if (place.field().role == "node.1" && dice_.one_in(3)) {
      place.parent->fields.push_back({"node.1", 1, pbf_wire_type::length_delimited, 0, name});
    } else {
      place.field().bytes = name;
    }
  }

  /// In place of the node's attribute of that name, if it has one.
  static void graft(Field& node, Field attribute) {
    const Field* name = attribute.find(1);
    for (Field& field : node.fields) {
      if (!name || !field.find(1) || *field.find(1) != *name) continue;
      field = std::move(attribute);
      return;
    }
    node.fields.push_back(std::move(attribute));
  }

  Dice& dice_;
  std::vector<Place> places_;
};

}  // namespace

void mutate_onnx(std::string& file, Dice& dice) {
  static Scrapbook<Field> scrapbook;
  Field model{.fields = parse(file, "model")};
  if (model.fields.empty()) return;
  Mutation(model, dice).apply(scrapbook);
  file = serialize(model.fields);
}

}  // namespace lanewise::fuzz
