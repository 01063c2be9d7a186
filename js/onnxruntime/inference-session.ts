import type { ElementType } from '../element-types.js';
import { LanewiseError, quote, readingError, show, showDims } from '../errors.js';
import { bitsOf, nativeHalves } from '../float16.js';
import { Session } from '../session/session.js';
import type { Feeds, LoadOptions, Outputs, Port } from '../session/types.js';
import type { FileSource } from '../sources/resolve.js';
import { isTensorLike, Tensor, type TensorLike } from '../tensor.js';
import { env } from './env.js';

/** onnxruntime's other options tune its own engine. They are accepted and have no effect. */
export interface InferenceSessionOptions {
  freeDimensionOverrides?: Readonly<Record<string, number>>;
  externalData?: readonly (string | { path: string; data: FileSource })[];
  intraOpNumThreads?: number;
  /** Lanewise's own options, which win over the others. */
  lanewise?: LoadOptions;
  [other: string]: unknown;
}

export interface ValueMetadata {
  readonly name: string;
  readonly isTensor: true;
  readonly type: ElementType;
  readonly shape: readonly (number | string)[];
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

function toMetadata({ name, type, dims }: Port): ValueMetadata {
  return { name, isTensor: true, type, shape: dims[0] === '...' ? [] : dims.map((dim) => (dim === '?' ? '' : dim)) };
}

function toLoadOptions(options: InferenceSessionOptions = {}): LoadOptions {
  const files = options.externalData?.map((file) => (typeof file === 'string' ? { path: file, data: file } : file));
  return {
    threads: [options.intraOpNumThreads, env.wasm.numThreads].find(Boolean),
    worker: Boolean(env.wasm.proxy),
    dims: options.freeDimensionOverrides,
    externalData: files && Object.fromEntries(files.map(({ path, data }) => [path, data])),
    ...options.lanewise,
  };
}

/** onnxruntime-web gives float16 data as a Float16Array wherever the engine has one. */
function withNativeHalves(tensor: Tensor): Tensor {
  const Halves = tensor.type === 'float16' && nativeHalves();
  return Halves ? new Tensor('float16', new Halves(tensor.data.buffer), tensor.dims) : tensor;
}

function fill(name: string, target: TensorLike, output: Tensor): Tensor {
  const { type, data, dims } = new Tensor(target.type as ElementType, target.data, target.dims);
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
export class InferenceSession {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly ValueMetadata[];
  readonly outputMetadata: readonly ValueMetadata[];
  readonly #session: Session;

  private constructor(session: Session) {
    this.#session = session;
    this.inputNames = session.inputs.map(({ name }) => name);
    this.outputNames = session.outputs.map(({ name }) => name);
    this.inputMetadata = session.inputs.map(toMetadata);
    this.outputMetadata = session.outputs.map(toMetadata);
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

  /** The second argument is run options, which have no effect, unless it names an output. */
  run(feeds: Feeds, fetchesOrOptions?: Fetches | Readonly<Record<string, unknown>>, options?: object): Promise<Outputs>;
  async run(feeds: Feeds, fetches?: Fetches | Readonly<Record<string, unknown>>): Promise<Outputs> {
    const wanted = reading(() => this.#readFetches(fetches));
    const outputs = await this.#session.run(feeds);
    return Object.fromEntries(
      wanted.map(([name, target]) => [
        name,
        target ? reading(() => fill(name, target, outputs[name])) : withNativeHalves(outputs[name]),
      ]),
    );
  }

  release(): Promise<void> {
    this.#session.dispose();
    return Promise.resolve();
  }

  startProfiling(): void {
    // As in onnxruntime-web, where profiling needs a build of its own. `Session.profile` serves instead.
  }

  endProfiling(): void {
    // See `startProfiling`.
  }

  #readFetches(fetches: unknown): [name: string, target: TensorLike | null][] {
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
    return named.length > 0 ? (named as [string, TensorLike | null][]) : this.outputNames.map((name) => [name, null]);
  }
}
