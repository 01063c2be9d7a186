// Versions and forms that the standard suite leaves out, against ONNX Runtime.
import { describe, expect, test } from '@jest/globals';

import { difference } from './compare.js';
import { floats, ints, makeModel, node, noise, port, scalar, type AttributeValue } from './make-model.js';
import { expectAsOracle, runOnce, type Feeds } from './oracle.js';
import { tensorOf } from './protos.js';

type Case = [
  operator: string,
  opset: number,
  attributes: Record<string, AttributeValue>,
  feeds: Feeds,
  weights?: Feeds,
  outputs?: string[],
];

/** The node's inputs are the feeds and then the weights. */
function check(...[operator, opset, attributes, feeds, weights = {}, outputs = ['y']]: Case): Promise<void> {
  const nodes = [node(operator, Object.keys({ ...feeds, ...weights }).join(), outputs.join(), attributes)];
  return expectAsOracle({ opset, nodes, weights, outputs }, feeds);
}

function checkAll(cases: Case[]): void {
  for (const entry of cases) test(`${entry[0]}-${String(entry[1])} ${JSON.stringify(entry[2])}`, () => check(...entry));
}

const x = noise([2, 4, 5, 6]);
const positive = (...dims: number[]) => noise(dims, 'float32', 0.5, 2);

test('Softsign', () => check('Softsign', 22, {}, { x }));

describe('older opsets', () => {
  checkAll([
    ['Softmax', 11, {}, { x }],
    ['LogSoftmax', 11, { axis: -2 }, { x }],
    ['Hardmax', 11, { axis: 2 }, { x }],
    ['Clip', 7, { min: { f: -0.25 } }, { x }],
    ['Pad', 7, { pads: [0, 0, 1, 2, 0, 1, -1, 0], value: { f: 3 } }, { x }],
    ['Slice', 9, { starts: [1, -3], ends: [100, -1], axes: [1, 3] }, { x }],
    ['Split', 11, { split: [1, 3], axis: 1 }, { x }, {}, ['a', 'b']],
    ['Unsqueeze', 11, { axes: [-1, 0] }, { x }],
    ['TopK', 9, { k: 2, axis: 2 }, { x }, {}, ['values', 'indices']],
    ['ReduceL2', 11, { axes: [1, -1], keepdims: 0 }, { x }],
    ['Upsample', 7, { scales: { floats: [1, 1, 2, 1.5] }, mode: 'linear' }, { x }],
    ['Upsample', 9, { mode: 'nearest' }, { x }, { scales: floats(1, 1, 2.5, 3) }],
    ['Resize', 10, { mode: 'linear' }, { x }, { scales: floats(1, 1, 0.6, 2) }],
    ['Resize', 10, { mode: 'nearest' }, { x }, { scales: floats(1, 1, 0.6, 1.7) }],
    ['Resize', 11, { mode: 'linear' }, { x }, { roi: floats(), scales: floats(), sizes: ints(2, 4, 7, 3) }],
    ['GridSample', 16, { mode: 'bicubic' }, { x, grid: noise([2, 3, 3, 2]) }],
    ['RoiAlign', 10, { output_height: 2 }, { x, boxes: tensorOf('float32', [1, 4], [0.5, 1, 4, 3]), batches: ints(1) }],
    ['DFT', 17, { onesided: 1 }, { signal: noise([2, 12, 3, 1]) }],
    ['GroupNormalization', 21, { num_groups: 2 }, { x }, { scale: noise([4]), bias: noise([4]) }],
    [
      'BatchNormalization',
      7,
      { spatial: 0 },
      { x: noise([2, 3, 4]) },
      { a: noise([3, 4]), b: noise([3, 4]), c: noise([3, 4]), d: positive(3, 4) },
    ],
  ]);
});

