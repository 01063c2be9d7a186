// Models of any length, each of a form that could make a pass, the planner or a destructor quadratic or recursive.
import type { Session, Tensor } from 'lanewise';
import type { onnx } from 'onnx-proto';

import { floats, graph, ints, makeModel, node, noise, port, scalar, type GraphSpec } from '../onnx/make-model.js';
import { tfliteChain } from './tflite-chain.js';

export interface LongModel {
  /** About this many nodes. */
  make(nodes: number): Parameters<typeof Session.load>[0];
  x: Tensor;
}

type Link = (from: string, to: string, index: number) => onnx.INodeProto[];

const count = (length: number): number[] => Array.from({ length: Math.ceil(length) }, (_, index) => index);
const names = (prefix: string, length: number): string[] => count(length).map((index) => `${prefix}${index}`);

function onnxModel(x: Tensor, build: (nodes: number) => GraphSpec): LongModel {
  return { x, make: (nodes) => makeModel({ inputs: [port('x', x.type, x.dims)], ...build(nodes) }) };
}

function links(nodes: number, link: Link, first = 'x'): onnx.INodeProto[] {
  const length = Math.ceil(nodes / link('', '', 0).length);
  return count(length).flatMap((i) => link(i === 0 ? first : `v${i}`, i === length - 1 ? 'y' : `v${i + 1}`, i));
}

function chain(x: Tensor, link: Link, weights: GraphSpec['weights'] = {}): LongModel {
  return onnxModel(x, (nodes) => ({ nodes: links(nodes, link), weights, outputs: ['y'] }));
}

const row = noise([1, 8]);
const image = noise([1, 4, 3, 3]);
const quantization = { scale: scalar('float32', 0.1), zero: scalar('uint8', 128) };
const requantize = (from: string, to: string): onnx.INodeProto[] => [
  node('QuantizeLinear', `${from}, scale, zero`, `${to} q`),
  node('DequantizeLinear', `${to} q, scale, zero`, to),
];
const branch = (operator: string, from: string, to: string): onnx.IAttributeProto => ({
  g: graph({ nodes: [node(operator, from, `${to} ${operator}`)], outputs: [`${to} ${operator}`] }),
});

