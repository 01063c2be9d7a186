// Ties, signs and the loose forms that exporters write, with seeded random attributes.
import { describe, expect, test } from '@jest/globals';

import { difference } from './compare.js';
import { graph, ints, makeModel, node, port, scalar } from './make-model.js';
import { BACKEND_ORDERS, expectAsOracle, loadOracle, runOnce } from './oracle.js';
import { tensorOf } from './protos.js';
import { keepRuntime, Maker, testRandomly, weight } from './random-nodes.js';

keepRuntime();

const seeds = (count: number): Maker[] => Array.from({ length: count }, (_, seed) => new Maker(seed));

testRandomly(
  'Shrink with any signs',
  (m) => ({ inputs: [m.reals([30], -2, 2)], attributes: { lambd: { f: m.real(-1, 1) }, bias: { f: m.real(-1, 1) } } }),
  2,
);

test.each(['round_prefer_floor', 'round_prefer_ceil'])('Resize breaks ties by %s', async (mode) => {
  const round = (x: number) => (mode.endsWith('ceil') ? Math.floor(x + 0.5) : Math.ceil(x - 0.5));
  for (const m of seeds(40)) {
    // With these sizes, at least every other pair of them has an output that lies midway between two inputs.
    const [from, to] = [4 * m.between(1, 4), 2 * m.between(1, 12)];
    const nodes = [node('Resize', 'x,,,size', 'y', { nearest_mode: mode })];
    const model = makeModel({ nodes, inputs: [port('x', 'float32')], outputs: ['y'], weights: { size: ints(to) } });
    const nearest = (i: number) => Math.min(Math.max(round(((2 * i + 1) * from - to) / (2 * to)), 0), from - 1);
    for (const backends of BACKEND_ORDERS) {
      const { y } = await runOnce(model, { x: m.filled('float32', [from], (i) => i) }, backends);
      expect([from, to, difference(y, m.filled('float32', [to], nearest))]).toEqual([from, to, undefined]);
    }
  }
});

test.each(['STFT', 'DFT'])("a negative real bin of %s has the angle +pi by PyTorch's formula", async (operator) => {
  for (const m of seeds(12)) {
    const length = 2 * m.between(2, 20);
    const transform =
      operator === 'STFT' ? node(operator, 'x, step, , length', 'y') : node(operator, 'x', 'y', { onesided: 1 });
    const weights = { step: scalar('int64', length), length: scalar('int64', length) };
    const model = makeModel({ nodes: [transform], inputs: [port('x', 'float32')], outputs: ['y'], weights });
    for (const backends of BACKEND_ORDERS) {
      const { data } = (await runOnce(model, { x: m.reals([8, length, 1]) }, backends)).y;
      for (let frame = 0; frame < 8; frame++) {
        for (const bin of [0, length / 2]) {
          const [re, im] = [0, 1].map((part) => Number(data[frame * (length + 2) + 2 * bin + part]));
          const angle = Math.atan(im / re) + (re >= 0 ? 0 : im > 0 ? Math.PI : -Math.PI);
          const isDwarfed = Number(data[frame * (length + 2)]) < 64 * re;
          expect(angle).toBeCloseTo(re >= 0 ? 0 : isDwarfed ? -Math.PI : Math.PI, 9);
        }
      }
    }
  }
});

test('a faint middle bin beside a negative first one has the sign that it has in ONNX Runtime', async () => {
  const weights = { step: scalar('int64', 20), length: scalar('int64', 20) };
  const nodes = [node('STFT', 'x, step, , length', 'y')];
  const model = makeModel({ nodes, inputs: [port('x', 'float32', [1, 20, 1])], outputs: ['y'], weights });
  const oracle = await loadOracle(model);
  const isAboveZero = ({ y }: Record<string, { data: ArrayLike<unknown> }>) => Number(y.data[21]) > 0;
  for (const [mean, swing] of [
    [-0.3, 1e-4],
    [0, 0.3],
  ]) {
    const x = new Maker(0).filled('float32', [1, 20, 1], (i) => mean + (i % 2 === 0 ? -swing : swing));
    const expected = isAboveZero(await oracle.run({ x }));
    for (const backends of BACKEND_ORDERS)
      expect([mean, isAboveZero(await runOnce(model, { x }, backends))]).toEqual([mean, expected]);
  }
  await oracle.release();
});

test.each(BACKEND_ORDERS.map((order) => [order]))(
  "every bin of a steady signal's STFT has an angle on %s",
  async (backends) => {
    const weights = { step: scalar('int64', 5), length: scalar('int64', 20) };
    const nodes = [node('STFT', 'x, step, , length', 'y')];
    const model = makeModel({ nodes, inputs: [port('x', 'float32')], outputs: ['y'], weights });
    const x = tensorOf('float32', [1, 60, 1], new Float32Array(60).fill(0.03));
    const data = (await runOnce(model, { x }, backends)).y.data as Float32Array;
    for (let i = 0; i < data.length; i += 2) {
      expect(Math.atan(data[i + 1] / data[i])).not.toBeNaN();
      expect(Math.hypot(data[i], data[i + 1])).toBeCloseTo(i % 22 === 0 ? 0.6 : 0, 6);
    }
  },
);

describe('a window that overhangs a short input', () => {
  for (const name of ['AveragePool', 'MaxPool', 'LpPool']) {
    testRandomly(name, (m) => {
      const [rows, stride] = [m.between(1, 3), m.between(2, 4)];
      return {
        inputs: [m.reals([2, 5, rows, 9])],
        attributes: {
          kernel_shape: [rows + m.between(1, stride - 1), 2],
          strides: [stride, 2],
          count_include_pad: name === 'AveragePool' ? m.flag() : undefined,
        },
      };
    });
  }
});