describe('windows', () => {
  checkAll([
    [
      'ConvTranspose',
      11,
      { group: 2, strides: [2, 3], pads: [1, 0, 0, 1] },
      { x },
      { w: noise([4, 3, 3, 2]), b: noise([6]) },
    ],
    ['ConvTranspose', 11, { auto_pad: 'SAME_LOWER', strides: [2, 2] }, { x, w: noise([4, 2, 3, 3]) }],
    ['Conv', 11, { auto_pad: 'VALID', dilations: [2], group: 2 }, { x: noise([2, 4, 9]), w: noise([6, 2, 3]) }],
    ['Conv', 11, { auto_pad: 'SAME_LOWER' }, { x: noise([1, 2, 4, 5, 3]) }, { w: noise([3, 2, 2, 3, 2]) }],
    ['MaxPool', 12, { kernel_shape: [2, 3], strides: [2, 1] }, { x }, {}, ['y', 'indices']],
    ['MaxPool', 12, { kernel_shape: [2, 2], storage_order: 1 }, { x }, {}, ['y', 'indices']],
    [
      'MaxRoiPool',
      1,
      { pooled_shape: [2, 3] },
      { x, boxes: tensorOf('float32', [2, 5], [1, 0, 1, 5, 4, 0, 2, 0, 3, 2]) },
    ],
    ['GlobalLpPool', 2, { p: 3 }, { x }],
    ['LRN', 13, { size: 3, alpha: { f: 0.5 } }, { x }],
  ]);
});

describe('Einsum', () => {
  test.each<[string, ...number[][]]>([
    ['bhqd,bhkd->bhqk', [2, 3, 4, 5], [2, 3, 6, 5]],
    ['abc,cde->abde', [2, 3, 4], [4, 2, 3]],
    ['bmchw,bnmc->bmhwn', [1, 2, 3, 4, 2], [1, 5, 2, 3]],
    ['i,j', [3], [4]],
    ['ba', [3, 4]],
    ['...ij,...jk', [2, 1, 3, 4], [1, 5, 4, 2]],
    ['i...j->j...', [2, 3, 4]],
    ['ij,jk,kl->li', [2, 3], [3, 4], [4, 5]],
    ['ij,kl,jk,l->i', [2, 3], [4, 5], [3, 4], [5]],
    ['iji,jk->ik', [3, 2, 3], [2, 4]],
    ['ij,ij->', [2, 3], [2, 3]],
    ['ij,kl->il', [2, 3], [4, 5]],
  ])('%s', (equation, ...shapes) =>
    check(
      'Einsum',
      12,
      { equation },
      Object.fromEntries(shapes.map((dims, index) => [`x${String(index)}`, noise(dims)])),
    ),
  );
});

describe('recurrent layers', () => {
  const steps = { x: noise([4, 2, 3]) };
  const weights = (directions: number, gates: number): Feeds => ({
    w: noise([directions, gates * 5, 3]),
    r: noise([directions, gates * 5, 5]),
    b: noise([directions, gates * 10]),
    lengths: tensorOf('int32', [2], [4, 2]),
    h: noise([directions, 2, 5]),
  });
  const functions = {
    activations: ['HardSigmoid', 'Softsign', 'LeakyRelu'],
    activation_alpha: { floats: [0.3, 0.1] },
    activation_beta: { floats: [0.4] },
  };
  checkAll([
    ['LSTM', 14, { hidden_size: 5, direction: 'bidirectional' }, steps, weights(2, 4), ['y', 'hidden', 'cell']],
    ['LSTM', 14, { hidden_size: 5, ...functions }, steps, weights(1, 4), ['y', 'hidden']],
    [
      'GRU',
      14,
      { hidden_size: 5, direction: 'reverse', linear_before_reset: 1 },
      steps,
      weights(1, 3),
      ['y', 'hidden'],
    ],
    ['RNN', 14, { hidden_size: 5, activations: ['Relu'], clip: { f: 0.8 } }, steps, weights(1, 1)],
  ]);
});

describe('other forms', () => {
  checkAll([
    ['Gemm', 13, { transB: 1, beta: { f: 0.5 } }, { a: noise([3, 4]) }, { b: noise([5, 4]), c: noise([1, 5]) }],
    ['Gemm', 13, { transA: 1 }, { a: noise([4, 3]) }, { b: noise([4, 3]), c: noise([3, 1]) }],
    ['Clip', 13, {}, { x: noise([9], 'int64', -9, 9) }, { min: scalar('int64', -2), max: scalar('int64', 3) }],
    ['ReduceL2', 18, {}, { x: noise([3, 4], 'int32', -9, 9) }, { axes: ints(1) }],
    ['ReduceLogSumExp', 18, { keepdims: 0 }, { x: noise([3, 4], 'float32', 100, 120) }, { axes: ints(0) }],
    ['ReverseSequence', 10, { batch_axis: 0, time_axis: 1 }, { x, lengths: ints(3, 1) }],
    ['DepthToSpace', 13, { blocksize: 2, mode: 'CRD' }, { x }],
    ['SpaceToDepth', 13, { blocksize: 3 }, { x: noise([2, 2, 3, 6]) }],
    ['Celu', 12, { alpha: { f: 0.5 } }, { x }],
    ['InstanceNormalization', 6, {}, { x: noise([2, 3, 7]) }, { scale: noise([3]), bias: noise([3]) }],
  ]);
});

