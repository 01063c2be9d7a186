// Corners of the ONNX specification that its suite leaves out. Expected values are worked out from its text, or come
// from ONNX Runtime where that follows the text.
import { describe, expect, test } from '@jest/globals';
import type { Tensor } from 'lanewise';
import type { onnx } from 'onnx-proto';

import { difference } from '../onnx/compare.js';
import {
  floats,
  graph,
  ints,
  makeModel,
  node,
  noise,
  opsets,
  port,
  scalar,
  type AttributeValue,
  type ModelSpec,
} from '../onnx/make-model.js';
import { BACKEND_ORDERS, expectAsOracle, loadOracle, runOnce, type Feeds } from '../onnx/oracle.js';
import { tensorOf } from '../onnx/protos.js';

interface Call {
  operator: string;
  opset?: number;
  attributes?: Record<string, AttributeValue>;
  feeds: Feeds;
  weights?: Feeds;
  hidesShapes?: boolean;
}

function specOf({ operator, opset, attributes, feeds, weights = {}, hidesShapes }: Call): ModelSpec {
  const inputs = Object.entries(feeds).map(([name, { type, dims }]) =>
    port(name, type, hidesShapes ? undefined : dims),
  );
  const nodes = [node(operator, Object.keys({ ...feeds, ...weights }).join(), 'y', attributes)];
  return { opset, nodes, inputs, weights, outputs: ['y'] };
}

async function expectResult(call: Call, expected: Parameters<typeof difference>[1]): Promise<void> {
  for (const backends of BACKEND_ORDERS) {
    const { y } = await runOnce(makeModel(specOf(call)), call.feeds, backends);
    expect(difference(y, expected)).toBeUndefined();
  }
}

/** One channel of one signal. */
const signal = (...values: number[]): Tensor => tensorOf('float32', [1, 1, values.length], values);

describe('a bound that Clip leaves out is the largest finite number', () => {
  const LARGEST = (2 - 2 ** -23) * 2 ** 127;
  const x = floats(-Infinity, 2, Infinity, NaN);

  test.each<[string, Omit<Call, 'operator'>, Tensor]>([
    ['as an attribute', { opset: 6, attributes: { min: { f: 0 } }, feeds: { x } }, floats(0, 2, LARGEST, NaN)],
    ['beside a constant', { feeds: { x }, weights: { min: scalar('float32', 3) } }, floats(3, 3, LARGEST, NaN)],
    ['beside an input', { feeds: { x, min: scalar('float32', 3) } }, floats(3, 3, LARGEST, NaN)],
    ['of float64', { feeds: { x: scalar('float64', -Infinity) } }, scalar('float64', -Number.MAX_VALUE)],
    ['of float16', { feeds: { x: scalar('float16', 0x7c00) } }, scalar('float16', 0x7bff)],
  ])('%s', (_, call, expected) => expectResult({ operator: 'Clip', ...call }, expected));
});

describe('a window that is smaller than its stride', () => {
  test.each<[string, number, number[]]>([
    ['SAME_UPPER', 2, [13, 10, 16, 10]],
    ['SAME_UPPER', 3, [10, 13, 10, 10, 16, 10]],
    ['SAME_LOWER', 3, [10, 13, 10, 10, 16, 10]],
    ['SAME_UPPER', 4, [10, 13, 10, 10, 10, 16, 10, 10]],
  ])('gives ConvTranspose with %s and the stride %i a negative padding at both ends', (padding, stride, expected) =>
    expectResult(
      {
        operator: 'ConvTranspose',
        attributes: { auto_pad: padding, strides: [stride] },
        feeds: { x: signal(1, 2) },
        weights: { w: signal(3), b: floats(10) },
      },
      signal(...expected),
    ),
  );

  test('gives a pool no padding', () => {
    const attributes = { auto_pad: 'SAME_UPPER', kernel_shape: [1], strides: [4] };
    return expectResult(
      { operator: 'AveragePool', attributes, feeds: { x: signal(1, 2, 3, 4, 5, 6, 7) } },
      signal(1, 5),
    );
  });
});

