// A small model for each tuned float kernel and fused form, with what the specification says that it gives.
import type { Tensor } from 'lanewise';
import type { onnx } from 'onnx-proto';

import { floats, ints, node, noise, scalar } from '../../onnx/make-model.js';
import { tensorOf } from '../../onnx/protos.js';
import { range } from '../../random-graphs/dims.js';
import { clip, columnsOf, convolve, erf, mean, multiply, normalize, rowsOf, sigmoid } from './definitions.js';
import { softmax, spread, sum, windowsOf, type Geometry } from './definitions.js';

export interface Case {
  name: string;
  /** The kernel that must run. */
  kernel: string;
  /** From the float inputs to `y`. */
  nodes: onnx.INodeProto[];
  inputs: Record<string, number[]>;
  weights?: Record<string, Tensor>;
  options?: Record<string, string>;
  /** For finite results, if rounding is not all. */
  bound?: number;
  expected(inputs: Record<string, number[]>): number[];
}

const numbersOf = (tensor: Tensor): number[] => Array.from(tensor.data as Float32Array);

/** Every seventh is zero, which times an infinity is NaN. */
function sparse(...dims: number[]): Tensor {
  return tensorOf(
    'float32',
    dims,
    numbersOf(noise(dims)).map((weight, index) => (index % 7 === 3 ? 0 : weight / 4)),
  );
}

const UNARY: Record<string, (x: number) => number> = {
  Abs: Math.abs,
  Neg: (x) => -x,
  Floor: Math.floor,
  Sqrt: Math.sqrt,
  Exp: Math.exp,
  Tanh: Math.tanh,
  Erf: erf,
  Sigmoid: sigmoid,
  Relu: (x) => Math.max(x, 0),
  LeakyRelu: (x) => (x < 0 ? x * 0.01 : x),
  Elu: (x) => (x < 0 ? Math.expm1(x) : x),
  HardSigmoid: (x) => clip(0.2 * x + 0.5, 0, 1),
  HardSwish: (x) => x * clip(x / 6 + 0.5, 0, 1),
  Gelu: (x) => 0.5 * x * (1 + erf(x * Math.SQRT1_2)),
};
const BINARY: Record<string, (a: number, b: number) => number> = {
  Add: (a, b) => a + b,
  Sub: (a, b) => a - b,
  Mul: (a, b) => a * b,
  Min: Math.min,
  Max: Math.max,
  PRelu: (a, b) => (a < 0 ? a * b : a),
};

const elementwise: Case[] = [
  ...Object.entries(UNARY).map(([name, apply]): Case => {
    const nodes = [node(name, 'x', 'y')];
    return { name, kernel: 'elementwise_f32', nodes, inputs: { x: [23] }, expected: ({ x }) => x.map(apply) };
  }),
  ...Object.entries(BINARY).map(([name, apply]): Case => {
    const expected: Case['expected'] = ({ a, b }) => a.map((value, index) => apply(value, b[index]));
    return {
      name,
      kernel: 'elementwise_f32',
      nodes: [node(name, 'a, b', 'y')],
      inputs: { a: [23], b: [23] },
      expected,
    };
  }),
  {
    name: 'spelt-out SiLU',
    kernel: 'elementwise_f32',
    nodes: [node('Sigmoid', 'x', 'gate'), node('Mul', 'x, gate', 'y')],
    inputs: { x: [23] },
    expected: ({ x }) => x.map((value) => value * sigmoid(value)),
  },
  {
    name: 'LessOrEqual',
    kernel: 'elementwise_f32',
    nodes: [node('LessOrEqual', 'a, b', 'flags'), node('Cast', 'flags', 'y', { to: 1 })],
    inputs: { a: [23], b: [23] },
    expected: ({ a, b }) => a.map((value, index) => Number(value <= b[index])),
  },
];

