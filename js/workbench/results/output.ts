import type { Port } from 'lanewise';

/** An output's elements, as the real numbers that they stand for. */
export interface Output {
  port: Port;
  dims: readonly number[];
  numbers: Float64Array;
  /** Whether they are floats, or quantized ones. */
  isReal: boolean;
}

/** Without the leading axes of size 1, but with at least `rank` axes. */
export function trimDims(dims: readonly number[], rank: number): readonly number[] {
  const first = dims.findIndex((size, axis) => size !== 1 || axis >= dims.length - rank);
  return dims.slice(Math.max(first, 0));
}

export const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

export const sumOf = (numbers: Float64Array): number => numbers.reduce((sum, value) => sum + value, 0);

/** The position of the largest. */
export const argMax = (numbers: Float64Array): number =>
  numbers.reduce((best, value, at) => (value > numbers[best] ? at : best), 0);
