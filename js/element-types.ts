/** The array that holds each element type. A float16 is its 16 bits, unless it was given as numbers, and a complex64 is two floats. */
export interface DataOf {
  float32: Float32Array;
  float16: Uint16Array;
  float64: Float64Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  bool: Uint8Array;
  complex64: Float32Array;
  string: string[];
}

export type TensorType = keyof DataOf;
/** The types whose data is a typed array. */
export type ElementType = Exclude<TensorType, 'string'>;
export type TensorData = DataOf[ElementType];

export interface DataConstructor {
  readonly BYTES_PER_ELEMENT: number;
  readonly name: string;
  new (length: number): TensorData;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): TensorData;
}

export const ARRAY_OF: Readonly<Record<ElementType, DataConstructor>> = {
  float32: Float32Array,
  float16: Uint16Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
  complex64: Float32Array,
};

export const ELEMENT_TYPES = Object.keys(ARRAY_OF) as readonly ElementType[];

export function isElementType(name: unknown): name is ElementType {
  return typeof name === 'string' && Object.hasOwn(ARRAY_OF, name);
}

/** The class of a typed array from any realm, and undefined for all else. */
export function arrayClassOf(value: unknown): string | undefined {
  return ArrayBuffer.isView(value) ? (value as TensorData)[Symbol.toStringTag] : undefined;
}

/** The element type that a typed array holds by nature. */
export function elementTypeOf(value: unknown): ElementType | undefined {
  const name = arrayClassOf(value);
  if (name === 'Float16Array') return 'float16';
  if (name === 'Uint16Array') return 'uint16';
  if (name === 'Uint8ClampedArray') return 'uint8';
  return ELEMENT_TYPES.find((type) => ARRAY_OF[type].name === name);
}