describe('the newest operators follow their formulas', () => {
  const values = [-0.9, -1e-9, 0, 1e-9, 0.4, 3];
  const sigmoid = (value: number): number => 1 / (1 + Math.exp(-value));

  test.each<[string, string, (value: number) => number]>([
    ['Expm1', 'x', Math.expm1],
    ['Log1p', 'x', Math.log1p],
    ['SwiGLU', 'x, x', (value) => value * sigmoid(value) * value],
  ])('%s', async (operator, operands, formula) => {
    const model = makeModel({
      opset: 29,
      nodes: [node(operator, operands, 'y')],
      inputs: [port('x', 'float32')],
      outputs: ['y'],
    });
    const { y } = await runOnce(model, { x: floats(...values) });
    const ratios = values.map((value, index) =>
      value === 0 ? 1 + Number(y.data[index]) : Number(y.data[index]) / formula(value),
    );
    expect(difference(floats(...ratios), floats(...values.map(() => 1)))).toBeUndefined();
  });

  test.each<[string, Record<string, AttributeValue>, Feeds, Feeds[string]]>([
    [
      'LogCumSumExp',
      { axis: -1 },
      { x: tensorOf('float32', [2, 3], [-Infinity, 0, 0, -900, 9, 9]) },
      tensorOf('float32', [2, 3], [-Infinity, 0, Math.LN2, -900, 9, 9 + Math.LN2]),
    ],
    ['GeGLU', {}, { a: floats(1, -1), b: floats(2, 3) }, floats(2 * 0.841345, 3 * -0.158655)],
    [
      'GroupedMatMul',
      {},
      {
        x: tensorOf('float32', [1, 2], [1, 2]),
        w: tensorOf('float32', [2, 2, 1], [3, 4, 5, 6]),
        groups: tensorOf('int64', [1, 2], [1, 0]),
        bias: tensorOf('float32', [2, 1], [100, 200]),
      },
      tensorOf('float32', [1, 2, 1], [217, 111]),
    ],
    [
      'Attention',
      { left_window_size: 1, right_window_size: 0 },
      {
        q: tensorOf('float32', [1, 1, 3, 1], [0, 0, 0]),
        k: noise([1, 1, 3, 1]),
        v: tensorOf('float32', [1, 1, 3, 1], [2, 4, 8]),
      },
      tensorOf('float32', [1, 1, 3, 1], [2, 3, 6]),
    ],
  ])('%s', async (operator, attributes, feeds, expected) => {
    const inputs = Object.entries(feeds).map(([name, { type, dims }]) => port(name, type, dims));
    const nodes = [node(operator, Object.keys(feeds).join(), 'y', attributes)];
    const { y } = await runOnce(makeModel({ opset: 29, nodes, inputs, outputs: ['y'] }), feeds);
    expect(difference(y, expected)).toBeUndefined();
  });
});

describe('random operators', () => {
  const COUNT = 20_000;
  const mean = (values: ArrayLike<number | bigint>): number =>
    Array.from(values, Number).reduce((a, b) => a + b) / values.length;
  const draw = async (operator: string, attributes: Record<string, AttributeValue>, input: Feeds[string]) => {
    const nodes = [node(operator, 'x', 'y', { seed: { f: 7 }, ...attributes })];
    return (await runOnce(makeModel({ nodes, inputs: [port('x', 'float32')], outputs: ['y'] }), { x: input })).y.data;
  };

  test('have the mean that they are asked for', async () => {
    const chances = noise([COUNT], 'float32', 0.3, 0.3);
    expect(mean(await draw('Bernoulli', {}, chances))).toBeCloseTo(0.3, 1);
    expect(mean(await draw('RandomNormalLike', { mean: { f: 5 } }, chances))).toBeCloseTo(5, 1);
    expect(mean(await draw('RandomUniformLike', { low: { f: 2 }, high: { f: 4 } }, chances))).toBeCloseTo(3, 1);
    const logits = tensorOf('float32', [1, 3], [0.1, 0.2, 0.7].map(Math.log));
    expect(mean(await draw('Multinomial', { sample_size: COUNT }, logits))).toBeCloseTo(1.6, 1);
  });
});
