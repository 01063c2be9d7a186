// Small models whose answers are plain to see.
import { Tensor } from 'lanewise';

import { floats, graph, makeModel, node, port, scalar } from '../onnx/make-model.js';

/** y = x + [10, 20, 30], for any number of rows. */
export const addModel = makeModel({
  nodes: [node('Add', 'x, bias', 'y')],
  inputs: [port('x', 'float32', ['rows', 3])],
  outputs: [port('y', 'float32', ['rows', 3])],
  weights: { bias: floats(10, 20, 30) },
});

export const row = (...values: number[]): Tensor => new Tensor('float32', values, [1, values.length]);

/** total = sum + x: a running sum, where `total` is fed back as `sum`. */
export const sumModel = makeModel({
  nodes: [node('Add', 'sum, x', 'total'), node('Neg', 'total', 'y')],
  inputs: [port('x', 'float32', [1, 1]), port('sum', 'float32', [1, 1])],
  outputs: [port('y', 'float32', [1, 1]), port('total', 'float32', [1, 1])],
});

/** y = the number of iterations, which is `n`: in effect endless for a large one. */
export const loopModel = makeModel({
  nodes: [
    node('Loop', 'n,, zero', 'y', {
      body: {
        g: graph({
          inputs: [port('i', 'int64', []), port('go', 'bool', []), port('count', 'float32', [])],
          nodes: [node('Add', 'count, one', 'next'), node('Identity', 'go', 'stay')],
          outputs: [port('stay', 'bool', []), port('next', 'float32', [])],
        }),
      },
    }),
  ],
  inputs: [port('n', 'int64', [])],
  outputs: [port('y', 'float32', [])],
  weights: { zero: scalar('float32', 0), one: scalar('float32', 1) },
});

export const ENDLESS = { n: [2n ** 62n] };

/** y = x times x, for a square matrix: one operator that takes as long as is wanted. */
export const squareModel = makeModel({
  nodes: [node('MatMul', 'x, x', 'y')],
  inputs: [port('x', 'float32', ['n', 'n'])],
  outputs: [port('y', 'float32', ['n', 'n'])],
});

export const ones = (size: number): Tensor => new Tensor(new Float32Array(size * size).fill(1), [size, size]);

/** y = x + the first `length` floats of each file. */
export function externalModel(locations: readonly string[], length = 3): Uint8Array {
  const weights = locations.map((value, i) => [
    `w${i}`,
    { dataType: 1, dims: [length], dataLocation: 1, externalData: [{ key: 'location', value }] },
  ]);
  return makeModel({
    nodes: [node('Sum', ['x', ...weights.map(([name]) => name)].join(), 'y')],
    inputs: [port('x', 'float32', [1, length])],
    outputs: ['y'],
    weights: Object.fromEntries(weights),
  });
}

/** Matrix products that each average a row, so that ones stay ones: weights of any size that is wanted. */
export function layersModel(layers: number, width: number): Uint8Array {
  const matrix = new Tensor('float32', new Float32Array(width * width).fill(1 / width), [width, width]);
  const names = Array.from({ length: layers + 1 }, (_, i) => (i === 0 ? 'x' : i === layers ? 'y' : `h${i}`));
  return makeModel({
    nodes: names.slice(1).map((name, i) => node('MatMul', `${names[i]}, w${i}`, name)),
    inputs: [port('x', 'float32', [1, width])],
    outputs: ['y'],
    weights: Object.fromEntries(names.slice(1).map((_, i) => [`w${i}`, matrix])),
  });
}
