import type { ElementType, TensorType } from '../element-types.js';
import type { Normalization } from '../pictures/picture-shape.js';
import type { Quantization } from '../quantization.js';
import type { FileSource } from '../sources/resolve.js';
import type { FetchFunction, Progress } from '../sources/transfer.js';
import type { Tensor, TensorLike } from '../tensor.js';

/** An input or output of a model. Where it may hold strings, take it as a `Port<TensorType>`. */
export interface Port<T extends TensorType = ElementType> {
  readonly name: string;
  /** For a container, the type and the dims are those of its tensors, or of its maps' values. */
  readonly type: T;
  /** A dynamic dimension is its name in the file, or "?". A port whose rank is not declared has ["..."]. */
  readonly dims: readonly (number | string)[];
  readonly quantization?: Quantization;
  readonly normalization?: Normalization;
  /** Absent for a tensor. */
  readonly kind?: 'sequence' | 'map' | 'sequence of maps';
  readonly keyType?: 'int64' | 'string';
  /** Whether it may be null. */
  readonly optional?: true;
}

/** The options that affect how a file is read. */
export interface ImportOptions {
  /** The TFLite signature to run, in place of the first subgraph. */
  signature?: string | undefined;
  /** Fixed sizes for the inputs' named dynamic dimensions. */
  dims?: Readonly<Record<string, number>> | undefined;
  /** Dims to replace those that the file declares, by input. A string names a dynamic dimension. */
  shapes?: Readonly<Record<string, readonly (number | string)[]>> | undefined;
  /** The tensors to give in place of the file's outputs: any of those, or of its inner tensors. The rest is dropped. */
  outputs?: readonly string[] | undefined;
  /** Weights files, by the location that the model gives. Others are looked for beside the model. */
  externalData?: Readonly<Record<string, FileSource>> | undefined;
  /** Keeps downloaded files: `true` for the usual place, or a cache's name in a page and a folder in Node. */
  cache?: boolean | string | undefined;
  /** Downloads the model's files in place of the global `fetch`. */
  fetch?: FetchFunction | undefined;
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

export interface LoadOptions extends ImportOptions {
  /** By default up to four. */
  threads?: number | undefined;
  /** Tried in order for each node. By default ["simd", "reference"]. */
  backends?: readonly string[] | undefined;
  backendOptions?:
    Readonly<Record<string, Readonly<Record<string, boolean | number | string | undefined>>>> | undefined;
  memoryPolicy?: 'normal' | 'minimize' | undefined;
  /** The most bytes that the session's weights, arena and scratch may take. */
  memoryLimit?: number | undefined;
  /**
   * Input names, each with the output that becomes its value in the next run without leaving the session.
   * "auto" finds the pairs of a key/value cache by their names.
   */
  state?: Readonly<Record<string, string>> | 'auto' | undefined;
  /** Runs the session in a worker of its own. */
  worker?: boolean | undefined;
}

export interface RunOptions {
  signal?: AbortSignal | undefined;
  /** Milliseconds, from when the run's turn comes. */
  timeout?: number | undefined;
  /** The only outputs to compute and give. */
  outputs?: readonly string[] | undefined;
  /** Is shown a copy of each computed tensor that has a name in the model file. */
  observe?: ((name: string, tensor: Tensor) => void) | undefined;
  /** For a session in a worker: moves the inputs' buffers there, which leaves them empty, instead of copying. */
  transfer?: boolean | undefined;
}

/** An int64 input also takes bare numbers, and a string input bare strings. */
export type Feed =
  | TensorLike
  | readonly (number | bigint)[]
  | readonly string[]
  | Int32Array
  | BigInt64Array
  | readonly TensorLike[]
  | ReadonlyMap<number | bigint | string, number | bigint | string>
  | null
  | undefined;
export type Feeds = Readonly<Record<string, Feed>>;

/** Any output: a tensor, a sequence, a map, or null for an optional that is empty. */
export type Value = Tensor<TensorType> | Value[] | Map<bigint | string, number | bigint | string> | null;
/** Nearly all models give only tensors of numbers. For others, take this as a `Record<string, Value>`. */
export type Outputs = Record<string, Tensor>;

/** Bytes. */
export interface MemoryUse {
  weights: number;
  /** Intermediate tensors, as the largest plan of the latest run lays them out. */
  arena: number;
  scratch: number;
  /** The latest run's outputs, before they were copied out. */
  outputs: number;
  /** The largest set of tensors alive at once: the least that any arena could be. */
  live: number;
  /** The most that the session has held, loading included. */
  peak: number;
}

/** One node's share of a run. */
export interface NodeProfile {
  /** The node's name and operator in the model file. */
  name: string;
  op: string;
  backend: string;
  kernel: string;
  /** Of its first output, in the kernel's layout. */
  dims: number[];
  /** Milliseconds from the start of the run. */
  start: number;
  /** Milliseconds. */
  time: number;
  /** Multiplications and additions, as a plain implementation would do them. */
  operations: number;
  /** Whether those are integer operations. */
  integer: boolean;
  /** Billions of operations a second. */
  gflops: number;
  /** `gflops` over what the backend can reach on this machine; 0 where that is unknown. */
  ceilingShare: number;
}

export interface ModelDescription {
  readonly format: 'onnx' | 'tflite' | 'mxnet';
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** The file's own keys and texts. */
  readonly metadata: Readonly<Record<string, string>>;
  /** Class names that came with the file. */
  readonly labels: readonly string[];
  /** The names that the `signature` option accepts. */
  readonly signatures: readonly string[];
}
