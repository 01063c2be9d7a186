import { gzipSync } from 'node:zlib';

import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { LanewiseError, Session } from 'lanewise';
import type { onnx } from 'onnx-proto';

import { floats, graph, ints, makeModel, node, noise, opsets, port, type ModelSpec } from './make-model.js';
import { runOnce, type Feeds } from './oracle.js';
import { tensorOf } from './protos.js';

const x = port('x', 'float32', ['n']);
const text = (content: string): Uint8Array => new Uint8Array(Buffer.from(content, 'latin1'));
const good = makeModel({ nodes: [node('Add', 'x, w', 'y')], inputs: [x], weights: { w: floats(10) }, outputs: ['y'] });

let bystander: Session;
beforeAll(async () => {
  bystander = await Session.load(good);
});
afterEach(async () => {
  expect([...(await bystander.run({ x: floats(1) })).y.data]).toEqual([11]);
});
afterAll(() => {
  bystander.dispose();
});

async function expectRefusal(attempt: Promise<unknown>, code: string, message: RegExp): Promise<void> {
  const error = await attempt.catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(LanewiseError);
  expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
}

describe('a file that is no model', () => {
  test.each<[string, Uint8Array, RegExp]>([
    ['an empty one', text(''), /empty/],
    ['an HTML page', text('\xef\xbb\xbf\r\n<!DOCTYPE html><title>404</title>'), /HTML/],
    ['a Git LFS pointer', text('version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n'), /git lfs pull/],
    ['a gzipped model', new Uint8Array(gzipSync(good)), /gzip/],
    ['a zip archive', text('PK\x03\x04archive/data.pkl'), /zip/],
    ['a picture', text('\x89PNG\r\n\x1a\n'), /picture/],
    ['safetensors', text('\x40\0\0\0\0\0\0\0{"w":{}}'), /safetensors/],
    ['plain text', text('Entry not found'), /starts with "Entry not found"/],
  ])('%s is named', (_, bytes, message) => expectRefusal(Session.load(bytes), 'MODEL_FORMAT', message));
});

describe('a damaged model', () => {
  test('is refused wherever it is cut off', async () => {
    // What follows the first opset only names domains that this model does not use.
    const needed = Buffer.from(good).indexOf('ai.onnx.ml') - 4;
    for (let length = 1; length < needed; length++) {
      await expectRefusal(Session.load(good.slice(0, length)), 'MODEL_INVALID', /cut off/);
    }
  });

  test('with a length that wraps around in 32 bits is refused', () =>
    expectRefusal(Session.load(text('\x08\x08\x3a\xff\xff\xff\xff\x0f')), 'MODEL_INVALID', /4294967295 bytes/));

  test('runs or gives a typed error, whichever byte is changed', async () => {
    const nodes = [
      node('Conv', 'x, w', 'a', { pads: [1, 1], strides: [2], group: 2 }),
      node('Einsum', 'a, a', 'b', { equation: 'bct,bdt->bcd' }),
      node('Gather', 'b, i', 'y', { axis: 1 }),
    ];
    const weights = { w: noise([2, 1, 2]), i: ints(1) };
    const model = makeModel({ nodes, inputs: [port('x', 'float32', [1, 2, 'n'])], weights, outputs: ['y'] });
    for (const [position, byte] of model.entries()) {
      for (const changed of [byte ^ 1, byte ^ 0x7e, 0xff]) {
        await runOnce(model.with(position, changed), { x: noise([1, 2, 5]) }).catch((error: unknown) => {
          expect(error).toBeInstanceOf(LanewiseError);
          expect(error).not.toMatchObject({ code: 'INTERNAL' });
        });
      }
    }
  });
});