describe('shapes that only the run shows give the same answer', () => {
  const bytes = (dims: number[], ...values: number[]): Tensor => tensorOf('uint8', dims, values);
  const square = tensorOf('float32', [1, 2, 2], [-1, -1, -1, -1]);

  test.each<[Call, Tensor]>([
    [
      {
        operator: 'ConvTranspose',
        attributes: { auto_pad: 'SAME_UPPER', strides: [3] },
        feeds: { x: signal(1, 2), w: signal(3) },
      },
      signal(0, 3, 0, 0, 6, 0),
    ],
    [
      {
        operator: 'ConvTranspose',
        attributes: { auto_pad: 'SAME_UPPER', strides: [3] },
        feeds: { x: signal(1, 2), w: signal(3, 4, 5) },
      },
      signal(3, 4, 5, 6, 8, 10),
    ],
    [{ operator: 'Conv', attributes: { pads: [1, 0] }, feeds: { x: signal(1, 2), w: signal(3, 4) } }, signal(4, 11)],
    [
      { operator: 'PRelu', opset: 6, feeds: { x: square }, weights: { slope: floats(2, 3) } },
      tensorOf('float32', [1, 2, 2], [-2, -2, -3, -3]),
    ],
    [
      {
        operator: 'GroupNormalization',
        opset: 18,
        attributes: { num_groups: 2, epsilon: { f: 0 } },
        feeds: { x: tensorOf('float32', [1, 4, 1], [1, 3, 9, 5]), scale: floats(2, 3), bias: floats(10, 20) },
      },
      tensorOf('float32', [1, 4, 1], [8, 12, 23, 17]),
    ],
    [
      {
        operator: 'MatMulInteger',
        feeds: { a: bytes([2, 2], 5, 6, 7, 8), b: bytes([2, 2], 1, 0, 0, 1), rows: bytes([2], 1, 4) },
      },
      tensorOf('int32', [2, 2], [4, 5, 3, 4]),
    ],
    [
      {
        operator: 'ConvInteger',
        attributes: { strides: [1] },
        feeds: {
          x: bytes([1, 2, 1], 1, 10),
          w: bytes([2, 2, 1], 5, 6, 7, 8),
          zero: bytes([], 0),
          channels: bytes([2], 1, 4),
        },
      },
      tensorOf('int32', [1, 2, 1], [54, 43]),
    ],
  ])('in $operator', async (call, expected) => {
    await expectResult(call, expected);
    await expectResult({ ...call, hidesShapes: true }, expected);
  });
});

describe('Resize samples an axis that keeps its size', () => {
  test('within a region', () =>
    expectResult(
      {
        operator: 'Resize',
        attributes: { mode: 'linear', coordinate_transformation_mode: 'tf_crop_and_resize', axes: [2] },
        feeds: { x: signal(0, 4, 8) },
        weights: { roi: floats(0.25, 0.75), scales: floats(), sizes: ints(3) },
      },
      signal(2, 4, 6),
    ));

  test('at a scale that rounds to that size', () =>
    expectResult(
      {
        operator: 'Resize',
        attributes: { mode: 'linear', coordinate_transformation_mode: 'asymmetric', axes: [2] },
        feeds: { x: signal(0, 5, 10) },
        weights: { roi: floats(), scales: floats(1.25) },
      },
      signal(0, 4, 8),
    ));
});

describe('an operator follows its definition', () => {
  test.each([
    [9, [0, 0, 0, 1]],
    [11, [0, 1, 0, 1]],
  ])('OneHot-%i with a negative index', (opset, expected) =>
    expectResult(
      { operator: 'OneHot', opset, feeds: { x: ints(-1, 1) }, weights: { depth: ints(2), values: floats(0, 1) } },
      tensorOf('float32', [2, 2], expected),
    ),
  );

  test('Range counts float32 elements in float64', () => {
    const [start, limit, delta] = [0, 0.3, 0.1].map((value) => scalar('float32', value));
    const feeds = { start, limit, delta };
    return expectAsOracle(specOf({ operator: 'Range', feeds }), feeds);
  });

  test('Gemm scales integers by fractions', () => {
    const one = (value: number): Tensor => tensorOf('int32', [1, 1], [value]);
    const attributes = { alpha: { f: 0.5 }, beta: { f: 1.5 } };
    return expectResult({ operator: 'Gemm', attributes, feeds: { a: one(3), b: one(7), c: one(1) } }, one(12));
  });

  test('MaxPool gives the lowest integer where it sees only padding', () => {
    const attributes = { kernel_shape: [2], dilations: [3], pads: [1, 1] };
    const call = { operator: 'MaxPool', attributes, feeds: { x: tensorOf('int8', [1, 1, 2], [1, 2]) } };
    return expectAsOracle(specOf(call), call.feeds);
  });
});

