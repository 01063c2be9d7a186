import {
  ARRAY_OF,
  arrayClassOf,
  type DataOf,
  ELEMENT_TYPES,
  type ElementType,
  elementTypeOf,
  isElementType,
  type TensorData,
  type TensorType,
} from './element-types.js';
import { type ErrorCode, LanewiseError, noRoomError, show, showDims } from './errors.js';
import { bitsOf, nativeHalves, toHalf } from './float16.js';
import {
  elementsOfImage,
  type FromImageOptions,
  type ImagePixels,
  type ImageSource,
  toDataURL,
  toImageData,
  type ToImageOptions,
} from './tensor-images.js';

/** A typed array, or plain elements to be converted. */
export type TensorInput = ArrayBufferView | readonly (number | bigint | boolean)[] | readonly string[];

/** Whatever has these three properties serves as a tensor, whichever class it is of. */
export interface TensorLike {
  readonly type: string;
  readonly data: TensorInput;
  readonly dims: readonly number[];
}

/** Dense, row-major elements. The garbage collector owns them: there is nothing to free. */
export class Tensor<T extends TensorType = ElementType> {
  readonly type: T;
  readonly data: DataOf[T];
  dims: readonly number[];

  /** Shares a typed array of the right class, and converts plain elements. Without `dims` it is a vector. */
  constructor(type: T, data: TensorInput, dims?: readonly number[]);
  /** Takes the type from a typed array's class, or from the strings or booleans in an array. */
  constructor(data: ArrayBufferView | readonly string[] | readonly boolean[], dims?: readonly number[]);
  constructor(first: T | TensorInput, second?: TensorInput, third?: readonly number[]) {
    const inferred = typeof first === 'string' ? undefined : typeOfData(first);
    const type = checkType(inferred ?? first);
    this.type = type as T;
    const data = inferred ? first : second;
    this.data = (type === 'string' ? checkStrings(data) : toData(type, data)) as DataOf[T];
    this.dims = toDims(type, this.data, inferred ? second : third);
  }

  /** The number of elements. */
  get size(): number {
    return countOf(this.dims);
  }

  /** The same data under other dims. */
  reshape(dims: readonly number[]): Tensor<T> {
    return new (this.constructor as typeof Tensor)(this.type, this.data, dims);
  }

  // The rest is for code written against onnxruntime-web.

  static async fromImage(image: ImageSource, options?: FromImageOptions): Promise<Tensor<'float32'>> {
    return new this('float32', ...(await elementsOfImage(image, options)));
  }

  static fromPinnedBuffer<T extends ElementType>(type: T, buffer: DataOf[T], dims?: readonly number[]): Tensor<T> {
    return new this(type, buffer, dims);
  }

  static readonly fromTexture: (texture: unknown, options: object) => Tensor<'float32'> = refuseDevice;
  static readonly fromGpuBuffer: (buffer: unknown, options: object) => Tensor = refuseDevice;
  static readonly fromMLTensor: (tensor: unknown, options: object) => Tensor = refuseDevice;

  /** Always "cpu". */
  get location(): 'none' | 'cpu' | 'cpu-pinned' | 'texture' | 'gpu-buffer' | 'ml-tensor' {
    return 'cpu';
  }

  get cpuData(): DataOf[T] {
    return this.data;
  }

  /** No tensor is on a device, so these three throw in onnxruntime. Here they are never set. */
  declare readonly texture: never;
  declare readonly gpuBuffer: never;
  declare readonly mlTensor: never;

  getData(releaseData?: boolean): Promise<DataOf[T]>;
  getData(): Promise<DataOf[T]> {
    return Promise.resolve(this.data);
  }

  toImageData(options?: ToImageOptions): ImagePixels {
    return toImageData(this, options);
  }

  toDataURL(options?: ToImageOptions): string {
    return toDataURL(this, options);
  }

  dispose(): void {
    // The data are an ordinary array.
  }
}

export function countOf(dims: readonly number[]): number {
  let count = 1;
  for (const dim of dims) count *= dim;
  return count;
}

/** With data in a buffer of their own. A Node Buffer's `slice` would share them. */
export function copyOf<T extends TensorType>({ type, data, dims }: Tensor<T>): Tensor<T> {
  return new Tensor(type, type === 'string' ? [...(data as string[])] : copyData(type, data as TensorData), dims);
}

/** A detached array gives an empty one. */
export function copyData(type: ElementType, data: TensorData): TensorData {
  const copy = allocate(type, data.length);
  if (copy.length > 0) (copy as Uint8Array).set(bitsOf(data) as Uint8Array);
  return copy;
}

function allocate(type: ElementType, length: number): TensorData {
  try {
    return new ARRAY_OF[type](length);
  } catch (cause) {
    throw noRoomError(length * ARRAY_OF[type].BYTES_PER_ELEMENT, cause);
  }
}

