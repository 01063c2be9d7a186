import type { ElementType, Tensor } from 'lanewise';
import { dump, parse, type DType, type TypedArray } from 'npyjs';

/** What the Tensor constructor takes. */
export type TensorParts = Pick<Tensor, 'type' | 'data' | 'dims'>;

const TYPES: Partial<Record<string, ElementType>> = {
  b1: 'bool',
  f2: 'float16',
  f4: 'float32',
  f8: 'float64',
  i1: 'int8',
  i2: 'int16',
  i4: 'int32',
  i8: 'int64',
  u1: 'uint8',
  u2: 'uint16',
  u4: 'uint32',
  u8: 'uint64',
};

/** The magic, the version and the header's length. The header then ends with the next newline. */
const PREAMBLE_BYTES = 10;
const NEWLINE = 10;

const unreadableType = (dtype: string): Error =>
  new Error(`its elements are of NumPy's type ${dtype}; only real numbers and booleans can be read.`);

/** NumPy saves a transposed array in Fortran order. */
function toRowMajor(data: TypedArray, dims: readonly number[]): TypedArray {
  const ordered = data.slice();
  for (let from = 0; from < data.length; from++) {
    let [rest, to] = [from, 0];
    for (const size of dims) [rest, to] = [Math.floor(rest / size), to * size + (rest % size)];
    ordered[to] = data[from];
  }
  return ordered;
}

/** npyjs reads only little-endian files, so the bytes of a big-endian one are turned round in a copy. */
function littleEndianCopy(bytes: Uint8Array): ArrayBuffer {
  const copy = new Uint8Array(bytes);
  const start = copy.indexOf(NEWLINE, PREAMBLE_BYTES) + 1;
  const bigEndian = /'>[fiu](\d)'/.exec(new TextDecoder('latin1').decode(copy.subarray(0, start)));
  if (bigEndian) {
    const size = Number(bigEndian[1]);
    copy[bigEndian.index + 1] = '<'.charCodeAt(0);
    for (let at = start; at < copy.length; at += size) copy.subarray(at, at + size).reverse();
  }
  return copy.buffer;
}

function parseOrExplain(bytes: Uint8Array): ReturnType<typeof parse> {
  if (bytes.length === 0) throw new Error('it is empty.');
  try {
    return parse(littleEndianCopy(bytes), { convertFloat16: false });
  } catch (error) {
    if ((error as Error).name === 'RangeError') throw new Error(`it is cut off after ${bytes.length} bytes.`);
    const dtype = /dtype: (.*)/.exec((error as Error).message)?.[1];
    throw dtype ? unreadableType(dtype) : new Error("it is not an array of numbers that NumPy's save wrote.");
  }
}

export function parseNpy(bytes: Uint8Array): TensorParts {
  const { dtype, data, shape, fortranOrder } = parseOrExplain(bytes);
  const type = TYPES[dtype];
  if (!type) throw unreadableType(dtype);
  const elements = type === 'bool' ? Uint8Array.from(data as unknown as boolean[], Number) : (data as TypedArray);
  const count = shape.reduce((product, size) => product * size, 1);
  if (elements.length !== count) {
    const cause = elements.length < count ? 'is cut off' : 'is damaged';
    throw new Error(`it ${cause}: it holds ${elements.length} elements, but its header says ${count}.`);
  }
  return { type, dims: shape, data: (fortranOrder ? toRowMajor(elements, shape) : elements) as Tensor['data'] };
}

export function formatNpy({ type, data, dims }: TensorParts): Uint8Array {
  const dtype = type === 'complex64' ? 'c8' : Object.keys(TYPES).find((code) => TYPES[code] === type);
  return new Uint8Array(dump(data as TypedArray, [...dims], { dtype: dtype as DType }));
}
