import { Tensor, type Port } from 'lanewise';

import { guessDims } from './sizes.js';

/** The same noise each time. Wide integers are all 1, which is a valid token, index or mask. */
export function randomInput(input: Port, dims: readonly number[] = guessDims(input)): Tensor {
  const { type } = input;
  const values = Array.from({ length: dims.reduce((product, size) => product * size, 1) }, (_, index) => {
    const bits = Math.imul(index + 1, 0x9e3779b1);
    if (type === 'uint8') return bits >>> 24;
    if (type === 'int8') return bits >> 24;
    return type.startsWith('float') ? bits / 2 ** 31 : 1;
  });
  // As float16 bits, the numbers from 0.5 to 1.
  if (type === 'float16')
    return new Tensor(
      type,
      Uint16Array.from(values, (value) => 0x3a00 + value * 0x200),
      dims,
    );
  return new Tensor(type, values, dims);
}
