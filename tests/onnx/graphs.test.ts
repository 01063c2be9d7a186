// What lies between the operators: subgraphs, functions, sequences, and the ways in which files store things.
import { describe, expect, test } from '@jest/globals';
import { Session, Tensor } from 'lanewise';
import type { onnx } from 'onnx-proto';

import { floats, graph, ints, makeModel, node, noise, opsets, port, scalar, type GraphSpec } from './make-model.js';
import { expectAsOracle, runOnce } from './oracle.js';
import { encodeTensor, tensorOf } from './protos.js';

const body = (spec: GraphSpec): onnx.IAttributeProto => ({ g: graph(spec) });
const real = (name: string): onnx.IValueInfoProto => port(name, 'float32');
const loopInputs = (suffix: string, ...carried: onnx.IValueInfoProto[]): onnx.IValueInfoProto[] => [
  port(`i${suffix}`, 'int64', []),
  port(`go${suffix}`, 'bool', []),
  ...carried,
];

function branch(operator: string, inputs: string, output: string): onnx.IAttributeProto {
  return body({ nodes: [node(operator, inputs, output)], outputs: [real(output)] });
}

describe('subgraphs', () => {
  test.each([0, 1])('an If in a Loop in a Loop reads values from every scope (flag %i)', (flag) => {
    const inner = body({
      inputs: loopInputs('2', real('b')),
      nodes: [
        node('If', 'flag', 'next', {
          then_branch: branch('Add', 'b, doubled', 't'),
          else_branch: branch('Mul', 'x, w', 'e'),
        }),
        node('Identity', 'go2', 'stay2'),
      ],
      outputs: [port('stay2', 'bool', []), real('next')],
    });
    const outer = body({
      inputs: loopInputs('1', real('a')),
      nodes: [
        node('Add', 'a, a', 'doubled'),
        node('Loop', 'i1,, a', 'result', { body: inner }),
        node('Neg', 'result', 'stacked'),
        node('Identity', 'go1', 'stay1'),
      ],
      outputs: [port('stay1', 'bool', []), real('result'), real('stacked')],
    });
    return expectAsOracle(
      { nodes: [node('Loop', 'n,, x', 'y, all', { body: outer })], weights: { w: noise([3]) }, outputs: ['y', 'all'] },
      { x: noise([2, 3]), n: scalar('int64', 3), flag: scalar('bool', flag) },
    );
  });

  test('a carried value grows until the condition ends the Loop', () => {
    const grow = body({
      inputs: loopInputs('', real('list')),
      nodes: [
        node('Concat', 'list, x', 'longer', { axis: 0 }),
        node('Size', 'longer', 'size'),
        node('Less', 'size, limit', 'more'),
      ],
      outputs: [port('more', 'bool', []), real('longer')],
    });
    const weights = { yes: scalar('bool', 1), limit: scalar('int64', 9) };
    return expectAsOracle(
      { nodes: [node('Loop', ', yes, x', 'y', { body: grow })], weights, outputs: ['y'] },
      { x: noise([2]) },
    );
  });

  test('Scan follows its axes and directions', () => {
    const step = body({
      inputs: [real('sum'), real('a'), real('b')],
      nodes: [node('Add', 'sum, a', 'next'), node('Mul', 'next, b', 'item')],
      outputs: [real('next'), real('item')],
    });
    const scan = node('Scan', 'start, p, q', 'last, items', {
      body: step,
      num_scan_inputs: 2,
      scan_input_axes: [1, -1],
      scan_input_directions: [0, 1],
      scan_output_axes: [-1],
      scan_output_directions: [1],
    });
    return expectAsOracle(
      { nodes: [scan], outputs: ['last', 'items'] },
      { start: noise([2, 3]), p: noise([2, 4, 3]), q: noise([2, 3, 4]) },
    );
  });

  test('a branch that does not fit its input is harmless while it is not taken', async () => {
    const nodes = [
      node('If', 'flag', 'y', { then_branch: branch('Reshape', 'x, five', 't'), else_branch: branch('Neg', 'x', 'e') }),
    ];
    const model = makeModel({
      nodes,
      inputs: [port('x', 'float32', [2]), port('flag', 'bool', [])],
      weights: { five: ints(5) },
      outputs: ['y'],
    });
    const { y } = await runOnce(model, { x: floats(1, 2), flag: scalar('bool', 0) });
    expect([...y.data]).toEqual([-1, -2]);
    await expect(runOnce(model, { x: floats(1, 2), flag: scalar('bool', 1) })).rejects.toThrow(/"make t" \(Reshape\)/);
  });
});

describe('sequences and optionals inside a graph', () => {
  test('SequenceMap takes sequences and tensors', () => {
    const scale = body({
      inputs: [real('row'), real('factor')],
      nodes: [node('Mul', 'row, factor', 'scaled')],
      outputs: [real('scaled')],
    });
    const nodes = [
      node('SplitToSequence', 'x, lengths', 'rows'),
      node('SequenceMap', 'rows, w', 'mapped', { body: scale }),
      node('ConcatFromSequence', 'mapped', 'y', { axis: 0 }),
    ];
    return expectAsOracle(
      { nodes, weights: { lengths: ints(1, 3) }, outputs: ['y'] },
      { x: noise([4, 2]), w: noise([2]) },
    );
  });

  test('an optional holds a tensor or a sequence', async () => {
    const nodes = [
      node('Optional', 'x', 'maybe'),
      node('OptionalHasElement', 'maybe', 'has'),
      node('OptionalGetElement', 'maybe', 'same'),
      node('Optional', '', 'nothing', { type: { type: 13, tp: real('').type } }),
      node('OptionalHasElement', 'nothing', 'lacks'),
      node('SequenceConstruct', 'same, x', 'pair'),
      node('Optional', 'pair', 'maybePair'),
      node('OptionalGetElement', 'maybePair', 'pairAgain'),
      node('ConcatFromSequence', 'pairAgain', 'y', { axis: 0 }),
    ];
    const { has, lacks, y } = await runOnce(makeModel({ nodes, inputs: [real('x')], outputs: ['has', 'lacks', 'y'] }), {
      x: floats(1, 2),
    });
    expect([has, lacks, y].map(({ data }) => [...data])).toEqual([[1], [0], [1, 2, 1, 2]]);
  });
});