export const LONG_MODELS: Record<string, LongModel> = {
  'elementwise nodes': chain(row, (a, b) => [node('Neg', a, `${b} n`), node('Add', `${b} n, x`, b)]),
  'nodes in reverse order': onnxModel(row, (nodes) => ({
    nodes: links(nodes, (a, b) => [node('Softmax', a, b)]).reverse(),
    outputs: ['y'],
  })),
  'views and transposes': chain(
    image,
    (a, b) => [node('Transpose', a, `${b} t`, { perm: [0, 2, 3, 1] }), node('Reshape', `${b} t, dims`, b)],
    { dims: ints(...image.dims) },
  ),
  'residual convolutions': chain(
    image,
    (a, b) => [node('Conv', `${a}, w`, `${b} c`), node('Add', `${b} c, ${a}`, `${b} s`), node('Tanh', `${b} s`, b)],
    { w: noise([4, 4, 1, 1]) },
  ),
  'one product with many biases': onnxModel(row, (nodes) => ({
    nodes: [node('MatMul', 'x, w', 'p'), ...links(nodes, (a, b) => [node('Add', `${a}, bias`, b)], 'p')],
    weights: { w: noise([8, 8]), bias: noise([8]) },
    outputs: ['y'],
  })),
  'quantized products': chain(
    row,
    (a, b) => [
      node('DequantizeLinear', 'w, scale', `${b} w`),
      node('MatMul', `${a}, ${b} w`, `${b} p`),
      ...requantize(`${b} p`, b),
    ],
    { ...quantization, w: noise([8, 8], 'int8', -9, 9) },
  ),
  'quantized lookups': chain(row, (a, b) => [node('Tanh', a, `${b} t`), ...requantize(`${b} t`, b)], quantization),
  'movement between a Dequantize and a Quantize': onnxModel(row, (nodes) => ({
    nodes: [
      ...requantize('x', 'real'),
      ...links(nodes, (a, b) => [node('Gather', `${a}, order`, b, { axis: 1 })], 'real'),
      ...requantize('y', 'z'),
    ],
    weights: { ...quantization, order: ints(1, 2, 3, 4, 5, 6, 7, 0) },
    outputs: ['z'],
  })),
  'constants made from constants': onnxModel(floats(1), (nodes) => ({
    nodes: [...links(nodes, (a, b) => [node('Neg', a, b)], 'w'), node('Add', 'x, y', 'z')],
    weights: { w: noise([1100]) },
    outputs: ['z'],
  })),
  'concatenations and slices': chain(
    row,
    (a, b) => [node('Concat', `x, ${a}`, `${b} c`, { axis: 0 }), node('Slice', `${b} c, from, to`, b)],
    { from: ints(1), to: ints(2) },
  ),
  'shapes that wait for data': chain(floats(1, 2), (a, b) => [node('Unique', a, `${b} u`), node('Neg', `${b} u`, b)]),
  Ifs: onnxModel(floats(1), (nodes) => ({
    nodes: [
      node('Cast', 'x', 'flag', { to: 9 }),
      ...links(nodes / 3, (a, b) => [
        node('If', 'flag', b, { then_branch: branch('Neg', a, b), else_branch: branch('Abs', a, b) }),
      ]),
    ],
    outputs: ['y'],
  })),
  'one Concat of all': onnxModel(row, (nodes) => ({
    nodes: [
      ...names('v', nodes).map((name) => node('Neg', 'x', name)),
      node('Concat', names('v', nodes).join(), 'y', { axis: 1 }),
    ],
    outputs: ['y'],
  })),
  'one Sum of all': onnxModel(image, (nodes) => ({
    nodes: [
      ...names('v', nodes / 2).map((name) => node('MaxPool', 'x', name, { kernel_shape: [2, 2] })),
      node('Sum', names('v', nodes / 2).join(), 'y'),
    ],
    outputs: ['y'],
  })),
  'all outputs': onnxModel(row, (nodes) => ({
    nodes: names('v', nodes).map((name) => node('Neg', 'x', name)),
    outputs: names('v', nodes),
  })),
  'a weight for each node': onnxModel(row, (nodes) => ({
    nodes: links(nodes, (a, b, i) => [node('Mul', `${a}, w${i}`, b)]),
    weights: Object.fromEntries(names('w', nodes).map((name) => [name, floats(-1)])),
    outputs: ['y'],
  })),
  'an If that uses all': onnxModel(floats(1), (nodes) => {
    const all = (to: string): onnx.IAttributeProto => ({
      g: graph({ nodes: [node('Concat', names('v', nodes).join(), to, { axis: 0 })], outputs: [to] }),
    });
    return {
      nodes: [
        ...names('v', nodes).map((name) => node('Neg', 'x', name)),
        node('Cast', 'x', 'flag', { to: 9 }),
        node('If', 'flag', 'y', { then_branch: all('a'), else_branch: all('b') }),
      ],
      outputs: ['y'],
    };
  }),
  'a Loop that appends to a sequence': onnxModel(floats(1), (nodes) => {
    const body = graph({
      inputs: [port('i', 'int64', []), port('go', 'bool', []), 'list'],
      nodes: [node('Identity', 'go', 'again'), node('SequenceInsert', 'list, x', 'longer')],
      outputs: ['again', 'longer'],
    });
    return {
      nodes: [
        node('SequenceEmpty', '', 'none'),
        node('Loop', 'trips, , none', 'all', { body: { g: body } }),
        node('ConcatFromSequence', 'all', 'y', { axis: 0 }),
      ],
      weights: { trips: scalar('int64', nodes) },
      outputs: ['y'],
    };
  }),
  'TFLite nodes': { x: row, make: (nodes) => tfliteChain(nodes, row.dims) },
  'MXNet nodes': {
    x: row,
    make(length) {
      const nodes = [
        { op: 'null', name: 'x', inputs: [] },
        ...count(length).map((i) => ({ op: i % 2 ? 'negative' : 'softmax', name: `v${i}`, inputs: [[i, 0]] })),
      ];
      const params = new Uint8Array(new BigUint64Array([0x112n, 0n, 0n, 0n]).buffer);
      return { symbol: Buffer.from(JSON.stringify({ nodes, heads: [[length, 0]] })), params };
    },
  },
};