export function isTensorLike(value: unknown): value is TensorLike {
  if (typeof value !== 'object' || value === null) return false;
  const { type, dims } = value as Partial<TensorLike>;
  return typeof type === 'string' && Array.isArray(dims) && 'data' in value;
}

/** Says which of a tensor's parts is at fault, for callers that know the tensor as a model's input. */
export class TensorError extends LanewiseError {
  readonly inputCode: ErrorCode;

  constructor(inputCode: 'INPUT_TYPE' | 'INPUT_SHAPE', message: string) {
    super('INVALID_ARGUMENT', message);
    this.inputCode = inputCode;
  }
}

function refuseDevice(): never {
  throw new LanewiseError('UNSUPPORTED', "Lanewise's tensors are always on the CPU. Use their data.");
}

function typeOfData(data: unknown): TensorType | undefined {
  if (!Array.isArray(data)) return elementTypeOf(data);
  if (typeof data[0] === 'string') return 'string';
  if (typeof data[0] === 'boolean') return 'bool';
  throw new TensorError(
    'INPUT_TYPE',
    "an array's elements do not tell their type. Name it: new Tensor('float32', array).",
  );
}

function checkType(type: unknown): TensorType {
  if (isElementType(type) || type === 'string') return type;
  throw new TensorError(
    'INPUT_TYPE',
    `a tensor's type cannot be ${show(type)}. Valid types: ${ELEMENT_TYPES.join(', ')}, string.`,
  );
}

function checkStrings(data: unknown): string[] {
  if (!Array.isArray(data)) {
    throw new TensorError('INPUT_TYPE', `string data must be an array of strings, but got ${show(data)}.`);
  }
  const stray = data.findIndex((element) => typeof element !== 'string');
  if (stray < 0) return data as string[];
  throw new TensorError('INPUT_TYPE', `element ${stray} is ${show(data[stray])}, which the type string cannot hold.`);
}

function toData(type: ElementType, data: unknown): TensorData {
  const Data = ARRAY_OF[type];
  const given = arrayClassOf(data);
  if (given === Data.name || (type === 'float16' && given === 'Float16Array')) return data as TensorData;
  if (type === 'uint8' && given === 'Uint8ClampedArray') {
    const { buffer, byteOffset, length } = data as TensorData;
    return length === 0 ? new Data(0) : new Data(buffer, byteOffset, length);
  }
  if (Array.isArray(data) || (type === 'int64' && given === 'Int32Array')) {
    const converted = convertElements(type, data as ArrayLike<unknown>);
    const Halves = type === 'float16' && nativeHalves();
    return Halves ? new Halves(converted.buffer) : converted;
  }
  const classes = type === 'float16' ? `Float16Array, ${Data.name}` : Data.name;
  throw new TensorError('INPUT_TYPE', `${type} data must be ${classes} or a plain array, but got ${show(data)}.`);
}

function convertElements(type: ElementType, elements: ArrayLike<unknown>): TensorData {
  const data = allocate(type, elements.length);
  const isWide = type === 'int64' || type === 'uint64';
  const mustBeExact = type.includes('int');
  for (let i = 0; i < data.length; i++) {
    const element = elements[i];
    const isNumeric = typeof element === 'number' || typeof element === 'bigint' || typeof element === 'boolean';
    let value: number | bigint = isNumeric ? Number(type === 'bool' ? Boolean(element) : element) : NaN;
    if (isWide && Number.isInteger(value)) value = BigInt(element as number);
    if (type === 'float16') value = toHalf(value as number);
    if (!isWide || typeof value === 'bigint') data[i] = value;
    if (!isNumeric || (mustBeExact && data[i] !== value)) {
      throw new TensorError('INPUT_TYPE', `element ${i} is ${show(element)}, which the type ${type} cannot hold.`);
    }
  }
  return data;
}

function toDims(type: TensorType, data: DataOf[TensorType], given: unknown): readonly number[] {
  const length = type === 'complex64' ? data.length / 2 : data.length;
  const dims = given ?? [length];
  if (!Array.isArray(dims)) throw new TensorError('INPUT_SHAPE', `dims must be an array, but got ${show(dims)}.`);
  const copy = [...(dims as number[])];
  for (const dim of copy) {
    if (!Number.isSafeInteger(dim) || dim < 0) {
      throw new TensorError('INPUT_SHAPE', `dims must be whole numbers from 0, but got ${showDims(copy.map(show))}.`);
    }
  }
  if (countOf(copy) !== length) {
    const hint = length === 0 ? ' A buffer is left empty (detached) when it is transferred to another thread.' : '';
    throw new TensorError(
      'INPUT_SHAPE',
      `dims ${showDims(copy)} call for ${countOf(copy)} elements, but the data have ${length}.${hint}`,
    );
  }
  return copy;
}
