#include "backends/int8/byte_graph.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/simd/kernel_choice.h"
#include "backends/simd/lowering/lower_int8.h"
#include "ops/quantized/ops.h"
#include "passes/optimize/fold_padding.h"

namespace lanewise::testing {
namespace {

constexpr int kGuardByte = 0xA5;
constexpr size_t kGuardBytes = 256;

/// Memory full of a pattern, whose end shows whether a kernel wrote past it.
Buffer guarded(size_t bytes) {
  Buffer buffer(static_cast<int64_t>(bytes + kGuardBytes));
  std::memset(buffer.data(), kGuardByte, buffer.size());
  return buffer;
}

bool is_intact(const Buffer& buffer) {
  const uint8_t* end = buffer.as<uint8_t>() + buffer.size();
  return std::count(end - kGuardBytes, end, kGuardByte) == kGuardBytes;
}

/// Returns the kernel's name.
std::string_view run_kernel(const Kernel& kernel, const OpCall& call, int threads) {
  infer_checked(call);
  for (Tensor* output : call.outputs) {
    output->owner = guarded(output->bytes());
    output->data = output->owner.data();
  }
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.inputs[i] && (kernel.packed_inputs >> i & 1) != 0) call.inputs[i]->data = nullptr;
  }
  if (call.output().count() == 0) return "empty";
  const Task task = kernel.plan(call, threads);
  const Buffer scratch = guarded(static_cast<size_t>(task.scratch_bytes));
  for (size_t i = 0; i < call.inputs.size() && threads > 1; ++i) {
    if ((task.may_overwrite >> i & 1) == 0) continue;
    call.inputs[i]->data = std::memcpy(call.output().data, call.input(i).data, call.input(i).bytes());
    break;
  }
  task.run({call, scratch.as<std::byte>(), threads});
  CHECK(is_intact(scratch));
  for (const Tensor* output : call.outputs) CHECK(is_intact(output->owner));
  return task.name;
}

/// The largest difference, in steps; for floats, any difference is infinite.
double distance(const std::vector<Tensor>& a, const std::vector<Tensor>& b) {
  double largest = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i].type != b[i].type || a[i].shape != b[i].shape) return INFINITY;
    if (std::memcmp(a[i].data, b[i].data, a[i].bytes()) == 0) continue;
    if (size_of(a[i].type) != 1) return INFINITY;
    for (size_t at = 0, count = a[i].count(); at < count; ++at) {
      largest = std::max(largest, std::fabs(a[i].real_at(at) - b[i].real_at(at)));
    }
  }
  return largest;
}

}  // namespace

std::vector<CpuModel> runnable_int8_models() {
  std::vector<CpuModel> models;
  for (const char* name : {"simd", "relaxed", "relaxed-sdot", "relaxed-udot"}) {
    const CpuModel model = *parse_cpu_model(name);
    if (cpu_info().can_run(model)) models.push_back(model);
  }
  return models;
}

std::string dot_name(const CpuModel& model) {
  if (model.dot == DotProduct::kInexact) return "dot16";
  return model.dot == DotProduct::kSigned ? "sdot" : "udot";
}

ByteGraph::ByteGraph(unsigned seed)
    : Builder(graph_), rounding(seed % 2 == 0 ? Rounding::kFixedPoint : Rounding::kNearestEven), random_(seed) {}

Tensor ByteGraph::noise(ElementType type, const Shape& shape) {
  const Tensor tensor = Tensor::allocate(type, shape);
  for (size_t i = 0, count = tensor.count(); i < count; ++i) {
    if (size_of(type) == 1) {
      tensor.as<uint8_t>()[i] = static_cast<uint8_t>(random_());
    } else {
      tensor.set_real(i, type == ElementType::kFloat32 ? between(-1, 1) : static_cast<float>(pick(-5000, 5000)));
    }
  }
  return tensor;
}

QuantizationPtr ByteGraph::scaling(ElementType type, float scale, int64_t count) {
  const StoredRange range = StoredRange::of(type);
  const int middle = (range.min + range.max + 1) / 2;
  const int kind = pick(0, 3);
  const int shared = kind == 0 ? middle : kind == 1 ? range.min : pick(range.min, range.max);
  Quantization quantization;
  for (int64_t i = 0; i < count; ++i) {
    quantization.scales.push_back(scale * between(0.5F, 1.5F));
    quantization.zero_points.push_back(kind == 3 ? pick(middle - 20, middle + 20) : shared);
  }
  return std::make_shared<const Quantization>(quantization);
}

QuantizationPtr ByteGraph::affine(float scale, int32_t zero_point) {
  return std::make_shared<const Quantization>(Quantization{{scale}, {zero_point}});
}

