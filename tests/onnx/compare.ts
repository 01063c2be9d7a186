import { inspect } from 'node:util';

import type { Value } from 'lanewise';

import type { TensorParts } from '../support/npy.js';

function halfToNumber(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

function reals({ type, data }: TensorParts): number[] {
  if (type !== 'float16') return Array.from(data as ArrayLike<number>);
  return Array.from(new Uint16Array(data.buffer, data.byteOffset, data.length), halfToNumber);
}

/**
 * How `actual` differs, or undefined if it matches. Integers must be within `steps`. A float may be off by 1e-3 of itself plus
 * 1e-5 of the largest magnitude or of 1; a float16 by 5e-3 and 1e-3. `noise` adds to that.
 */
export function difference(actual: TensorParts, expected: TensorParts, steps = 0, noise = 0): string | undefined {
  const [got, wanted] = [actual, expected].map(({ type, dims }) => `${type}[${dims.join()}]`);
  if (got !== wanted) return `it is ${got}, not ${wanted}`;
  const describe = (index: number, values: ArrayLike<unknown>, goals: ArrayLike<unknown>): string | undefined =>
    index < 0 ? undefined : `element ${String(index)} is ${String(values[index])}, not ${String(goals[index])}`;

  if (!expected.type.startsWith('float')) {
    const isNear = (goal: unknown, value: unknown) =>
      goal === value || (steps > 0 && Math.abs(Number(goal) - Number(value)) <= steps);
    const index = expected.data.findIndex((goal, position) => !isNear(goal, actual.data[position]));
    return describe(index, actual.data, expected.data);
  }
  const [values, goals] = [reals(actual), reals(expected)];
  const [relative, ofLargest] = expected.type === 'float16' ? [5e-3, 1e-3] : [1e-3, 1e-5];
  const slack =
    noise + ofLargest * goals.filter(Number.isFinite).reduce((most, goal) => Math.max(most, Math.abs(goal)), 1);
  const matches = (value: number, goal: number): boolean =>
    Number.isFinite(goal) ? Math.abs(value - goal) <= relative * Math.abs(goal) + slack : Object.is(value, goal);
  const index = goals.findIndex((goal, position) => !matches(values[position], goal));
  return describe(index, values, goals);
}

/** The same for strings, sequences and empty optionals too. */
export function valueDifference(actual: Value, expected: Value): string | undefined {
  if (Array.isArray(actual) && Array.isArray(expected) && actual.length === expected.length) {
    return expected.map((item, i) => valueDifference(actual[i], item)).find(Boolean);
  }
  const isNumeric = (value: Value): boolean => ArrayBuffer.isView((value as TensorParts | null)?.data);
  if (isNumeric(actual) && isNumeric(expected)) return difference(actual as TensorParts, expected as TensorParts);
  const [got, wanted] = [actual, expected].map((value) => inspect(value, { maxArrayLength: null, depth: null }));
  return got === wanted ? undefined : `it is ${got}, not ${wanted}`;
}
