import { describe, expect, test } from '@jest/globals';
import { dequantize, quantize, Tensor } from 'lanewise';

import { failure } from './failure.js';

describe('Tensor', () => {
  test('shares a typed array and converts plain elements', () => {
    const data = Float32Array.of(1, 2);
    expect(new Tensor('float32', data).data).toBe(data);
    expect(new Tensor(Int8Array.of(1, 2), [2, 1])).toEqual({ type: 'int8', data: Int8Array.of(1, 2), dims: [2, 1] });
    expect(new Tensor('int64', [1, 2n ** 62n]).data).toEqual(BigInt64Array.of(1n, 2n ** 62n));
    expect(new Tensor('int64', Int32Array.of(-1)).data).toEqual(BigInt64Array.of(-1n));
    expect(new Tensor('bool', [true, 0, 2]).data).toEqual(Uint8Array.of(1, 0, 1));
    expect(new Tensor('uint8', Uint8ClampedArray.of(7)).data).toEqual(Uint8Array.of(7));
    expect(new Tensor('float32', [3], []).size).toBe(1);
    expect(new Tensor('float32', [], [0, 5]).size).toBe(0);
  });

  test.each<[unknown[], string]>([
    [['float', [1]], 'Valid types: float32,'],
    [['float32', Int32Array.of(1)], 'must be Float32Array or a plain array, but got an Int32Array'],
    [['float32', [1, 2], [3]], 'dims [3] call for 3 elements, but the data have 2'],
    [['float32', [1], [-1, -1]], 'whole numbers'],
    [['float32', [1], ['batch']], '["batch"]'],
    [['float32', [[1], [2]]], 'element 0 is an Array'],
    [['int64', [1.5]], 'element 0 is 1.5'],
    [['int8', [0, 200]], 'element 1 is 200'],
    [['uint64', [-1]], 'element 0 is -1'],
    [['float16', Float32Array.of(1)], 'Float16Array'],
  ])('refuses %j', (args, message) => {
    expect(() => new (Tensor as any)(...args)).toThrow(failure('INVALID_ARGUMENT', message));
  });
});

// The expected values follow from ONNX's definitions of QuantizeLinear and DequantizeLinear.
describe('quantize and dequantize', () => {
  const perTensor = { type: 'int8', quantization: { scales: [0.5], zeroPoints: [-1], axis: 0 } } as const;

  test('ties go to even, and the ends saturate', () => {
    const reals = new Tensor('float32', [0.25, 0.75, -0.25, -0.75, 1e9, -Infinity, NaN]);
    expect([...quantize(reals, perTensor).data]).toEqual([-1, 1, -1, -3, 127, -128, -1]);
    expect([...dequantize(new Tensor('int8', [-128, -1, 127]), perTensor).data]).toEqual([-63.5, 0, 64]);
  });

  test.each([
    [0, [8, 8, 8, 8, 102, 102, 102, 102]],
    [1, [8, 8, 102, 102, 8, 8, 102, 102]],
    [-1, [8, 102, 8, 102, 8, 102, 8, 102]],
  ])('the channel along axis %i depends on the position', (axis, stored) => {
    const port = { type: 'uint8', quantization: { scales: [1, 4], zeroPoints: [0, 100], axis } } as const;
    const reals = new Tensor('float32', new Float32Array(8).fill(8), [2, 2, 2]);
    expect(quantize(reals, port)).toEqual(new Tensor('uint8', stored, [2, 2, 2]));
    expect(dequantize(quantize(reals, port), port)).toEqual(reals);
  });

  test('refuses what does not fit', () => {
    const reals = new Tensor('float32', [1, 2, 3]);
    const perAxis = { type: 'int8', quantization: { scales: [1, 1], zeroPoints: [0, 0], axis: 0 } } as const;
    expect(() => quantize(reals, perAxis)).toThrow(failure('INVALID_ARGUMENT', '2 scales along axis 0'));
    expect(() => quantize(reals, { type: 'int8' })).toThrow(failure('INVALID_ARGUMENT', 'quantized input'));
    expect(() => dequantize(reals, perTensor)).toThrow(failure('INVALID_ARGUMENT', '"float32"'));
  });
});