ValueId ByteGraph::feed(const Tensor& tensor) {
  feeds_.push_back(tensor);
  return input(tensor.type, tensor.shape);
}

void ByteGraph::set_result(Attributes& attributes, ElementType type, float scale) {
  attributes.set({attr::to, type});
  attributes.set({attr::rounding, rounding});
  if (type == ElementType::kInt32) return;
  if (type != ElementType::kFloat32) attributes.set({attr::output, scaling(type, scale)});
  if (pick(0, 2) == 0) attributes.set({attr::min, -30.0 * scale});
  if (pick(0, 2) == 0) attributes.set({attr::max, 60.0 * scale});
}

ValueId ByteGraph::product(OpRef op, ValueId x, ValueId weights, int64_t outputs, int64_t depth, Attributes attributes,
                           ElementType to) {
  const QuantizationPtr input = scaling((*this)[x].type, 0.02F);
  const QuantizationPtr filter = scaling((*this)[weights].type, 0.01F, flip() ? outputs : 1);
  const auto off_centre = [&](ValueId id, const QuantizationPtr& quantization) {
    return static_cast<float>(
        std::abs(quantization->zero_points[0] - ((*this)[id].type == ElementType::kInt8 ? 0 : 128)));
  };
  const auto terms = static_cast<float>(depth);
  const float spread = 12'000 * std::sqrt(terms) + off_centre(x, input) * off_centre(weights, filter) * terms;
  if (!attributes.has(attr::input)) attributes.set({attr::input, input});
  attributes.set({attr::weights, filter});
  set_result(attributes, to, 0.0002F * spread / 80);
  const ElementType bias_type = to == ElementType::kFloat32 ? to : ElementType::kInt32;
  const ValueId inputs[] = {x, weights, pick(0, 3) == 0 ? kNoValue : constant(noise(bias_type, {outputs}))};
  return add(op, inputs, attributes);
}

std::vector<Tensor> ByteGraph::run(const SimdSettings* settings, int threads, std::string* names) const {
  Graph graph = graph_;
  if (settings) {
    Rewriter::apply(graph, &fold_padding);
    lower_int8(graph, *settings);
  }
  std::vector<Tensor> values(graph.values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (graph.values[i].constant) values[i] = graph.values[i].constant->load();
  }
  for (size_t i = 0; i < feeds_.size(); ++i) values[graph.inputs[i]] = feeds_[i];
  for (const Node& node : graph.nodes) {
    std::vector<Tensor> copies(node.inputs.size());
    std::vector<Tensor*> inputs(node.inputs.size());
    std::vector<Tensor*> outputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (node.inputs[i] != kNoValue) inputs[i] = &(copies[i] = values[node.inputs[i]]);
    }
    for (const ValueId id : node.outputs) outputs.push_back(&(values[id] = {graph.values[id].type}));
    const OpCall call{node, inputs, outputs};
    const bool is_arithmetic = node.has(kQuantized) || node.has(kComparesElements);
    const KernelPtr kernel = settings && is_arithmetic ? choose_kernel({graph, node, *settings}).kernel : nullptr;
    if (!kernel) evaluate_allocating(call);
    const std::string_view name = kernel ? run_kernel(*kernel, call, threads) : node.type->name;
    if (names) names->append(names->empty() ? "" : " ").append(name);
  }
  std::vector<Tensor> outputs;
  for (const ValueId id : graph.outputs) outputs.push_back(values[id]);
  return outputs;
}

void ByteGraph::check(const std::vector<ValueId>& outputs, int steps) {
  graph_.outputs = outputs;
  const std::vector<Tensor> expected = run(nullptr, 1);
  std::vector<Tensor> first;
  for (const CpuModel& model : runnable_int8_models()) {
    for (const int threads : {1, 3}) {
      INFO(to_string(model), " on ", threads, " threads");
      SimdSettings settings{.cpu = model};
      const std::vector<Tensor> rounded = run(&settings, threads);
      if (first.empty()) first = rounded;
      CHECK(distance(rounded, first) == 0);
      CHECK(distance(rounded, expected) <= (rounding == Rounding::kNearestEven ? 0 : steps));
      if (rounding == Rounding::kNearestEven) continue;
      settings.exact_rounding = true;
      CHECK(distance(run(&settings, threads), expected) == 0);
    }
  }
}

std::string ByteGraph::kernels(const CpuModel& model, bool exact_rounding) const {
  const SimdSettings settings{.cpu = model, .exact_rounding = exact_rounding};
  std::string names;
  run(&settings, 1, &names);
  return names;
}

}  // namespace lanewise::testing