/** With a residual and a clamp, which are applied in registers. */
function convolution(kernel: string, channels: number, group: number, shape: Geometry, oddWeight?: number): Case {
  const { side, kernel: taps, stride = 1 } = shape;
  const w = sparse(channels, channels / group, ...taps);
  if (oddWeight !== undefined) w.data[0] = oddWeight;
  const pads = [...taps, ...taps].map((size) => size >> 1);
  const outputSide = Math.ceil(side / stride);
  return {
    name: `Conv ${taps.join('x')} of ${channels} channels${oddWeight === undefined ? '' : `, with a weight of ${oddWeight}`}`,
    kernel,
    nodes: [
      node('Conv', 'x, w', 'sums', { group, pads, strides: [stride, stride] }),
      node('Add', 'sums, skip', 'joined'),
      node('Clip', 'joined, low, high', 'y'),
    ],
    inputs: { x: [1, channels, side, side], skip: [1, channels, outputSide, outputSide] },
    weights: { w, low: scalar('float32', -9), high: scalar('float32', Infinity) },
    expected: ({ x, skip }) =>
      convolve(x, numbersOf(w), channels, group, shape).map((value, index) => Math.max(value + skip[index], -9)),
  };
}

function transposedConvolution(kernel: string, taps: number): Case {
  const w = sparse(3, 5, taps);
  return {
    name: `ConvTranspose with ${taps} taps`,
    kernel,
    nodes: [node('ConvTranspose', 'x, w', 'sums', { strides: [2] }), node('Relu', 'sums', 'y')],
    inputs: { x: [1, 3, 7] },
    weights: { w },
    expected: ({ x }) => spread(rowsOf(x, 7), numbersOf(w), taps, 2).map(UNARY.Relu),
  };
}

function pool(name: string, kernel: string, reduce: (values: number[]) => number): Case {
  const shape: Geometry = { side: 5, kernel: [3, 3], stride: 2 };
  const reducePlane = (plane: number[]): number[] =>
    windowsOf(plane, shape, undefined).map((window) => reduce(window.filter((value) => value !== undefined)));
  return {
    name,
    kernel,
    nodes: [node(name, 'x', 'y', { kernel_shape: [3, 3], strides: [2, 2], pads: [1, 1, 1, 1] })],
    inputs: { x: [1, 63, 5, 5] },
    expected: ({ x }) => rowsOf(x, 25).flatMap(reducePlane),
  };
}

const windows: Case[] = [
  convolution('conv_f32_winograd', 34, 1, { side: 11, kernel: [3, 3] }),
  convolution('conv_f32_winograd', 64, 1, { side: 6, kernel: [3, 3] }),
  convolution('conv_f32_winograd', 21, 1, { side: 8, kernel: [5, 5] }),
  convolution('conv_f32_winograd', 64, 1, { side: 8, kernel: [1, 5] }),
  convolution('conv_f32_direct', 34, 1, { side: 11, kernel: [3, 3] }, Infinity),
  convolution('conv_f32_direct', 5, 1, { side: 7, kernel: [3, 3], stride: 2 }),
  convolution('conv_f32_grouped', 6, 2, { side: 7, kernel: [3, 3] }),
  convolution('gemm_f32', 7, 1, { side: 5, kernel: [1, 1] }),
  convolution('depthwise_f32_sliding', 13, 13, { side: 11, kernel: [3, 3] }),
  convolution('depthwise_f32', 9, 9, { side: 7, kernel: [7, 7], stride: 2 }),
  convolution('conv_f32_grouped', 8, 8, { side: 5, kernel: [3, 3] }, -Infinity),
  transposedConvolution('deconv_f32_tiled', 2),
  transposedConvolution('deconv_f32', 3),
  // ONNX's reference evaluator passes over NaN.
  pool('MaxPool', 'max_pool_f32', (values) => Math.max(...values.filter((value) => !Number.isNaN(value)))),
  pool('AveragePool', 'average_pool_f32', mean),
];