describe('functions of the model', () => {
  test('call each other, and pass attributes on', () => {
    const shared = { domain: 'local', opsetImport: opsets(21), input: ['a'], output: ['b'] };
    const functions = [
      {
        ...shared,
        name: 'Leak',
        attribute: ['slope'],
        node: [node('LeakyRelu', 'a', 'b', { alpha: { type: 1, refAttrName: 'slope' } })],
      },
      {
        ...shared,
        name: 'Twice',
        attribute: ['amount'],
        node: [
          node('local.Leak', 'a', 'x', { slope: { type: 1, refAttrName: 'amount' } }),
          node('local.Leak', 'x', 'b'),
        ],
      },
    ];
    const nodes = [
      node('local.Twice', 'x', 'y', { amount: { f: 30 } }),
      node('local.Twice', 'y', 'z', { amount: { f: -2 } }),
    ];
    return expectAsOracle({ nodes, functions, outputs: ['y', 'z'] }, { x: noise([8]) });
  });
});

describe('files as tools write them', () => {
  test('nodes may be out of order', () =>
    expectAsOracle(
      { nodes: [node('Add', 'b, a', 'y'), node('Neg', 'a', 'b'), node('Exp', 'x', 'a')], outputs: ['y', 'b'] },
      { x: noise([3]) },
    ));

  test('an output may be an input, a weight or another output', async () => {
    const nodes = [node('Neg', 'x', 'a'), node('Identity', 'a', 'b')];
    const model = makeModel({
      nodes,
      inputs: [real('x'), real('w')],
      weights: { w: floats(7) },
      outputs: ['x', 'w', 'a', 'b'],
    });
    const outputs = await runOnce(model, { x: floats(3) });
    expect(Object.values(outputs).map(({ data }) => data[0])).toEqual([3, 7, -3, -3]);
  });

  test('elements may be stored number by number', async () => {
    const weights = {
      single: { dataType: 1, dims: [2], floatData: [1.5, -2] },
      double: { dataType: 11, dims: [1], doubleData: [1e-300] },
      small: { dataType: 3, dims: [2], int32Data: [-128, 127] },
      flags: { dataType: 9, dims: [2], int32Data: [0, 1] },
      half: { dataType: 10, dims: [1], int32Data: [0xc100] },
      long: { dataType: 7, dims: [1], int64Data: [-(2 ** 40)] },
      unsigned: { dataType: 12, dims: [1], uint64Data: [2 ** 32 - 1] },
      empty: { dataType: 1, dims: [0] },
    };
    const outputs = await runOnce(makeModel({ nodes: [], weights, outputs: Object.keys(weights) }), {});
    const bits = (tensor: Tensor) => (tensor.type === 'float16' ? new Uint16Array(tensor.data.buffer) : tensor.data);
    expect(Object.values(outputs).map((tensor) => [...bits(tensor)])).toEqual([
      [1.5, -2],
      [1e-300],
      [-128, 127],
      [0, 1],
      [0xc100],
      [-(2n ** 40n)],
      [2 ** 32 - 1],
      [],
    ]);
  });

  test('a constant may be sparse', async () => {
    const sparseTensor = {
      dims: [2, 3],
      values: encodeTensor(floats(5, 6)),
      indices: encodeTensor(tensorOf('int64', [2, 2], [0, 1, 1, 2])),
    };
    const { y } = await runOnce(
      makeModel({ nodes: [node('Constant', '', 'y', { sparse_value: { type: 11, sparseTensor } })], outputs: ['y'] }),
      {},
    );
    expect([...y.data]).toEqual([0, 5, 0, 0, 0, 6]);
  });

  test('float16 is computed in float32, and rounded where the model casts', async () => {
    const nodes = [
      node('Mul', 'x, x', 'square'),
      node('Div', 'square, x', 'y'),
      node('CastLike', 'fine, x', 'rounded'),
      node('Cast', 'rounded', 'z', { to: 1 }),
    ];
    const model = makeModel({
      nodes,
      inputs: [port('x', 'float16', [1])],
      weights: { fine: floats(2049) },
      outputs: ['y', 'z'],
    });
    const thousand = 0x63d0;
    const { y, z } = await runOnce(model, { x: new Tensor('float16', Uint16Array.of(thousand), [1]) });
    expect([y.type, new Uint16Array(y.data.buffer)[0], z.data[0]]).toEqual(['float16', thousand, 2048]);
  });

  test('dynamic dimensions keep their names, and the dims option fixes them', async () => {
    const model = makeModel({
      nodes: [node('Neg', 'x', 'y')],
      inputs: [port('x', 'float32', ['batch', -1, 3])],
      outputs: ['y'],
    });
    for (const [dims, batch] of [
      [undefined, 'batch'],
      [{ batch: 2 }, 2],
    ] as const) {
      const session = await Session.load(model, { dims });
      expect(session.inputs[0].dims).toEqual([batch, expect.any(String), 3]);
      session.dispose();
    }
  });
});
