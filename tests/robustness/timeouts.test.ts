// Each of these small models would run for many minutes at the least, so a test that ends has seen the timeout act.
import { describe, expect, test } from '@jest/globals';
import { Session, type ElementType } from 'lanewise';
import type { onnx } from 'onnx-proto';

import { failure } from '../api/failure.js';
import { floats, graph, ints, makeModel, node, port, scalar, type GraphSpec } from '../onnx/make-model.js';

/** Makes a tensor of ones from the input "one", so that nothing about it is known at load but its dims. */
function ones(name: string, dims: number[], type: ElementType = 'float32'): Partial<GraphSpec> {
  const to = port('', type).type?.tensorType?.elemType ?? 0;
  return {
    nodes: [node('Cast', 'one', `${name} 1`, { to }), node('Expand', `${name} 1, ${name} dims`, name)],
    weights: { [`${name} dims`]: ints(...dims) },
  };
}

/** The same as a constant, which the SIMD kernels pack. */
function fixed(name: string, dims: number[], type: ElementType = 'float32'): Partial<GraphSpec> {
  return {
    nodes: [node('Expand', `${name} 1, ${name} dims`, name)],
    weights: { [`${name} 1`]: scalar(type, 1), [`${name} dims`]: ints(...dims) },
  };
}

function model(last: onnx.INodeProto, ...parts: Partial<GraphSpec>[]): Uint8Array {
  return makeModel({
    opset: 23,
    inputs: [port('one', 'float32', [])],
    nodes: [...parts.flatMap((part) => part.nodes ?? []), last],
    weights: Object.fromEntries(parts.flatMap((part) => Object.entries(part.weights ?? {}))),
    outputs: ['y'],
  });
}

const M = 2 ** 20;
const forever = graph({
  inputs: [port('i', 'int64', []), port('go', 'bool', []), port('v', 'float32', [])],
  nodes: [node('Identity', 'go', 'again'), node('Neg', 'v', 'w')],
  outputs: ['again', 'w'],
});
const line = (type?: ElementType) => ones('x', [1, 1, 4 * M], type);
const plane = (type?: ElementType) => ones('x', [1, 1, 2048, 2048], type);

const MODELS: Record<string, Uint8Array> = {
  'an endless Loop': model(node('Loop', ', , one', 'y', { body: { g: forever } })),
  'a long Conv': model(node('Conv', 'x, w', 'y'), line(), fixed('w', [1, 1, 2 * M])),
  'a long Conv of two channels': model(node('Conv', 'x, w', 'y'), ones('x', [1, 2, 4 * M]), fixed('w', [2, 2, M / 2])),
  'a long depthwise Conv': model(
    node('Conv', 'x, w', 'y', { group: 4 }),
    ones('x', [1, 4, 4 * M]),
    fixed('w', [4, 1, M / 2]),
  ),
  'a wide Conv': model(node('Conv', 'x, w', 'y'), plane(), fixed('w', [1, 1, 1024, 1024])),
  'a Conv with computed weights': model(node('Conv', 'x, w', 'y'), line(), ones('w', [1, 1, 2 * M])),
  ConvTranspose: model(node('ConvTranspose', 'x, w', 'y'), line(), fixed('w', [1, 1, 2 * M])),
  ConvInteger: model(node('ConvInteger', 'x, w', 'y'), line('uint8'), fixed('w', [1, 1, 2 * M], 'uint8')),
  'a long MaxPool': model(node('MaxPool', 'x', 'y', { kernel_shape: [2 * M] }), line()),
  'a wide AveragePool': model(node('AveragePool', 'x', 'y', { kernel_shape: [1024, 1024] }), plane()),
  'a MaxPool of bytes': model(node('MaxPool', 'x', 'y', { kernel_shape: [1024, 1024] }), plane('uint8')),
  'a MatMul of integers': model(node('MatMul', 'x, x', 'y'), ones('x', [6000, 6000], 'int32')),
  Attention: model(node('Attention', 'x, x, x', 'y'), ones('x', [1, 1, M, 4])),
  'Attention with few queries': model(
    node('Attention', 'q, x, x', 'y'),
    ones('q', [1, M, 1, 4]),
    ones('x', [1, 1, M, 4]),
  ),
  LSTM: model(
    node('LSTM', 'x, w, r', ', y', { hidden_size: 900 }),
    ones('x', [M / 2, 1, 1]),
    fixed('w', [1, 3600, 1]),
    fixed('r', [1, 3600, 900]),
  ),
  NonMaxSuppression: model(
    node('NonMaxSuppression', 'x, scores, most, threshold', 'y'),
    ones('x', [1, M, 4]),
    ones('scores', [1, 1, M]),
    { weights: { most: ints(M), threshold: floats(0.5) } },
  ),
  RoiAlign: model(
    node('RoiAlign', 'x, regions, images', 'y', { output_height: 200, output_width: 200, sampling_ratio: 4000 }),
    ones('x', [2, 1, 4, 4]),
    ones('regions', [1, 4]),
    ones('images', [1], 'int64'),
  ),
  DeformConv: model(
    node('DeformConv', 'x, w, offsets', 'y'),
    ones('x', [1, 4096, 64, 64]),
    ones('w', [4096, 4096, 1, 1]),
    ones('offsets', [1, 2, 64, 64]),
  ),
  'a Conv of constants, which is too costly to fold': model(
    node('Conv', 'x, w', 'y'),
    fixed('x', [1, 1, 3 * M]),
    fixed('w', [1, 1, M]),
  ),
};

describe.each(['simd', 'reference'])('on the backend %s, the timeout ends', (backend) => {
  test.each(Object.keys(MODELS))('%s', async (name) => {
    using session = await Session.load(MODELS[name], { threads: 1, backends: [...new Set([backend, 'reference'])] });
    // The time is enough to reach the last node.
    await expect(session.run({ one: scalar('float32', 1) }, { timeout: 250 })).rejects.toThrow(failure('TIMEOUT'));
  });
});
