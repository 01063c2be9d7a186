import type { ElementType, Tensor } from 'lanewise';
import { parse } from 'npyjs';

/** What the Tensor constructor takes. */
export type TensorParts = Pick<Tensor, 'type' | 'data' | 'dims'>;

const TYPES: Record<string, ElementType> = {
  f4: 'float32',
  f8: 'float64',
  i1: 'int8',
  i2: 'int16',
  i4: 'int32',
  i8: 'int64',
  u1: 'uint8',
  u2: 'uint16',
  b1: 'bool',
};

export function parseNpy(bytes: Uint8Array): TensorParts {
  const { dtype, data, shape, fortranOrder } = parse(new Uint8Array(bytes).buffer);
  if (fortranOrder || !(dtype in TYPES)) throw new Error(`A fixture is in Fortran order, or of the type ${dtype}.`);
  const elements = dtype === 'b1' ? Uint8Array.from(data as unknown as boolean[], Number) : data;
  return { type: TYPES[dtype], data: elements as Tensor['data'], dims: shape };
}
