import type { ElementType, TensorType } from '../element-types.js';
import { LanewiseError, quote, readingError, show, showDims } from '../errors.js';
import { bitsOf, nativeHalves } from '../float16.js';
import { LENT, lenders } from '../session/lender.js';
import { Session } from '../session/session.js';
import type { Feeds, LoadOptions, Outputs, Port, Value } from '../session/types.js';
import type { FileSource } from '../sources/resolve.js';
import { isTensorLike, Tensor, type TensorLike } from '../tensor.js';
import { env } from './env.js';
import { LentCache } from './lent-cache.js';
import { Tensor as OnnxTensor } from './tensor.js';

/** All runs on the CPU, so a provider and its settings have no effect. */
export interface ExecutionProvider {
  readonly name: string;
  [setting: string]: unknown;
}

/** onnxruntime's other options tune its own engine. They are accepted and have no effect. */
export interface InferenceSessionOptions {
  freeDimensionOverrides?: Readonly<Record<string, number>>;
  externalData?: readonly (string | { path: string; data: FileSource })[];
  intraOpNumThreads?: number;
  executionProviders?: readonly (string | { readonly name: string } | ExecutionProvider)[];
  graphOptimizationLevel?: 'disabled' | 'basic' | 'extended' | 'layout' | 'all';
  executionMode?: 'sequential' | 'parallel';
  logSeverityLevel?: 0 | 1 | 2 | 3 | 4;
  extra?: Record<string, unknown>;
  /** Lanewise's own options, which win over the others. */
  lanewise?: LoadOptions;
  [other: string]: unknown;
}

/** Only `terminate` has an effect. */
export interface OnnxRunOptions {
  /** Rejects the run instead of starting it. */
  terminate?: boolean;
  [other: string]: unknown;
}

export interface ValueMetadata<T extends TensorType = ElementType> {
  readonly name: string;
  readonly isTensor: true;
  readonly type: T;
  readonly shape: readonly (number | string)[];
}

/** The types that assume tensors of numbers also assume that there are no containers. */
export type AnyMetadata<T extends TensorType> =
  ValueMetadata<T> | ('string' extends T ? { readonly name: string; readonly isTensor: false } : never);

export interface InferenceSessionFactory<T extends TensorType> {
  create(model: FileSource, options?: InferenceSessionOptions): Promise<InferenceSession<T>>;
  create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number | InferenceSessionOptions,
    options?: InferenceSessionOptions,
  ): Promise<InferenceSession<T>>;
}

/** Output names, or an object of them with null or a tensor to be filled. */
export type Fetches = readonly string[] | Readonly<Record<string, TensorLike | null>>;

function reading<T>(read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw readingError('an argument', cause);
  }
}

function toMetadata<T extends TensorType>({ name, type, dims, kind, optional }: Port): AnyMetadata<T> {
  if (kind ?? optional) return { name, isTensor: false } as AnyMetadata<T>;
  const shape = dims[0] === '...' ? [] : dims.map((dim) => (dim === '?' ? '' : dim));
  return { name, isTensor: true, type: type as T, shape };
}

/** Clients pass such counts as `hardwareConcurrency / 2` and -1. */
function toThreads(...counts: unknown[]): number | undefined {
  const count = counts.find((given) => Number.isFinite(given) && Number(given) > 0);
  return count === undefined ? undefined : Math.max(Math.floor(Number(count)), 1);
}

function toLoadOptions(options: InferenceSessionOptions = {}): LoadOptions {
  const files = options.externalData?.map((file) => (typeof file === 'string' ? { path: file, data: file } : file));
  const given: LoadOptions = {
    threads: toThreads(options.intraOpNumThreads, env.wasm.numThreads),
    worker: Boolean(env.wasm.proxy),
    dims: options.freeDimensionOverrides,
    externalData: files && Object.fromEntries(files.map(({ path, data }) => [path, data])),
    ...options.lanewise,
  };
  // A worker cannot be asked for a tensor's data at the moment that they are read.
  return given.worker || given.state ? given : { ...given, state: LENT as never };
}

/** onnxruntime-web gives float16 data as a Float16Array wherever the engine has one. */
function toResult(value: Value): unknown {
  if (Array.isArray(value)) return value.map(toResult);
  if (!(value instanceof Tensor)) return value;
  const Halves = value.type === 'float16' && nativeHalves();
  return new OnnxTensor(value.type, Halves ? new Halves((value.data as Uint16Array).buffer) : value.data, value.dims);
}

function fill(name: string, target: TensorLike, output: Tensor): Tensor {
  const { type, data, dims } = new Tensor(target.type as ElementType, target.data, target.dims);
  if (!(output instanceof Tensor) || Array.isArray(data)) {
    throw new LanewiseError(
      'INVALID_ARGUMENT',
      `output ${quote(name)} is no tensor of numbers, so none can be filled for it.`,
    );
  }
  if (type !== output.type || showDims(dims) !== showDims(output.dims)) {
    throw new LanewiseError(
      'INVALID_ARGUMENT',
      `output ${quote(name)} is ${output.type} ${showDims(output.dims)}, but the tensor given for it is ${type} ${showDims(dims)}.`,
    );
  }
  (bitsOf(data) as Uint8Array).set(output.data as Uint8Array);
  return target as Tensor;
}

