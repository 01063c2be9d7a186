import * as onnxruntime from './onnxruntime/index.js';

export type { DataOf, ElementType, TensorData, TensorType } from './element-types.js';
export { type ErrorCode, LanewiseError } from './errors.js';
export type { PackedFunction, PackedObject } from './ffi/references.js';
export { getFunction, listFunctions, registerFunction } from './runtime/functions.js';
export {
  type OperatorAttributes,
  type OperatorFunction,
  type OperatorOptions,
  registerOperator,
  type ShapeRule,
  type TensorSpec,
} from './operators.js';
export { dequantize, type Quantization, quantize, type QuantizedType } from './quantization.js';
export type { Configuration, WasmSource } from './runtime/assets.js';
export {
  type BackendInfo,
  type BackendOptionInfo,
  compileWasm,
  configure,
  type CpuInfo,
  cpuInfo,
  listBackends,
  listOperators,
  type MemoryInfo,
  memoryInfo,
} from './runtime/information.js';
export { inspect, type Inspection, type OperatorUse } from './session/inspect.js';
export { Session } from './session/session.js';
export type * from './session/types.js';
export type { FileSource, ModelSource } from './sources/resolve.js';
export type { FetchFunction, Progress } from './sources/transfer.js';
export { Tensor, type TensorConstructor } from './tensor-constructor.js';
export type { TensorInput, TensorLike } from './tensor.js';

// lanewise/onnxruntime's exports are here too, because npm's `overrides` can only put a whole package in another's place.
export * from './onnxruntime/env.js';
export * from './onnxruntime/inert.js';
export {
  type Fetches,
  InferenceSession,
  type InferenceSessionOptions,
  type ValueMetadata,
} from './onnxruntime/inference-session.js';
export type { TypedTensor } from './onnxruntime/tensor.js';
export type * from './onnxruntime/types.js';
export default onnxruntime;

export type { Drawable } from './pictures/drawable.js';
export { type Normalization, type PictureInput, type PictureShape, pictureShape } from './pictures/picture-shape.js';
export type { PixelOptions, Region } from './pictures/pixel-options.js';
export { type PictureTensor, pixelsToTensor } from './pictures/pixels-to-tensor.js';
export type { Picture, Pixels } from './pictures/read-picture.js';
export { generate, type Prompt } from './generation/generate.js';
export type { GenerateOptions } from './generation/options.js';
export { type Ranked, topK } from './top-k.js';