describe('an empty batch passes through', () => {
  const x = noise([0, 4, 2, 3]);

  test.each<[Call, number[]]>([
    [{ operator: 'Reshape', feeds: { x }, weights: { shape: ints(0, -1) } }, [0, 24]],
    [{ operator: 'LRN', attributes: { size: 3 }, feeds: { x } }, [0, 4, 2, 3]],
    [
      {
        operator: 'GroupNormalization',
        attributes: { num_groups: 2 },
        feeds: { x },
        weights: { scale: noise([4]), bias: noise([4]) },
      },
      [0, 4, 2, 3],
    ],
  ])('case %#', (call, dims) => expectResult(call, noise(dims)));
});

describe('float64 gives what float32 does', () => {
  const x = noise([1, 2, 4, 4]);
  const widened = (tensors: Feeds = {}): Feeds =>
    Object.fromEntries(
      Object.entries(tensors).map(([name, tensor]) => [
        name,
        tensor.type === 'float32' ? tensorOf('float64', tensor.dims, tensor.data) : tensor,
      ]),
    );

  test.each<Call>([
    { operator: 'Conv', feeds: { x }, weights: { w: noise([3, 2, 2, 2]), b: noise([3]) } },
    { operator: 'ConvTranspose', feeds: { x, w: noise([2, 3, 2, 2]) } },
    { operator: 'GridSample', feeds: { x, grid: noise([1, 2, 3, 2]) } },
    { operator: 'RoiAlign', feeds: { x, boxes: tensorOf('float32', [1, 4], [0.5, 1, 3, 3]), batches: ints(0) } },
  ])('in $operator', async (call) => {
    const oracle = await loadOracle(makeModel(specOf(call)));
    const { y } = await oracle.run(call.feeds).finally(() => oracle.release());
    const wide = { ...call, feeds: widened(call.feeds), weights: widened(call.weights) };
    await expectResult(wide, tensorOf('float64', y.dims, y.data));
  });
});

describe('a model is refused', () => {
  const attempt = (spec: Partial<ModelSpec>, x = floats(1)): Promise<Feeds> =>
    runOnce(makeModel({ nodes: [], inputs: [port('x', 'float32')], outputs: ['y'], ...spec }), { x });

  test('whose Attention would leave its scores unwritten', async () => {
    const nodes = [node('Attention', 'x, x, x', 'a, , , y', { qk_matmul_output_mode: 7 })];
    await expect(attempt({ opset: 23, nodes }, noise([1, 1, 2, 2]))).rejects.toMatchObject({
      code: 'MODEL_INVALID',
      message: expect.stringMatching(/scores is 7/),
    });
  });

  test('whose loop wraps a sequence in another, again and again', async () => {
    const body = graph({
      inputs: ['i', 'more', 'inner'],
      nodes: [node('SequenceConstruct', 'x, inner', 'outer')],
      outputs: ['more', 'outer'],
    });
    const nodes = [
      node('SequenceConstruct', 'x', 'first'),
      node('Loop', 'trips, , first', 'last', { body: { g: body } }),
      node('SequenceLength', 'last', 'y'),
    ];
    await expect(attempt({ nodes, weights: { trips: scalar('int64', 200_000) } })).rejects.toMatchObject({
      code: 'UNSUPPORTED',
      message: expect.stringMatching(/nested/),
    });
  });

  test('whose functions read a node with thousands of inputs a hundred thousand times', async () => {
    const level = (name: string, ...nodes: onnx.INodeProto[]): onnx.IFunctionProto => ({
      name,
      domain: 'local',
      input: ['a'],
      output: ['c'],
      node: nodes,
      opsetImport: opsets(21),
    });
    const functions = [level('F0', { ...node('Identity', 'a', 'c'), input: Array<string>(5000).fill('a') })];
    for (let depth = 1; depth <= 17; depth++) {
      const inner = `local.F${String(depth - 1)}`;
      functions.push(level(`F${String(depth)}`, node(inner, 'a', 'b'), node(inner, 'b', 'c')));
    }
    await expect(attempt({ nodes: [node('local.F17', 'x', 'y')], functions })).rejects.toMatchObject({
      code: 'LIMIT_EXCEEDED',
    });
  });

  test('whose few sparse values stand for a gigabyte', async () => {
    const sparseTensor = {
      values: { dataType: 1, dims: [1], floatData: [1] },
      indices: { dataType: 7, dims: [1], int64Data: [0] },
      dims: [2 ** 28],
    };
    const nodes = [node('Constant', '', 'w', { sparse_value: { sparseTensor } }), node('Add', 'x, w', 'y')];
    await expect(attempt({ nodes })).rejects.toMatchObject({ code: 'LIMIT_EXCEEDED' });
  });
});
