// Takes a file through import, a session and two runs.
#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/string_table.h"
#include "edge_values.h"
#include "formats/load_limits.h"
#include "model_input.h"
#include "runtime/session.h"
#include "targets.h"

namespace lanewise::fuzz {
namespace {

constexpr int64_t kMemoryLimit = 4 << 20;
constexpr int64_t kMaxFeedBytes = 128 << 10;
constexpr double kTimeout = 30;
/// The real limit would take many seconds to reach under the sanitizers.
constexpr int64_t kMaxLoadSteps = 1 << 21;

constexpr std::string_view kTexts[] = {"",  "a",    "ab ba", "The pear, 12.5 é漢🚀\n", "aaaaaaaaaaaaaaaaab",
                                       " ", "-1e9", "ß_İ"};

ByteSourcePtr source_of(Bytes bytes) { return memory_source({bytes.begin(), bytes.end()}); }

SessionOptions options_of(const Header& header) {
  SessionOptions options;
  options.memory->limit = kMemoryLimit;
  // Work is planned for three threads, but none is started, so that an input always takes the same path.
  if (header.has(kThreads)) options.threads = 3;
  if (header.has(kMinimize)) options.memory_policy = MemoryPolicy::kMinimize;
  if (header.has(kReference)) {
    options.backends = {"reference"};
    return options;
  }
  options.backend_options = {{"simd",
                              {{"exactRounding", header.has(kExactRounding)},
                               {"weights", header.has(kInt8Weights) ? "int8" : "model"},
                               {"winograd", !header.has(kNoWinograd)},
                               {"tile", header.has(kWideTile) ? "wide" : "narrow"}}}};
  return options;
}

std::unique_ptr<Session> load(const Header& header, Bytes file) {
  ImportOptions import_options;
  if (!file.empty() && file[0] == '{') {
    const auto end = static_cast<size_t>(std::find(file.begin(), file.end(), 0) - file.begin());
    import_options.params = source_of(file.subspan(std::min(end + 1, file.size())));
    file = file.first(end);
  }
  const ByteSourcePtr source = source_of(file);
  import_options.open_external = [&source](std::string_view) { return source; };
  SessionOptions options = options_of(header);
  const LoadLimits load_limits(*source, import_options, options.memory);
  const auto check = [](int64_t steps) {
    if (steps > kMaxLoadSteps) fail(ErrorCode::kTimeout, "the load is too slow to fuzz");
  };
  const InterruptWatch watch(check);

  Model model = import_model(source, import_options);
  if (header.has(kLastSignature) && !model.signatures.empty()) {
    import_options.signature = model.signatures.back();
    model = import_model(source, import_options);
  }
  if (header.has(kCarryState) && !model.inputs.empty() && !model.outputs.empty()) {
    options.state = {{model.inputs.back().name, model.outputs.back().name}};
  }
  return std::make_unique<Session>(std::move(model), options);
}

void fill(const Tensor& tensor, const Feed& feed, size_t first) {
  const size_t period = feed.period % std::size(feed.values) + 1;
  const size_t count = tensor.count();
  for (size_t i = 0; i < std::min(count, period); ++i) {
    const int value = feed.values[(first + i) % period];
    const auto edge = static_cast<size_t>(value - INT8_MIN);
    if (tensor.type == ElementType::kString) {
      tensor.as<StringId>()[i] = current_strings().intern(kTexts[(edge + i) % std::size(kTexts)]);
    } else if (is_float(tensor.type)) {
      tensor.set_real(i, edge < std::size(kEdgeReals) ? kEdgeReals[edge] : value / 8.0);
    } else {
      tensor.set_int(i, edge < std::size(kEdgeIntegers) ? kEdgeIntegers[edge] : value);
    }
  }
  const size_t width = size_of(tensor.type);
  for (size_t done = period; done < count; done *= 2) {
    std::memcpy(tensor.as<std::byte>() + done * width, tensor.data, std::min(done, count - done) * width);
  }
}

Tensor make_feed(const Port& port, const Feed& feed, int run, bool grows) {
  Shape shape = port.shape.value_or(Shape::filled(feed.rank % (limits::kMaxRank + 1), kUnknownDim));
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == kUnknownDim) shape[axis] = feed.dims[axis % std::size(feed.dims)] + (grows ? run : 0);
  }
  if (size_of(port.type) == 0 || checked_byte_size(port.type, shape) > kMaxFeedBytes) {
    fail(ErrorCode::kInputShape, "no such input is made up");
  }
  Tensor tensor = Tensor::zeros(port.type, shape);
  if (port.type != ElementType::kComplex64) fill(tensor, feed, run);
  return tensor;
}

/// Reads every element, as the bindings would.
void read_all(const Tensor& tensor) {
  if (tensor.type != ElementType::kSequence) Tensor::copy_of(tensor.type, tensor.shape, tensor.data);
}

void run_once(Session& session, const Header& header, int run, std::string& outcome) {
  const StringScope string_scope(session.strings());
  std::vector<Tensor> inputs;
  for (const Port& port : session.inputs()) {
    const Feed& feed = header.feeds[inputs.size() % std::size(header.feeds)];
    inputs.push_back(make_feed(port, feed, run, header.has(kGrowSecondRun)));
  }
  const auto observer = [](std::string_view, const Tensor& tensor) { read_all(tensor); };
  const FunctionRef<void(std::string_view, const Tensor&)> observe = observer;
  const RunOptions options{
      .timeout = kTimeout, .profile = header.has(kProfile), .observe = header.has(kObserve) ? &observe : nullptr};
  for (const Tensor& output : session.run(inputs, options)) {
    read_all(output);
    outcome += text(output.type, output.shape, " ");
  }
}

}  // namespace

std::string run_model(Bytes input) {
  Header header;
  if (input.size() < sizeof(header)) return {};
  std::memcpy(&header, input.data(), sizeof(header));

  std::string outcome;
  std::unique_ptr<Session> session;
  attempt(outcome, [&] { session = load(header, input.subspan(sizeof(header))); });
  for (int run = 0; session && run < 2 && !outcome.ends_with("TIMEOUT "); ++run) {
    attempt(outcome, [&] { run_once(*session, header, run, outcome); });
  }
  return outcome;
}

}  // namespace lanewise::fuzz
