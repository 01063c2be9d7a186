// Valid graphs that a rewrite must not change, each the smallest of a kind that random graphs have shown.
import { expect, test } from '@jest/globals';
import { Tensor } from 'lanewise';

import { ints, makeModel, node, noise, port, scalar } from '../onnx/make-model.js';
import { BACKEND_ORDERS, expectAsOracle, runOnce } from '../onnx/oracle.js';

const GRID = { scale: scalar('float32', 0.25), zero: scalar('uint8', 100) };
const DEQUANTIZE = node('DequantizeLinear', 'x, scale, zero', 'real');

test.each(['edge', 'reflect', 'wrap'])('a Pad of dequantized bytes in %s mode may have a value', (mode) =>
  expectAsOracle(
    {
      nodes: [DEQUANTIZE, node('Pad', 'real, pads, value', 'y', { mode })],
      weights: { ...GRID, pads: ints(1, 2), value: scalar('float32', 0.5) },
      outputs: ['y'],
    },
    { x: noise([4], 'uint8', 0, 256) },
  ),
);

test.each([
  ['ReduceMax', -Infinity],
  ['ReduceMin', Infinity],
])('%s of no dequantized bytes is %d', async (operator, expected) => {
  const model = makeModel({
    inputs: [port('x', 'uint8', [2, 'length'])],
    nodes: [DEQUANTIZE, node(operator, 'real, axes', 'y')],
    weights: { ...GRID, axes: ints(-1) },
    outputs: ['y'],
  });
  for (const backends of BACKEND_ORDERS) {
    const { y } = await runOnce(model, { x: noise([2, 0], 'uint8') }, backends);
    expect([...y.data]).toEqual([expected, expected]);
  }
});

test.each([
  ['one query head', [2, 1, 7, 4], [2, 3, 4, 5], [2, 3, 5, 4], [7, 5]],
  ['one key head', [2, 3, 7, 4], [2, 1, 4, 5], [2, 3, 5, 4], [7, 5]],
  ['one value head', [2, 3, 1, 4], [2, 3, 4, 5], [2, 1, 5, 4], [1, 5]],
  ['a mask that adds heads', [2, 1, 7, 4], [2, 1, 4, 5], [2, 1, 5, 4], [3, 7, 5]],
  ['a mask that adds queries', [2, 3, 1, 4], [2, 3, 4, 5], [2, 3, 5, 4], [7, 5]],
  ['a mask that adds keys', [2, 3, 7, 4], [2, 3, 4, 1], [2, 3, 5, 4], [7, 5]],
  ['no heads', [2, 0, 7, 4], [2, 0, 4, 5], [2, 0, 5, 4], [7, 5]],
])('spelt-out attention broadcasts, when only the run shows %s', (_, q, k, v, mask) =>
  expectAsOracle(
    {
      nodes: [
        node('MatMul', 'q, k', 'scores'),
        node('Add', 'scores, mask', 'masked'),
        node('Softmax', 'masked', 'weights'),
        node('MatMul', 'weights, v', 'y'),
      ],
      outputs: ['y'],
    },
    { q: noise(q), k: noise(k), v: noise(v), mask: noise(mask) },
  ),
);

test('NaNs tie in TopK, whatever bits the kernels before it gave them', async () => {
  const bits = Uint32Array.of(0x7fc00000, 0x7f800000, 0xffffffff, 0x7fc00001);
  const model = makeModel({
    inputs: [port('x', 'float32', [4])],
    nodes: [node('TopK', 'x, k', 'values, y')],
    weights: { k: ints(4) },
    outputs: ['y'],
  });
  const { y } = await runOnce(model, { x: new Tensor('float32', new Float32Array(bits.buffer), [4]) });
  expect([...y.data]).toEqual([0n, 2n, 3n, 1n]);
});

test('a mean along axis -2 of a tensor of unknown rank is no layer normalisation', () =>
  expectAsOracle(
    {
      nodes: [
        node('Squeeze', 'given', 'x'),
        node('Mul', 'x, x', 'squares'),
        node('ReduceMean', 'squares, axes', 'mean'),
        node('Add', 'mean, epsilon', 'variance'),
        node('Sqrt', 'variance', 'deviation'),
        node('Div', 'x, deviation', 'y'),
      ],
      weights: { axes: ints(-2), epsilon: scalar('float32', 0.01) },
      outputs: ['y'],
    },
    { given: noise([1, 3, 5]) },
  ));
