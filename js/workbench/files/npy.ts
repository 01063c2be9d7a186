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

export function parseNpy(bytes: Uint8Array): TensorParts {
  const { dtype, data, shape, fortranOrder } = parse(new Uint8Array(bytes).buffer, { convertFloat16: false });
  const type = TYPES[dtype];
  if (!type) throw new Error(`its elements are of NumPy's type ${dtype}; only real numbers and booleans can be read.`);
  const elements = type === 'bool' ? Uint8Array.from(data as unknown as boolean[], Number) : (data as TypedArray);
  const count = shape.reduce((product, size) => product * size, 1);
  if (elements.length !== count) throw new Error(`it holds ${elements.length} elements, but its header says ${count}.`);
  return { type, dims: shape, data: (fortranOrder ? toRowMajor(elements, shape) : elements) as Tensor['data'] };
}

export function formatNpy({ type, data, dims }: TensorParts): Uint8Array {
  const dtype = type === 'complex64' ? 'c8' : Object.keys(TYPES).find((code) => TYPES[code] === type);
  return new Uint8Array(dump(data as TypedArray, [...dims], { dtype: dtype as DType }));
}
