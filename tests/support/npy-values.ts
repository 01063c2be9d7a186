// Inputs and outputs as .npy files hold them. Browsers use it too.
import { Tensor, type Value } from 'lanewise';
import { parse } from 'npyjs';

import { parseNpy } from './npy.js';

/** Unlike `parseNpy`, this also reads strings, though its type does not say so. */
export function tensorOfNpy(bytes: Uint8Array): Tensor {
  if (new TextDecoder().decode(bytes.subarray(0, 64)).includes("'<U")) {
    const { data, shape } = parse(new Uint8Array(bytes).buffer);
    return new Tensor('string', data as unknown as string[], shape) as never;
  }
  const { type, data, dims } = parseNpy(bytes);
  return new Tensor(type, data, dims);
}

/** A tensor as it is, and a ZipMap's maps as rows of their values. */
export function asStored(value: Value): Tensor {
  if (!Array.isArray(value)) return value as Tensor;
  const rows = (value as Map<unknown, number>[]).map((map) => [...map.values()]);
  return new Tensor('float32', Float32Array.from(rows.flat()), [rows.length, rows[0].length]);
}