const ALONG_AN_AXIS: [string, string, (values: number[]) => number[]][] = [
  ['ReduceSum', 'reduce_f32', (values) => [sum(values)]],
  ['ReduceMean', 'reduce_f32', (values) => [mean(values)]],
  ['ReduceMax', 'reduce_f32', (values) => [Math.max(...values)]],
  ['ReduceMin', 'reduce_f32', (values) => [Math.min(...values)]],
  ['Softmax', 'softmax_f32', softmax],
];

function overRows(name: string, kernel: string, nodes: Case['nodes'], apply: (row: number[]) => number[]): Case {
  const weights = { first: ints(0), last: ints(1), ones: floats(...range(13).fill(1)) };
  return { name, kernel, nodes, inputs: { x: [5, 13] }, weights, expected: ({ x }) => rowsOf(x, 13).flatMap(apply) };
}

const reductions: Case[] = [
  ...ALONG_AN_AXIS.flatMap(([name, kernel, apply]): Case[] => {
    const along = (axis: number) =>
      name === 'Softmax' ? node(name, 'x', 'y', { axis }) : node(name, `x, ${axis === 0 ? 'first' : 'last'}`, 'y');
    const expected: Case['expected'] = ({ x }) => columnsOf(columnsOf(rowsOf(x, 13)).map(apply)).flat();
    return [
      overRows(name, kernel, [along(1)], apply),
      { ...overRows(`${name} of columns`, kernel, [along(0)], apply), expected },
    ];
  }),
  overRows('LogSoftmax', 'softmax_f32', [node('LogSoftmax', 'x', 'y')], (row) => softmax(row).map(Math.log)),
  overRows('layer norm', 'layer_norm_f32', [node('LayerNormalization', 'x, ones', 'y')], (row) => normalize(row, true)),
  overRows('RMS norm', 'layer_norm_f32', [node('RMSNormalization', 'x, ones', 'y')], (row) => normalize(row, false)),
];

const matrix = sparse(40, 11);
const timesMatrix = (x: number[]): number[][] => multiply(rowsOf(x, 40), rowsOf(numbersOf(matrix), 11));
const nibbles = noise([11, 2, 8], 'uint8', 0, 256);
const nibbleColumns = rowsOf(
  numbersOf(nibbles).flatMap((byte) => [byte % 16, byte >> 4]),
  32,
);

const products: Case[] = [
  ...[1, 7].map((rows): Case => ({
    name: `MatMul of ${rows} rows, with a scale that is folded`,
    kernel: rows === 1 ? 'gemv_f32' : 'gemm_f32',
    nodes: [node('MatMul', 'x, matrix', 'sums'), node('Mul', 'sums, scales', 'y')],
    inputs: { x: [rows, 40] },
    weights: { matrix, scales: floats(...range(11).map((column) => (column % 3) - 1)) },
    expected: ({ x }) => timesMatrix(x).flatMap((row) => row.map((value, column) => value * ((column % 3) - 1))),
  })),
  {
    name: 'MatMul of two inputs',
    kernel: 'gemm_f32',
    nodes: [node('MatMul', 'a, b', 'y')],
    inputs: { a: [7, 5], b: [5, 11] },
    expected: ({ a, b }) => multiply(rowsOf(a, 5), rowsOf(b, 11)).flat(),
  },
  {
    name: 'MatMulNBits',
    kernel: 'block_product_i16',
    nodes: [node('com.microsoft.MatMulNBits', 'x, nibbles, scales', 'y', { K: 27, N: 11, bits: 4, block_size: 16 })],
    inputs: { x: [4, 27] },
    weights: { nibbles, scales: tensorOf('float32', [11, 2], range(22).fill(1 / 32)) },
    expected: ({ x }) =>
      multiply(rowsOf(x, 27), columnsOf(nibbleColumns.map((column) => column.map((q) => (q - 8) / 32)))).flat(),
  },
  {
    name: "weights: 'int8', for which a row that is not finite gives NaN",
    kernel: 'dynamic_quantize_i8',
    nodes: [node('MatMul', 'x, matrix', 'sums'), node('Relu', 'sums', 'y')],
    inputs: { x: [7, 40] },
    weights: { matrix },
    options: { weights: 'int8' },
    bound: (40 * 0.25 * 2) / 255,
    expected: ({ x }) => timesMatrix(x).flatMap((row) => row.map((y) => (Number.isFinite(y) ? Math.max(y, 0) : NaN))),
  },
];

