#include "api/api.h"
#include "api/cache_loans.h"
#include "api/load_options.h"
#include "api/model_description.h"
#include "base/string_table.h"
#include "formats/load_limits.h"
#include "platform/thread_pool.h"
#include "runtime/carried_state.h"

namespace lanewise::api {
namespace {

using ffi::ArgValue;
using ffi::make_map;
using ffi::MapObject;
using ffi::ObjectRef;
using ffi::RetValue;

struct Observer {
  void operator()(std::string_view name, const Tensor& tensor) const {
    if (tensor.type != ElementType::kSequence) function(name, ffi::make_tensor(tensor));
  }
  ffi::PackedFunc function;
};

struct SessionObject final : ffi::Object {
  static constexpr ffi::ObjectType kType{"session"};
  explicit SessionObject(std::shared_ptr<UserOperators> given) : Object(kType), operators(std::move(given)) {}

  /// Declared before the session, whose nodes point into it.
  std::shared_ptr<UserOperators> operators;
  std::unique_ptr<Session> session;
  ObjectRef file;
  /// Set if the caller holds the caches.
  ObjectRef lent_ports;
  /// Members, because a run in parts outlasts the call that starts it.
  Observer observer;
  FunctionRef<void(std::string_view, const Tensor&)> observe{observer};
  bool is_entered = false;
  bool is_started = false;
};

/// Keeps a session's own callbacks out of it.
class Entry {
 public:
  explicit Entry(SessionObject& object) : object_(object) {
    if (std::exchange(object.is_entered, true)) {
      fail(ErrorCode::kBusy, "the session was called from one of its own callbacks. Use another session there.");
    }
  }
  ~Entry() { object_.is_entered = false; }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