describe('a model that breaks a rule', () => {
  const local = (name: string, ...calls: onnx.INodeProto[]): onnx.IFunctionProto => ({
    name,
    domain: 'local',
    opsetImport: opsets(21),
    input: ['a'],
    output: ['c'],
    node: calls,
  });
  const doubling = Array.from({ length: 40 }, (_, level) => {
    const callee = level === 0 ? 'Neg' : `local.F${String(level - 1)}`;
    return local(`F${String(level)}`, node(callee, 'a', 'b'), node(callee, 'b', 'c'));
  });
  const nested = (depth: number): onnx.INodeProto =>
    depth === 0
      ? node('Neg', 'x', 'y')
      : node('If', 'x', 'y', { then_branch: { g: graph({ nodes: [nested(depth - 1)], outputs: ['y'] }) } });
  const adding = (w: onnx.ITensorProto): Partial<ModelSpec> => ({ nodes: [node('Add', 'x, w', 'y')], weights: { w } });

  test.each<[string, Partial<ModelSpec>, string, RegExp]>([
    [
      'operators that Lanewise lacks, also in subgraphs and functions',
      {
        nodes: [
          node('First', 'x', 'a'),
          node('First', 'a', 'b'),
          node('If', 'b', 'c', {
            then_branch: { g: graph({ nodes: [node('acme.Second', 'b', 't')], outputs: ['t'] }) },
          }),
          node('local.F', 'c', 'y'),
        ],
        functions: [local('F', node('Third', 'a', 'c'))],
      },
      'UNSUPPORTED_OPERATOR',
      /"First" \(2 nodes\), "Third" \(1 node\), "acme.Second" \(1 node\)/,
    ],
    [
      'an unknown attribute',
      { nodes: [node('Relu', 'x', 'y', { leak: 1 })] },
      'UNSUPPORTED',
      /"make y" \(Relu\).*"leak"/,
    ],
    [
      'an attribute of the wrong type',
      { nodes: [node('Softmax', 'x', 'y', { axis: 'last' })] },
      'MODEL_INVALID',
      /axis/,
    ],
    ['a value that nothing gives', { nodes: [node('Add', 'x, ghost', 'y')] }, 'MODEL_INVALID', /"ghost"/],
    ['a cycle', { nodes: [node('Neg', 'a', 'y'), node('Neg', 'y', 'a')] }, 'MODEL_INVALID', /earlier node/],
    [
      'a name used twice',
      { nodes: [node('Neg', 'x', 'y'), node('Abs', 'x', 'y')] },
      'MODEL_INVALID',
      /two values.*"y"/,
    ],
    ['a missing input', { nodes: [node('Conv', 'x', 'y')] }, 'MODEL_INVALID', /input 1 is missing/],
    [
      'a complex input',
      { inputs: [{ name: 'x', type: { tensorType: { elemType: 15 } } }] },
      'UNSUPPORTED',
      /input "x".*complex128/,
    ],
    [
      'a sequence of sequences as an input',
      { inputs: [{ name: 'x', type: { sequenceType: { elemType: { sequenceType: { elemType: x.type } } } } }] },
      'UNSUPPORTED',
      /nest of containers/,
    ],
    [
      'too few bytes',
      adding({ dataType: 1, dims: [3], rawData: new Uint8Array(8) }),
      'MODEL_INVALID',
      /"w".*8 bytes.*12/,
    ],
    ['a negative size', adding({ dataType: 1, dims: [-2] }), 'MODEL_INVALID', /"w".*negative/],
    ['a weight past the limit', adding({ dataType: 1, dims: [2 ** 32, 2 ** 32] }), 'LIMIT_EXCEEDED', /"w"/],
    [
      'a large weight with no elements',
      adding({ dataType: 1, dims: [2 ** 28] }),
      'MODEL_INVALID',
      /lacks its elements/,
    ],
    [
      'a function that calls itself',
      { nodes: [node('local.F', 'x', 'y')], functions: [local('F', node('local.F', 'a', 'c'))] },
      'MODEL_INVALID',
      /calls itself/,
    ],
    [
      'functions that double 40 times',
      { nodes: [node('local.F39', 'x', 'y')], functions: doubling },
      'LIMIT_EXCEEDED',
      /nodes/,
    ],
    ['subgraphs 100 deep', { nodes: [nested(100)] }, 'LIMIT_EXCEEDED', /nested/],
    ['a bad equation', { nodes: [node('Einsum', 'x', 'y', { equation: 'i->j' })] }, 'MODEL_INVALID', /"i->j"/],
  ])('%s', (_, spec, code, message) =>
    expectRefusal(
      Session.load(makeModel({ nodes: [node('Neg', 'x', 'y')], inputs: [x], outputs: ['y'], ...spec })),
      code,
      message,
    ),
  );
});

describe('data that a node cannot use', () => {
  const data = tensorOf('int64', [3], [7, 8, 9]);

  test.each<[string, Feeds[string], string, RegExp, Feeds[string], bigint[]]>([
    ['Gather', ints(5), 'INVALID_VALUE', /"make y" \(Gather\).*5.*3/, ints(-1), [9n]],
    ['Reshape', ints(2, 2), 'SHAPE_MISMATCH', /"make y" \(Reshape\).*\[3\].*\[2, 2\]/, ints(1, 3), [7n, 8n, 9n]],
    ['Div', ints(1, 0, 1), 'INVALID_VALUE', /"make y" \(Div\).*8.*(0|zero)/, ints(7), [1n, 1n, 1n]],
  ])('%s names the node and the values, and the next run works', async (operator, bad, code, message, fine, result) => {
    const inputs = [port('data', 'int64', [3]), port('given', 'int64', ['n'])];
    const session = await Session.load(
      makeModel({ nodes: [node(operator, 'data, given', 'y')], inputs, outputs: ['y'] }),
    );
    await expectRefusal(session.run({ data, given: bad }), code, message);
    expect([...(await session.run({ data, given: fine })).y.data]).toEqual(result);
    session.dispose();
  });
});

test('a chain of 20,000 nodes in reverse order loads and runs', async () => {
  const length = 20_000;
  const name = (index: number): string => (index === 0 ? 'x' : `v${String(index)}`);
  const nodes = Array.from({ length }, (_, index) => node('Add', `${name(index)}, one`, name(index + 1))).reverse();
  const outputs = await runOnce(
    makeModel({ nodes, inputs: [x], weights: { one: floats(1) }, outputs: [name(length)] }),
    { x: floats(0) },
  );
  expect(outputs[name(length)].data[0]).toBe(length);
});