const quantizations: Case[] = [
  {
    name: 'QuantizeLinear, which saturates, and takes NaN for zero',
    kernel: 'quantize_i8',
    nodes: [node('QuantizeLinear', 'x, scale, zero', 'bytes'), node('Cast', 'bytes', 'y', { to: 1 })],
    inputs: { x: [23] },
    weights: { scale: scalar('float32', 1 / 64), zero: scalar('uint8', 100) },
    expected: ({ x }) => x.map((value) => clip(Math.round(value * 64 || 0) + 100, 0, 255)),
  },
  {
    name: "DynamicQuantizeLinear's scale",
    kernel: 'dynamic_quantize_i8',
    nodes: [node('DynamicQuantizeLinear', 'x', 'bytes, y, zero')],
    inputs: { x: [39] },
    expected: ({ x }) => [(Math.max(0, ...x) - Math.min(0, ...x)) / 255],
  },
];

/** Query 1 sees no key, and no query sees the last. */
function attention(queries: number, masking: 'Add' | 'Where', isGuarded: boolean): Case {
  const keys = 6;
  const isSeen = (query: number, key: number): boolean =>
    key < keys - 1 && (query !== 1 || (!isGuarded && masking === 'Where'));
  const seen = range(queries * keys).map((index) => Number(isSeen(Math.floor(index / keys), index % keys)));
  const guard = [node('IsNaN', 'weights', 'undefined'), node('Where', 'undefined, zero, weights', 'guarded')];
  return {
    name: `attention of ${queries} queries, masked by ${masking}${isGuarded ? ', with a guard' : ''}`,
    kernel: queries < 5 ? 'attention_f32_rows' : 'attention_f32_tiled',
    nodes: [
      node('Transpose', 'k', 'columns', { perm: [0, 2, 1] }),
      node('MatMul', 'q, columns', 'scores'),
      masking === 'Add' ? node('Add', 'scores, mask', 'masked') : node('Where', 'seen, scores, fill', 'masked'),
      node('Softmax', 'masked', 'weights'),
      ...(isGuarded ? guard : []),
      node('MatMul', `${isGuarded ? 'guarded' : 'weights'}, v`, 'y'),
    ],
    inputs: { q: [1, queries, 4], k: [1, keys, 4], v: [1, keys, 4] },
    weights: {
      seen: tensorOf('bool', [queries, keys], seen),
      mask: tensorOf('float32', [queries, keys], seen.map(Math.log)),
      fill: scalar('float32', -Infinity),
      zero: scalar('float32', 0),
    },
    expected({ q, k, v }) {
      const hidden = (score: number): number => (masking === 'Add' ? score - Infinity : -Infinity);
      const weights = multiply(rowsOf(q, 4), columnsOf(rowsOf(k, 4)))
        .map((row, query) => softmax(row.map((score, key) => (isSeen(query, key) ? score : hidden(score)))))
        .map((row) => row.map((weight) => (isGuarded ? weight || 0 : weight)));
      return multiply(weights, rowsOf(v, 4)).flat();
    },
  };
}

const attentions = [3, 7].flatMap((queries) =>
  [false, true].flatMap((isGuarded) => [attention(queries, 'Add', isGuarded), attention(queries, 'Where', isGuarded)]),
);

export const CASES = [...elementwise, ...windows, ...reductions, ...products, ...quantizations, ...attentions];