 private:
  SessionObject& object_;
};

StatePairs require_cache(const Model& model) {
  StatePairs pairs = find_cache_pairs(model);
  if (!pairs.empty()) return pairs;
  fail(ErrorCode::kInvalidOption,
       "the option state is 'auto', but the model has no key/value cache: no input \"past...\" has an output "
       "\"present...\". Export it with its past, or name the pairs in the option. Its inputs are: ",
       list_names(model.inputs), ".");
}

ObjectRef create(const ArgValue& source, const MapObject& options) {
  SessionOptions session_options = to_session_options(options);
  ObjectRef made = ffi::make_object<SessionObject>(std::make_shared<UserOperators>(options["findOperator"]));
  SessionObject& object = *made.get_if<SessionObject>();
  const ByteSourcePtr file = to_byte_source(source);
  ImportOptions import_options = to_import_options(options, *object.operators);
  const LoadLimits load_limits(*file, import_options, session_options.memory);
  Model model = import_model(file, import_options);
  object.file = describe_file(model);
  if (const RetValue& state = options["state"]; state.type_code() == ffi::TypeCode::kString) {
    if (state.as<std::string_view>() != "lent") {
      session_options.state = require_cache(model);
    } else if (model.states.empty() && !(session_options.state = find_cache_pairs(model)).empty()) {
      object.lent_ports = describe_lent_ports(model, session_options.state);
    }
  }
  start_threads(session_options.threads);
  object.session = std::make_unique<Session>(std::move(model), session_options);
  return made;
}

ObjectRef make_fork(SessionObject& object) {
  const Entry entry(object);
  object.is_started = false;
  object.session->cancel();
  ObjectRef made = ffi::make_object<SessionObject>(object.operators);
  made.get_if<SessionObject>()->file = object.file;
  made.get_if<SessionObject>()->session = object.session->fork();
  return made;
}

ObjectRef describe_limits(const std::optional<TokenLimits>& limits) {
  return limits ? make_map({{"vocabulary", limits->vocabulary}, {"positions", limits->positions}}) : ObjectRef();
}

/// Pairs of an output's name and an input's position.
ObjectRef describe_passed_inputs(const Session& session) {
  const std::vector<int> positions = session.passed_inputs();
  std::vector<RetValue> pairs;
  for (size_t i = 0; i < positions.size(); ++i) {
    if (positions[i] >= 0) pairs.emplace_back(ffi::make_array({session.outputs()[i].name, positions[i]}));
  }
  return ffi::make_array(std::move(pairs));
}

ObjectRef describe(const SessionObject& object) {
  return make_map({{"file", object.file},
                   {"hasState", object.session->has_state() && !object.lent_ports},
                   {"lentPorts", object.lent_ports},
                   {"tokenLimits", describe_limits(object.session->token_limits())},
                   {"passed", describe_passed_inputs(*object.session)},
                   {"inputs", describe_ports(object.session->inputs())},
                   {"outputs", describe_ports(object.session->outputs())}});
}

ObjectRef describe_memory(const SessionObject& object) {
  const MemoryUse use = object.session->memory();
  return make_map({{"weights", use.weights},
                   {"arena", use.arena},
                   {"scratch", use.scratch},
                   {"outputs", use.outputs},
                   {"live", use.live},
                   {"peak", use.peak}});
}

std::vector<Tensor> to_inputs(std::span<const RetValue> given);

/// Whether any byte of a bool tensor is more than 1. Masks are large, so it reads eight at a time.
bool has_loose_flags(const Tensor& tensor) {
  const size_t count = tensor.count();
  uint64_t seen = 0;
  for (const uint64_t word : std::span(tensor.as<uint64_t>(), count / 8)) seen |= word;
  for (const uint8_t flag : std::span(tensor.as<uint8_t>(), count).last(count % 8)) seen |= flag;
  return (seen & 0xFEFEFEFEFEFEFEFE) != 0;
}

/// A missing input is null, a sequence is an array, and one that is only passed through is a map of `type` and `dims`.
Tensor to_input(const RetValue& given) {
  if (given.is_null()) return {};
  if (given.is_object<ffi::ArrayObject>()) return Tensor::sequence(to_inputs(ffi::items_of(given)));
  if (given.is_object<MapObject>()) {
    const MapObject& form = *given.ptr<MapObject>();
    return {form["type"].as<ElementType>(), ffi::to_shape(form["dims"])};
  }
  Tensor tensor = given.ptr<ffi::TensorObject>()->owned();
  if (tensor.type == ElementType::kBool && has_loose_flags(tensor)) {
    for (uint8_t& flag : std::span(tensor.as<uint8_t>(), tensor.count())) flag = flag != 0 ? 1 : 0;
  }
  return tensor;
}

std::vector<Tensor> to_inputs(std::span<const RetValue> given) {
  std::vector<Tensor> inputs(given.size());
  for (size_t i = 0; i < given.size(); ++i) inputs[i] = to_input(given[i]);
  return inputs;
}

/// `inputs` are in the model's order. `options` is null, or a map of `timeout`, `profile`, `outputs` and `observe`.
void start(SessionObject& object, const ffi::ArrayObject& inputs, const ArgValue& options) {
  const Entry entry(object);
  RunOptions parsed;
  object.is_started = false;
  object.observer = {};
  Observer observer;
  std::vector<std::string_view> names;
  if (!options.is_null()) {
    const MapObject& given = *options.ptr<MapObject>();
    if (const RetValue& timeout = given["timeout"]; !timeout.is_null()) parsed.timeout = timeout.as<double>();
    if (const RetValue& profile = given["profile"]; !profile.is_null()) parsed.profile = profile.as<bool>();
    if (const RetValue& last = given["lastLogits"]; !last.is_null()) parsed.last_logits = last.as<bool>();
    if (const RetValue& number = given["checkpoint"]; !number.is_null()) parsed.checkpoint = number.as<int64_t>();
    for (const RetValue& name : ffi::items_of(given["outputs"])) names.push_back(name.as<std::string_view>());
    parsed.outputs = names;
    if (const RetValue& observe = given["observe"]; !observe.is_null()) {
      observer.function = ffi::PackedFunc(observe);
      parsed.observe = &object.observe;
    }
  }
  object.session->collect_strings();
  const StringScope string_scope(object.session->strings());
  object.session->start(to_inputs(inputs.items), parsed);
  object.observer = std::move(observer);
  object.is_started = true;
}

/// The outputs, or null while the run is unfinished. The state waits for `advance`.
ObjectRef resume(SessionObject& object, double slice) {
  const Entry entry(object);
  if (!std::exchange(object.is_started, false)) fail(ErrorCode::kInvalidArgument, "the session has no run to resume.");
  try {
    object.is_started = !object.session->resume(slice);
  } catch (...) {
    // The function may refer to the session, which could then never be collected.
    object.observer = {};
    throw;
  }
  if (object.is_started) return {};
  object.observer = {};
  const StringScope string_scope(object.session->strings());
  return ffi::make_array(object.session->finish(), [](const Tensor& tensor) {
    const bool is_passed_through = !tensor.data && tensor.type != ElementType::kSequence && tensor.count() > 0;
    return is_passed_through ? ObjectRef() : ffi::make_tensor(tensor);
  });
}

ObjectRef run(SessionObject& object, const ffi::ArrayObject& inputs, const ArgValue& options) {
  start(object, inputs, options);
  return resume(object, 0);
}

void advance(SessionObject& object) {
  const Entry entry(object);
  object.session->advance();
}

void cancel(SessionObject& object) {
  const Entry entry(object);
  object.is_started = false;
  object.session->cancel();
  object.observer = {};
}

void reset(SessionObject& object) {
  cancel(object);
  object.session->reset();
}

void borrow(SessionObject& object, const ffi::ArrayObject& caches) {
  cancel(object);
  const StringScope string_scope(object.session->strings());
  borrow_caches(object.session->state(), caches);
}

ObjectRef lend(SessionObject& object) {
  const Entry entry(object);
  return lend_caches(object.session->state());
}

ObjectRef describe_node(const NodeProfile& node) {
  return make_map({{"name", node.name},
                   {"op", node.op},
                   {"backend", node.backend},
                   {"kernel", node.kernel},
                   {"dims", ffi::make_int_array(node.dims.span())},
                   {"start", node.start},
                   {"time", node.time},
                   {"operations", node.operations},
                   {"ceiling", node.ceiling},
                   {"integer", node.is_integer}});
}

ObjectRef profile(SessionObject& object) {
  const Entry entry(object);
  return ffi::make_array(object.session->profile(), describe_node);
}

}  // namespace

void define_session_functions(ffi::Registry& functions) {
  functions.define("session.create", create);
  functions.define("session.fork", make_fork);
  functions.define("session.describe", describe);
  functions.define("session.memory", describe_memory);
  functions.define("session.run", run);
  functions.define("session.start", start);
  functions.define("session.resume", resume);
  functions.define("session.advance", advance);
  functions.define("session.cancel", cancel);
  functions.define("session.reset", reset);
  functions.define("session.borrow", borrow);
  functions.define("session.lend", lend);
  functions.define("loan.read", read_loan);
  functions.define("session.profile", profile);
}

}  // namespace lanewise::api
