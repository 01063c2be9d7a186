#include "formats/onnx/ports.h"

#include "formats/declared_dims.h"
#include "formats/onnx/data_type.h"
#include "formats/onnx/narrow_types.h"
#include "formats/onnx/optionals.h"

namespace lanewise::onnx {
namespace {

bool is_tensor(const Port& port) { return port.kind == PortKind::kTensor && !port.is_optional; }

PortKind kind_of(const Container& container) {
  if (container.is_map) return container.is_sequence ? PortKind::kMaps : PortKind::kMap;
  return container.is_sequence ? PortKind::kSequence : PortKind::kTensor;
}

Container container_of(std::string_view containers) {
  const auto take = [&](char kind) {
    const bool is_there = containers.starts_with(kind);
    containers.remove_prefix(is_there ? 1 : 0);
    return is_there;
  };
  const bool is_optional = take('o');
  const bool is_sequence = take('s');
  const bool is_map = take('m');
  if (containers.empty()) return {is_sequence, is_optional, is_map};
  fail(ErrorCode::kUnsupported,
       "it is a sparse tensor, an opaque value or a nest of containers, but only tensors, sequences, maps and "
       "optionals of those can enter and leave a model. Export it with plain tensors.");
}

Port make_port(const ValueInfoProto& info, bool is_input) {
  Port port{.name = info.name, .shape = info.shape, .dim_names = info.dim_names};
  try {
    const Container container = container_of(info.containers);
    port.kind = kind_of(container);
    port.is_optional = container.is_optional;
    if (container.is_map) port.key_type = data_type_of(info.key_type).element;
    if (container.is_map && port.key_type != ElementType::kString && port.key_type != ElementType::kInt64) {
      fail(ErrorCode::kUnsupported, "its keys are ", port.key_type, ", but must be int64 or string");
    }
    if (is_input && port.kind == PortKind::kMaps) {
      fail(ErrorCode::kUnsupported, "it is a sequence of maps, which no operator takes. Export it with one map.");
    }
    if (is_input || info.data_type != 0) {
      const DataType type = data_type_of(info.data_type);
      port.type = type.outer();
      if (port.type != type.element && !is_tensor(port)) {
        fail(ErrorCode::kUnsupported, "a container of ", port.type, " cannot enter or leave a model. Use float32.");
      }
    }
  } catch (Error& error) {
    error.add_context(text(is_input ? "input " : "output ", Quoted{info.name}));
    throw;
  }
  return port;
}

}  // namespace

Port input_port(const ValueInfoProto& info, const ImportOptions& options) {
  Port port = make_port(info, true);
  override_dims(port, options);
  return port;
}

Port output_port(const ValueInfoProto& info, const ImportOptions& options) {
  Port port = make_port(info, false);
  override_dims(port, {.dim_overrides = options.dim_overrides});
  return port;
}

Term add_input(Frame& frame, const Port& port, DataType declared) {
  Term input = frame.input({port.type}, is_tensor(port) ? port.shape : std::nullopt);
  input.container = {port.kind == PortKind::kSequence, port.is_optional, port.kind == PortKind::kMap};
  if (declared.narrow == Narrow::kNone || !is_tensor(port)) return input;
  if (port.type != ElementType::kFloat16)
    return narrowed(input, declared, {{attr::saturate, declared.narrow != Narrow::kE5m2}});
  Term widened = cast(input, ElementType::kFloat32);
  widened.narrow = Narrow::kFloat16;
  return widened;
}

Term finish_output(const Term& given, Port& port) {
  if (port.type == ElementType::kNone) {
    port.is_optional = given.container.is_optional;
    port.kind = kind_of(given.container);
    port.type = is_tensor(port) ? given.data_type().outer() : given.type();
  }
  const Term term = with_optionality(given, port.is_optional);
  if (port.kind != kind_of(term.container)) {
    fail(ErrorCode::kModelInvalid, "output ", Quoted{port.name}, " is declared as a ", name_of(port.kind),
         ", but the graph gives a ", name_of(kind_of(term.container)));
  }
  if (!port.shape) port.shape = term.value().shape;
  if (port.type == ElementType::kFloat16 && term.type() == ElementType::kFloat32) return cast(term, port.type);
  if (port.type != term.type()) {
    fail(ErrorCode::kModelInvalid, "output ", Quoted{port.name}, " is declared as ", port.type,
         ", but the graph gives ", term.type());
  }
  return term.narrow == Narrow::kBfloat16 && is_tensor(port) ? narrowed(term, term.data_type()) : term;
}

}  // namespace lanewise::onnx
