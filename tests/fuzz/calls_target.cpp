// Plays JavaScript's part: the input chooses a sequence of packed calls, their arguments, and what callbacks do.
#include <algorithm>
#include <cstring>

#include "api/api.h"
#include "api/load_options.h"
#include "base/error.h"
#include "call_grammar.h"
#include "edge_values.h"
#include "small_models.h"
#include "targets.h"

namespace lanewise::fuzz {
namespace {

using enum Kind;
using ffi::Args;
using ffi::ArrayObject;
using ffi::MapObject;
using ffi::PackedFunc;
using ffi::RetValue;

constexpr int64_t kMostBytes = 1 << 20;
constexpr int kMostCalls = 24;
constexpr int kMostDepth = 12;
/// A byte from here up chooses the unusual.
constexpr int kRare = 250;

Bytes bytes_of(const std::string& file) { return {reinterpret_cast<const uint8_t*>(file.data()), file.size()}; }

/// Tensors are copied on their way to JavaScript, which may then keep them.
RetValue received(const ffi::PodValue& value) {
  if (value.is_object<ArrayObject>()) return ffi::make_array(value.ptr<ArrayObject>()->items, received);
  if (!value.is_object<ffi::TensorObject>()) return RetValue(value.value());
  const Tensor& tensor = value.ptr<ffi::TensorObject>()->tensor;
  return ffi::make_tensor(Tensor::copy_of(tensor.type, tensor.shape, tensor.data));
}

/// Keeps a session small, whatever its options say.
RetValue create_small(const PackedFunc& create, const ffi::ArgValue& source, const MapObject& options) {
  std::vector<MapObject::Entry> entries = options.entries;
  entries.emplace_back("memoryLimit", kMostBytes);
  for (auto& [key, value] : entries) {
    if (key != "threads" && key != "memoryLimit") continue;
    const int64_t most = key == "threads" ? 1 : kMostBytes;
    if (value.is_null() || (value.type_code() == ffi::TypeCode::kInt && value.value().integer > most)) value = most;
  }
  return create(source, ffi::make_object<MapObject>(std::move(entries)));
}

class Caller {
 public:
  explicit Caller(Bytes choices) : choices_(choices), pristine_(api::registry()) {
    const auto create = [original = pristine_.get("session.create")](const ffi::ArgValue& source,
                                                                     const MapObject& options) {
      return create_small(original, source, options);
    };
    api::registry().set("session.create", PackedFunc("session.create", create), true);
  }
  ~Caller() { api::registry() = pristine_; }

  std::string run() {
    while (!choices_.empty() && calls_ < kMostCalls) call();
    return outcome_;
  }

 private:
  /// Once the input is used up, each choice is the first, which is the usual one.
  int below(size_t limit) {
    if (choices_.empty()) return 0;
    const size_t choice = choices_.front() % limit;
    choices_ = choices_.subspan(1);
    return static_cast<int>(choice);
  }
  bool rarely() { return below(256) >= kRare; }
  template <class Items>
  auto pick(const Items& items) {
    return items[below(std::size(items))];
  }
  Kind any_kind() { return static_cast<Kind>(below(static_cast<size_t>(kCount))); }

  bool call() {
    // The first call makes a session, and half of the rest are to the four functions that make and run them.
    const size_t choices = calls_++ == 0 ? 1 : below(2) == 0 ? 4 : signatures().size();
    const Signature& signature = signatures()[below(choices)];
    return attempt(outcome_, [&] {
      std::vector<RetValue> arguments;
      for (const Kind kind : signature.parameters) arguments.push_back(make(kind));
      if (rarely()) arguments.resize(below(5), make(any_kind()));
      std::vector<ffi::Value> values;
      for (const RetValue& argument : arguments) values.push_back(argument.value());

      earlier_ = received(api::registry().get(signature.name).call_packed(values));
      if (earlier_.type_name() == "session") sessions_[1] = std::exchange(sessions_[0], earlier_);
      // Whether a run pauses is a matter of time.
      const bool has_paused = signature.name == "session.resume" && earlier_.is_null();
      outcome_ += text(has_paused ? "TIMEOUT" : earlier_.type_name(), " ");
    });
  }

  /// A function that may first fail, call back in, or let go of the sessions, its own among them.
  template <class Answer>
  RetValue callback(Answer answer) {
    return PackedFunc("callback", [this, answer](const Args& args) -> RetValue {
      for (size_t i = 0; i < args.size(); ++i) received(args[i]);
      const int action = below(16);
      if (action == 15) fail(ErrorCode::kCallback, "it threw.");
      if (action == 14) earlier_ = sessions_[0] = sessions_[1] = {};
      if (action >= 11 && calls_ < kMostCalls && !call() && action == 11) fail(ErrorCode::kCallback, "it rethrew.");
      return rarely() ? make(any_kind()) : RetValue(answer(args));
    });
  }
  RetValue callback_giving(Kind kind) {
    return callback([this, kind](const Args&) { return make(kind); });
  }

  RetValue source(const std::string& file) {
    if (below(2) == 0) return bytes_of(file);
    const auto read = [&file](const Args& args) {
      const auto [offset, length] = std::pair(args[0].as<int64_t>(), args[1].as<int64_t>());
      void* const destination = args[2].as<void*>();
      if (offset < 0 || length < 0 || length > std::ssize(file) - offset)
        fail(ErrorCode::kCallback, "it is too short.");
      if (destination && length > 0) std::memcpy(destination, &file[offset], static_cast<size_t>(length));
      return nullptr;
    };
    const RetValue size = rarely() ? make(kInt) : RetValue(file.size());
    return ffi::make_map({{"size", size.value()}, {"read", callback(read).value()}});
  }

