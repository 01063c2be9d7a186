#include "backends/simd/lowering/sample_channels_last.h"

#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "passes/rewriter.h"

namespace lanewise {
namespace {

constexpr int kRank = 4;
constexpr size_t kMostInputs = 5;

Shape to_last() { return {0, 2, 3, 1}; }
Shape to_first() { return {0, 3, 1, 2}; }

/// Bit i is set when input i is an image.
uint32_t images_of(bool is_convolution) { return is_convolution ? 0b10111 : 1; }

void infer_channels_last(const OpCall& call) {
  const bool is_convolution = call.node.is(ops::PixelDeformConv);
  Tensor shapes[kMostInputs];
  Tensor* inputs[kMostInputs] = {};
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    if (!call.optional(i)) continue;
    const Shape& shape = call.input(i).shape;
    shapes[i] = {call.input(i).type, (images_of(is_convolution) >> i & 1) != 0 ? shape.permuted(to_first()) : shape};
    inputs[i] = &shapes[i];
  }
  definition_of(is_convolution ? ops::DeformConv : ops::RoiAlign).infer({call.node, inputs, call.outputs});
  call.output().shape = call.output().shape.permuted(to_last());
}

void sketch_image(const Sketch& sketch) { sketch_with_rank(sketch, kRank); }

constexpr OpDef kRoiAlign{ops::PixelRoiAlign, 3, 3, 1, sketch_image, infer_channels_last};
constexpr OpDef kDeformConv{ops::PixelDeformConv, 3, kMostInputs, 1, sketch_image, infer_channels_last};

bool rewrite(Rewriter& rewriter, const Node& node) {
  const bool is_convolution = node.is(ops::DeformConv);
  if (!is_convolution && !(node.is(ops::RoiAlign) && node.attributes[attr::roi_pooling] == RoiPooling::kAverage)) {
    return false;
  }
  // What could be folded has no reference kernel in the new layout.
  if (rewriter[node.inputs[0]].constant) return false;
  const Value& weights = rewriter[node.inputs[1]];
  if (is_convolution && (!weights.is_static() || weights.shape->count() == 0)) return false;
  std::vector<ValueId> inputs = node.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == kNoValue || (images_of(is_convolution) >> i & 1) == 0) continue;
    if (rewriter[inputs[i]].rank() != kRank) return false;
    inputs[i] = rewriter.add(ops::Transpose, {inputs[i]}, {{attr::perm, to_last()}});
  }
  const ValueId result =
      rewriter.add_with_outputs(is_convolution ? kDeformConv : kRoiAlign, inputs, 1, node.attributes)[0];
  return rewriter.replace(node, rewriter.add(ops::Transpose, {result}, {{attr::perm, to_first()}}));
}

}  // namespace

void sample_channels_last(Graph& graph) { Rewriter::apply(graph, &rewrite); }

}  // namespace lanewise
