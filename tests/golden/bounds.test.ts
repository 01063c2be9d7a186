import { expect, test } from '@jest/globals';

import type { TensorParts } from '../support/npy.js';
import { deviations, exceeded, type Mode } from './bounds.js';
import type { GoldenModel } from './manifest.js';

const floats = (...values: number[]): TensorParts => ({ type: 'float32', data: Float32Array.from(values), dims: [2] });
const bytes = (...values: number[]): TensorParts => ({ type: 'uint8', data: Uint8Array.from(values), dims: [2] });

function matches(precision: string, mode: Mode, actual: TensorParts, expected: TensorParts): boolean {
  const model = {
    format: 'tflite',
    precision,
    reference_kernels: true,
    ops: [],
    outputs: [{ name: 'y', dtype: expected.type }],
  };
  return exceeded(deviations(model as unknown as GoldenModel, mode, [actual], [expected])).length === 0;
}

test('a float output may be off by a thousandth of its largest value, and is never NaN', () => {
  expect(matches('float32', 'simd', floats(100, 0.09), floats(100, 0))).toBe(true);
  expect(matches('float32', 'simd', floats(100, 0.11), floats(100, 0))).toBe(false);
  expect(matches('float32', 'simd', floats(NaN, 0), floats(100, 0))).toBe(false);
});

test('an integer output is exact, unless rounding is left to the SIMD backend', () => {
  expect(matches('int8', 'simd', bytes(9, 2), bytes(9, 0))).toBe(true);
  expect(matches('int8', 'simd', bytes(9, 3), bytes(9, 0))).toBe(false);
  expect(matches('int8', 'exact', bytes(9, 1), bytes(9, 0))).toBe(false);
  expect(matches('int8', 'reference', bytes(9, 1), bytes(9, 0))).toBe(false);
});

test('types and dims must be equal', () => {
  expect(matches('int8', 'simd', floats(9, 0), bytes(9, 0))).toBe(false);
  expect(matches('int8', 'simd', { ...bytes(9, 0), dims: [1, 2] }, bytes(9, 0))).toBe(false);
});