  RetValue tensor(ElementType type, const Shape& shape) {
    const Tensor made = Tensor::allocate(type, shape);
    std::memset(made.data, below(256), made.bytes());
    return ffi::make_tensor(made);
  }

  ElementType any_type() { return static_cast<ElementType>(1 + below(static_cast<size_t>(ElementType::kComplex64))); }

  RetValue array(int count, Kind kind) {
    std::vector<RetValue> items;
    while (std::ssize(items) < count) items.push_back(make(kind == kCount ? any_kind() : kind));
    return ffi::make_array(std::move(items));
  }

  RetValue map(const std::vector<Member>& members) {
    std::vector<MapObject::Entry> entries;
    for (const Member& member : members) {
      if (!member.is_optional || below(6) == 5) entries.emplace_back(member.key, make(member.kind));
    }
    return ffi::make_object<MapObject>(std::move(entries));
  }

  RetValue shape_rule(const Args& args) {
    const std::span<const RetValue> operands = ffi::items_of(args[0]);
    if (operands.empty() || rarely()) return ffi::make_array({array(below(10), kInt), array(1, kInt)});
    const RetValue& dims = (*operands[0].ptr<MapObject>())["dims"];
    return ffi::make_array({dims, dims});
  }

  RetValue compute(const Args& args) {
    return ffi::make_array(ffi::items_of(args[2]), [this](const RetValue& output) {
      const MapObject& parts = *output.ptr<MapObject>();
      return rarely() ? make(kTensor) : tensor(parts["type"].as<ElementType>(), ffi::to_shape(parts["dims"]));
    });
  }

  RetValue make(Kind kind) {
    if (depth_ >= kMostDepth) return {};
    if (rarely()) kind = any_kind();
    const std::vector<Member> members = members_of(kind);
    ++depth_;
    RetValue value = members.empty() ? make_exactly(kind) : map(members);
    --depth_;
    return value;
  }

  RetValue make_exactly(Kind kind) {
    static const std::string kWeights = "weights!";
    switch (kind) {
      case kBool:
        return below(2) == 0;
      case kInt:
        if (below(4) < 3) return (below(6) + 2) % 6 - 1;
        return rarely() ? RetValue(UINT64_MAX) : RetValue(pick(kEdgeIntegers));
      case kFloat:
        return below(4) < 3 ? below(32) / 4.0 : pick(kEdgeReals);
      case kString:
        return pick(words());
      case kBytes:
        return choices_.first(std::min<size_t>(choices_.size(), 24));
      case kHandle:
        return static_cast<void*>(nullptr);
      case kDataType:
        return rarely() ? RetValue(DLDataType{static_cast<uint8_t>(below(8)), 8, 0}) : RetValue(any_type());
      case kTensor: {
        Shape shape = Shape::filled(below(limits::kMaxRank + 1), 0);
        for (int64_t& dim : shape) dim = below(4);
        return tensor(any_type(), shape);
      }
      case kArray:
        return array(below(4), kCount);
      case kMap:
        return map({{pick(words()), any_kind()}, {pick(words()), any_kind(), true}});
      case kFunction:
        return callback_giving(kEarlierResult);
      case kSession:
        return sessions_[below(4) == 3 ? 1 : 0];
      case kEarlierResult:
        return earlier_;
      case kFunctionName:
        return pick(signatures()).name;
      case kModel:
        return source(small_models()[below(small_models().size())]);
      case kWeightsFile:
        return source(kWeights);
      case kBackends:
        return array(below(3), kString);
      case kBackendOptions: {
        const OptionValue values[] = {false, "wide", "int8", 7, 0.5F, std::string(pick(words()))};
        const char* const names[] = {"winograd", "tile", "weights", "cpuModel", "other"};
        const BackendOptions group{rarely() ? std::string(pick(words())) : "simd", {{pick(names), pick(values)}}};
        return ffi::make_object<api::BackendOptionsObject>(std::vector{group});
      }
      case kState:
        return rarely() ? make(kMap) : RetValue(ffi::make_map({{"h", "y"}}));
      case kPolicy:
        return "minimize";
      case kMemoryLimit:
        return below(256) * 64;
      case kOpenExternal:
        return callback_giving(kWeightsFile);
      case kFindOperator:
        return callback_giving(kOperator);
      case kShapeRule:
        return callback([this](const Args& args) { return shape_rule(args); });
      case kCompute:
        return callback([this](const Args& args) { return compute(args); });
      case kTypes:
        return array(below(3), kDataType);
      case kInputs:
        return array(below(4) == 3 ? 2 : 1, kVector);
      case kVector:
        return tensor(ElementType::kFloat32, {(below(12) + 1) % 12});
      case kMilliseconds:
        return below(2) == 0 ? 0 : 1e-6;
      case kPixels:
        return tensor(ElementType::kUint8, {below(9), below(9), below(6)});
      case kColourWeights:
        return tensor(ElementType::kFloat32, {15});
      default:
        return {};
    }
  }

  Bytes choices_;
  ffi::Registry pristine_;
  std::string outcome_;
  RetValue sessions_[2];
  RetValue earlier_;
  int calls_ = 0;
  int depth_ = 0;
};

}  // namespace

std::string run_calls(Bytes input) {
  // For what is allocated outside any session.
  const auto account = std::make_shared<MemoryAccount>();
  account->limit = 4 * kMostBytes;
  const MemoryScope charged(account);
  return Caller(input).run();
}

}  // namespace lanewise::fuzz
