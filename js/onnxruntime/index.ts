// onnxruntime-common's exports. Here a tensor may hold strings, where the main entry point's types assume numbers.
import type { TensorType } from '../element-types.js';
import {
  type AnyMetadata,
  type ExecutionProvider,
  InferenceSession as OwnSession,
  type InferenceSessionFactory as Factory,
  type InferenceSessionOptions,
  type OnnxRunOptions,
} from './inference-session.js';
import type { Tensor } from './tensor.js';

export * from './env.js';
export * from './inert.js';
export type { Fetches, InferenceSessionOptions, ValueMetadata } from './inference-session.js';
export * from './tensor.js';
export type * from './types.js';

export type InferenceSessionFactory = Factory<TensorType>;
export type InferenceSession = OwnSession<TensorType>;
export const InferenceSession: InferenceSessionFactory = OwnSession as InferenceSessionFactory;

export declare namespace InferenceSession {
  type OnnxValueMapType = Readonly<Record<string, Tensor>>;
  type NullableOnnxValueMapType = Readonly<Record<string, Tensor | null>>;
  type FeedsType = OnnxValueMapType;
  type FetchesType = readonly string[] | NullableOnnxValueMapType;
  type ReturnType = OnnxValueMapType;
  type SessionOptions = InferenceSessionOptions;
  type RunOptions = OnnxRunOptions;

  type ValueMetadata = AnyMetadata<TensorType>;
  type ValueMetadataBase = Pick<ValueMetadata, 'name'>;
  type TensorValueMetadata = Extract<ValueMetadata, { isTensor: true }>;
  type NonTensorValueMetadata = Extract<ValueMetadata, { isTensor: false }>;

  type ExecutionProviderConfig = string | ExecutionProviderOption | ExecutionProvider;
  type ExecutionProviderName = string;
  type ExecutionProviderOptionMap = Record<string, ExecutionProvider>;
  type ExecutionProviderOption = Pick<ExecutionProvider, 'name'>;
  type CoreMLExecutionProviderOption = ExecutionProvider;
  type CpuExecutionProviderOption = ExecutionProvider;
  type CudaExecutionProviderOption = ExecutionProvider;
  type DmlExecutionProviderOption = ExecutionProvider;
  type NnapiExecutionProviderOption = ExecutionProvider;
  type QnnExecutionProviderOption = ExecutionProvider;
  type TensorRtExecutionProviderOption = ExecutionProvider;
  type WebAssemblyExecutionProviderOption = ExecutionProvider;
  type WebGLExecutionProviderOption = ExecutionProvider;
  type WebGpuExecutionProviderOption = ExecutionProvider;
  type WebNNExecutionProviderOption = ExecutionProvider;
  type WebNNOptionsWebGpu = ExecutionProvider;
  type WebNNOptionsWithMLContext = ExecutionProvider;
  type WebNNOptionsWithoutMLContext = ExecutionProvider;
  type WebNNContextOptions = Record<string, unknown>;
  type XnnpackExecutionProviderOption = ExecutionProvider;
}