/** onnxruntime-web's class of this name, on top of a `Session`. */
export class InferenceSession<T extends TensorType = ElementType> {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly AnyMetadata<T>[];
  readonly outputMetadata: readonly AnyMetadata<T>[];
  readonly #session: Session;
  readonly #cache: LentCache | undefined;

  private constructor(session: Session) {
    this.#session = session;
    const lender = lenders.get(session);
    this.#cache = lender && new LentCache(lender, (tensor) => toResult(tensor) as Tensor);
    const { inputs, outputs } = lender ?? session;
    this.inputNames = inputs.map(({ name }) => name);
    this.outputNames = outputs.map(({ name }) => name);
    this.inputMetadata = inputs.map(toMetadata<T>);
    this.outputMetadata = outputs.map(toMetadata<T>);
  }

  static create(model: FileSource, options?: InferenceSessionOptions): Promise<InferenceSession>;
  static create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number | InferenceSessionOptions,
    options?: InferenceSessionOptions,
  ): Promise<InferenceSession>;
  static async create(
    model: FileSource,
    ...rest: (number | InferenceSessionOptions | undefined)[]
  ): Promise<InferenceSession> {
    const range = rest.filter((argument) => typeof argument === 'number');
    const options = rest.find((argument) => typeof argument === 'object') ?? undefined;
    const source = (): FileSource =>
      range.length > 0 ? new Uint8Array(model as ArrayBufferLike, range[0], range.at(1)) : model;
    const loading = reading(() => Session.load(source(), toLoadOptions(options)));
    return new InferenceSession(await loading);
  }

  /** The second argument is run options, unless it names an output. */
  run(feeds: Feeds, fetchesOrOptions?: Fetches | OnnxRunOptions, options?: object): Promise<Record<string, Tensor<T>>>;
  async run(feeds: Feeds, second?: Fetches | OnnxRunOptions, third?: object): Promise<Record<string, unknown>> {
    const fetches = reading(() => this.#readFetches(second));
    if (reading(() => ((fetches ? third : second) as OnnxRunOptions | undefined)?.terminate)) {
      throw new DOMException('The run was ended by its option terminate.', 'AbortError');
    }
    const names = fetches?.map(([name]) => name);
    const [outputs, caches] = this.#cache
      ? this.#cache.exchange(feeds, (others) => this.#runWithoutCaches(others, names))
      : [await this.#session.run(feeds, { outputs: names }), undefined];
    const wanted = fetches ?? this.outputNames.map((name) => [name, null] as const);
    return Object.fromEntries(
      wanted.map(([name, target]) => {
        const cache = caches?.get(name);
        if (target) return [name, reading(() => fill(name, target, cache ?? outputs[name]))];
        return [name, cache ?? toResult(outputs[name])];
      }),
    );
  }

  release(): Promise<void> {
    this.#session.dispose();
    return new Promise((resolve) => resolve(this.#cache?.releaseAll()));
  }

  startProfiling(): void {
    // As in onnxruntime-web, where profiling needs a build of its own. `Session.profile` serves instead.
  }

  endProfiling(): void {
    // See `startProfiling`.
  }

  #runWithoutCaches(feeds: Feeds, fetched: string[] | undefined): Outputs {
    const outputs = fetched?.filter((name) => this.#session.outputs.some((port) => port.name === name));
    return this.#session.runSync(feeds, { outputs: outputs?.length ? outputs : undefined });
  }

  /** Undefined for run options. */
  #readFetches(fetches: unknown): [name: string, target: TensorLike | null][] | undefined {
    if (Array.isArray(fetches)) {
      const names = fetches as string[];
      const unknown = names.filter((name) => !this.outputNames.includes(name));
      if (names.length > 0 && unknown.length === 0) return names.map((name) => [name, null]);
      const problem = names.length > 0 ? `the model has no output ${show(unknown[0])}` : 'the fetches are empty';
      throw new LanewiseError(
        'INVALID_ARGUMENT',
        `${problem}. Its outputs: ${this.outputNames.map(quote).join(', ')}.`,
      );
    }
    const named = Object.entries(fetches ?? {}).filter(
      ([name, target]) => this.outputNames.includes(name) && (target === null || isTensorLike(target)),
    );
    return named.length > 0 ? (named as [string, TensorLike | null][]) : undefined;
  }
}

/** The commonest of the names that lanewise/onnxruntime has here, for tensors of numbers. */
export declare namespace InferenceSession {
  type OnnxValueMapType = Readonly<Record<string, Tensor>>;
  type FeedsType = Readonly<Record<string, Tensor<TensorType>>>;
  type FetchesType = Fetches;
  type ReturnType = OnnxValueMapType;
  type SessionOptions = InferenceSessionOptions;
  type RunOptions = OnnxRunOptions;
  type ExecutionProviderConfig = NonNullable<SessionOptions['executionProviders']>[number];
}
