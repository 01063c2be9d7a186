#include "call_grammar.h"

namespace lanewise::fuzz {

using enum Kind;

const std::vector<Signature>& signatures() {
  static const std::vector<Signature> kSignatures = {
      {"session.create", {kModel, kLoadOptions}},
      {"session.run", {kSession, kInputs, kRunOptions}},
      {"session.start", {kSession, kInputs, kRunOptions}},
      {"session.resume", {kSession, kMilliseconds}},
      {"session.advance", {kSession}},
      {"session.cancel", {kSession}},
      {"session.reset", {kSession}},
      {"session.describe", {kSession}},
      {"session.memory", {kSession}},
      {"session.profile", {kSession}},
      {"model.inspect", {kModel, kLoadOptions}},
      {"picture.convert", {kPixels, kPicture, kColourWeights, kFunction}},
      {"registry.get", {kFunctionName}},
      {"registry.set", {kFunctionName, kFunction, kBool}},
      {"registry.names", {}},
      {"function.apply", {kEarlierResult, kSession}},
      {"value.echo", {kArray}},
      {"value.typeName", {kEarlierResult}},
      {"operators.list", {}},
      {"backends.list", {}},
      {"platform.cpu", {}},
      {"platform.memory", {}},
      {"platform.cancellation", {}},
      {"backends.settleForReferenceKernels", {kBool}},
      {"session.fork", {kSession}},
      {"session.lend", {kSession}},
      {"session.borrow", {kSession, kEarlierResult}},
      {"loan.read", {kEarlierResult}},
  };
  return kSignatures;
}

std::vector<Member> members_of(Kind kind) {
  switch (kind) {
    case kLoadOptions:
      return {{"findOperator", kFindOperator}, {"openExternal", kOpenExternal},
              {"threads", kInt, true},         {"backends", kBackends, true},
              {"memoryPolicy", kPolicy, true}, {"backendOptions", kBackendOptions, true},
              {"state", kState, true},         {"memoryLimit", kMemoryLimit, true},
              {"dims", kDims, true},           {"signature", kString, true},
              {"params", kWeightsFile, true}};
    case kDims:
      return {{"n", kInt}, {"other", kInt, true}};
    case kOperator:
      return {{"shapeRule", kShapeRule}, {"compute", kCompute}, {"outputTypes", kTypes, true}};
    case kRunOptions:
      return {{"observe", kFunction, true}, {"profile", kBool, true}, {"timeout", kMilliseconds, true}};
    case kPicture:
      return {{"x", kPictureAxis},      {"y", kPictureAxis}, {"type", kDataType},
              {"channelsFirst", kBool}, {"channels", kInt},  {"antialias", kBool}};
    case kPictureAxis:
      return {{"size", kInt}, {"start", kFloat}, {"length", kFloat}};
    default:
      return {};
  }
}

const std::vector<std::string_view>& words() {
  static const std::vector<std::string_view> kWords = {
      "simd", "reference", "normal", "minimize", "x",    "y",    "h", "n",        "float32", "int8",
      "bool", "sequence",  "narrow", "wide",     "size", "read", "",  "\xff\xc0", {"\0", 1},
  };
  return kWords;
}

}  // namespace lanewise::fuzz