testRandomly(
  'Einsum whose summed labels have the size 1 in one operand',
  (m) => {
    const equation = m.pick(['mk,kn->mn', 'bmk,bnk->bmn', 'mjk,kjn->nm', 'jk,jk->']);
    const sizes = Object.fromEntries(Array.from('bmnjk', (label) => [label, m.between(2, 4)]));
    const narrow: Record<string, number> = { j: m.flag(), k: m.flag() };
    const [a, b] = equation
      .split(/,|->/, 2)
      .map((labels, index) => m.reals(Array.from(labels, (label) => (narrow[label] === index ? 1 : sizes[label]))));
    return { inputs: [a, weight(b)], attributes: { equation } };
  },
  2,
);

test("ConvTranspose adds the outputs of tf2onnx's negative pads at the end, as TensorFlow does", async () => {
  for (const m of seeds(8)) {
    const [kernel, stride] = [m.between(1, 2), m.between(3, 6)];
    const start = Math.trunc((kernel - stride) / 2);
    const weights = { w: m.reals([1, 1, kernel]), b: m.reals([1]) };
    const nodes = [
      node('ConvTranspose', 'x, w, b', 'y', { strides: [stride], pads: [start, kernel - stride - start] }),
    ];
    const model = makeModel({ nodes, weights, inputs: [port('x', 'float32', [1, 1, 'n'])], outputs: ['y'] });
    const x = m.reals([1, 1, 4]);
    const expected = m.filled('float32', [1, 1, 4 * stride], (i) => {
      const product = Number(x.data[Math.floor(i / stride)]) * Number(weights.w.data.at(i % stride) ?? 0);
      return product + Number(weights.b.data[0]);
    });
    for (const backends of BACKEND_ORDERS) {
      expect(difference((await runOnce(model, { x }, backends)).y, expected)).toBeUndefined();
    }
  }
});

describe('Loop', () => {
  const doubling = (counterDims: number[]) =>
    graph({
      inputs: [port('i', 'int64', counterDims), port('more', 'bool', counterDims), port('before', 'float32', [])],
      nodes: [node('Add', 'before, before', 'after'), node('Less', 'after, limit', 'again'), node('Neg', 'i', 'seen')],
      outputs: [port('again', 'bool'), port('after', 'float32'), port('seen', 'int64')],
    });
  const weights = { limit: scalar('float32', 100), yes: tensorOf('bool', [1], [1]), endless: scalar('int64', 2 ** 62) };

  test.each([
    ['declares its counter as a vector', ', yes', [1]],
    ['alone ends it', ', ', []],
    ['ends it before a count that means no limit', 'endless, ', []],
  ])('whose body %s', (_, controls, counterDims) => {
    const nodes = [node('Loop', `${controls}, x`, 'y, counts', { body: { g: doubling(counterDims) } })];
    return expectAsOracle({ nodes, weights, outputs: ['y', 'counts'] }, { x: tensorOf('float32', [], [3]) });
  });
});

describe('an error gives dims in the layout of the model', () => {
  const m = new Maker(0);
  const pool = (name: string) => node('MaxPool', name, `${name}2`, { kernel_shape: [2, 2] });
  const inputs = ['a', 'b'].map((name) => port(name, 'float32', [1, 8, `${name}Rows`, `${name}Columns`]));
  test.each([
    ['a pool', node('AveragePool', 'a2', 'y', { kernel_shape: [9, 1] }), /spatial sizes are \[4, 6\]/],
    ['a sum', node('Add', 'a2, b2', 'y'), /\[1, 8, 4, 6\] and \[1, 8, 3, 6\]/],
    ['a join', node('Concat', 'a2, b2', 'y', { axis: 1 }), /\[1, 8, 4, 6\] and \[1, 8, 3, 6\] .* along axis 1/],
  ])('for %s', async (_, last, message) => {
    const model = makeModel({ nodes: [pool('a'), pool('b'), last, pool('y')], inputs, outputs: ['y2'] });
    for (const backends of BACKEND_ORDERS) {
      await expect(runOnce(model, { a: m.reals([1, 8, 5, 7]), b: m.reals([1, 8, 4, 7]) }, backends)).rejects.toThrow(
        message,
      );
    }
  });
});

test.each([
  ['Conv', [1, 2, 3], 0],
  ['ConvTranspose', [2, 1, 3], 2],
])('%s keeps the precision of float64', async (operator, dims, pad) => {
  // The second differences of 1e12 + i^2 are 2, and those of a constant 0.
  const x = tensorOf(
    'float64',
    [1, 2, 6],
    [0, 1, 4, 9, 16, 25, 7, 7, 7, 7, 7, 7].map((value) => 1e12 + value),
  );
  const weights = { w: tensorOf('float64', dims, [1, -2, 1, 1, -2, 1]), b: tensorOf('float64', [1], [0.25]) };
  const nodes = [node(operator, 'x, w, b', 'y', { pads: [pad, pad] })];
  const model = makeModel({ nodes, inputs: [port('x', 'float64', [1, 2, 'n'])], outputs: ['y'], weights });
  for (const backends of BACKEND_ORDERS) {
    expect((await runOnce(model, { x }, backends)).y).toEqual(tensorOf('float64', [1, 1, 4], Array(4).fill(2.25)));
  }
});
