import { expect, test } from '@jest/globals';
import { Session } from 'lanewise';

import { makeModel, node, port } from './make-model.js';
import { tensorOf } from './protos.js';

const ones = (dims: number[]) => {
  const count = dims.reduce((product, size) => product * size, 1);
  return tensorOf('float32', dims, new Array<number>(count).fill(1));
};

test('Einsum takes a chain of matrices from the side of its vector', async () => {
  const shapes = { a: [64, 64], b: [64, 64], v: [64] };
  const entries = Object.entries(shapes);
  using session = await Session.load(
    makeModel({
      nodes: [node('Einsum', 'a, b, v', 'y', { equation: 'ij,jk,k->i' })],
      inputs: entries.map(([name, dims]) => port(name, 'float32', dims)),
      outputs: [port('y', 'float32')],
    }),
  );
  const feeds = Object.fromEntries(entries.map(([name, dims]) => [name, ones(dims)]));
  expect(session.runSync(feeds).y.data).toEqual(new Float32Array(64).fill(64 * 64));
  const operations = (await session.profile(feeds)).reduce((sum, layer) => sum + layer.operations, 0);
  expect(operations).toBeLessThan(8 * 64 * 64);
});

test.each([
  ['Atan', 'x', 'elementwise_f32'],
  ['NonZero', 'x', 'non_zero'],
  ['CumSum', 'x, axis', 'running_sums'],
  ['Conv', 'x, w', 'conv_f32_computed_weights'],
])('a large %s gets its tuned kernel, though only the full module has it', async (operator, inputs, kernel) => {
  const feeds = { x: ones([1, 8, 32, 32]), w: ones([8, 8, 3, 3]) };
  using session = await Session.load(
    makeModel({
      nodes: [node(operator, inputs, 'y')],
      inputs: Object.entries(feeds).map(([name, { dims }]) => port(name, 'float32', [...dims])),
      weights: { axis: tensorOf('int64', [], [3]) },
      outputs: [port('y', operator === 'NonZero' ? 'int64' : 'float32')],
    }),
  );
  expect((await session.profile(feeds)).map((layer) => layer.kernel)).toContain(kernel);
});
