import type { ElementType } from 'lanewise';

export const QUEUE_NAME = 'lanewise';

/** A tensor as JSON holds it. A 64-bit integer is a number, or beyond 2^53 a string. */
export interface JsonTensor {
  type: ElementType;
  dims: readonly number[];
  data: (number | string)[];
}

/** One item's inputs, or its outputs. */
export type Tensors = Record<string, JsonTensor>;
