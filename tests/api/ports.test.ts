// Inputs and outputs that are not tensors of numbers, dims that the caller replaces, and a file's own texts.
import { describe, expect, test } from '@jest/globals';
import { inspect, memoryInfo, Session, Tensor, type Value } from 'lanewise';

import { floats, ints, makeModel, mapOf, node, optionalOf, port, sequenceOf } from '../onnx/make-model.js';
import { messages } from '../onnx/protos.js';
import { failure } from './failure.js';

const strings = (...texts: string[]) => new Tensor('string', texts);
const run = async (session: Session, feeds: Parameters<Session['run']>[0]): Promise<Record<string, Value>> =>
  session.run(feeds);

describe.each([false, true])('with worker: %p', (worker) => {
  const load = (spec: Parameters<typeof makeModel>[0]) => Session.load(makeModel(spec), { worker, threads: 1 });

  test('strings cross, move and compare', async () => {
    using session = await load({
      inputs: [port('x', 'string', ['n'])],
      nodes: [node('Concat', 'x, known', 'all', { axis: 0 }), node('Equal', 'x, known', 'same')],
      weights: { known: strings('漢字') },
      outputs: ['all', 'same'],
    });
    const texts = ['', 'a\0b', '漢字', '\ufeff🚀'];
    expect(session.inputs).toEqual([{ name: 'x', type: 'string', dims: ['n'] }]);
    for (const x of [strings(...texts), texts]) {
      expect(await session.run({ x })).toEqual({
        all: strings(...texts, '漢字'),
        same: new Tensor('bool', [0, 0, 1, 0]),
      });
    }
    await expect(session.run({ x: ['a\ud800'] })).rejects.toThrow(failure('INVALID_ARGUMENT', 'not Unicode'));
    await expect(session.run({ x: [1] })).rejects.toThrow(failure('INPUT_TYPE', 'element 0 is 1'));
    await expect(session.run({ x: floats(1) })).rejects.toThrow(failure('INPUT_TYPE', 'expects string'));
  });

  test('a sequence is an array', async () => {
    using session = await load({
      inputs: [sequenceOf(port('x', 'float32')), port('last', 'float32')],
      nodes: [node('SequenceInsert', 'x, last', 'y')],
      outputs: ['y'],
    });
    expect(session.outputs).toMatchObject([{ kind: 'sequence', type: 'float32' }]);
    const last = floats(4);
    expect(await run(session, { x: [floats(1), floats(2, 3)], last })).toEqual({ y: [floats(1), floats(2, 3), last] });
    expect(await run(session, { x: [], last })).toEqual({ y: [last] });
    await expect(session.run({ x: last, last })).rejects.toThrow(failure('INPUT_TYPE', /"x".*array of tensors/));
    await expect(session.run({ x: [ints(1)], last })).rejects.toThrow(failure('INPUT_TYPE', 'sequence of float32'));
  });

  test('an optional may be null or left out', async () => {
    using session = await load({
      inputs: [optionalOf(port('x', 'float32'))],
      nodes: [node('OptionalHasElement', 'x', 'has'), node('Identity', 'x', 'y')],
      outputs: ['has', 'y'],
    });
    expect([session.inputs[0].optional, session.outputs[1].optional]).toEqual([true, true]);
    expect(await run(session, { x: floats(1) })).toEqual({ has: new Tensor('bool', [1], []), y: floats(1) });
    expect(await run(session, { x: null })).toEqual({ has: new Tensor('bool', [0], []), y: null });
    expect(await run(session, {})).toMatchObject({ y: null });
  });

  test('a map is a Map', async () => {
    const [x, y] = ['x', 'y'].map((name) => mapOf('string', port(name, 'float32')));
    using session = await load({ inputs: [x], nodes: [node('Identity', 'x', 'y')], outputs: [y] });
    expect(session.inputs).toMatchObject([{ kind: 'map', keyType: 'string', type: 'float32' }]);
    const map = new Map(Object.entries({ b: 0.5, a: 2 }));
    expect(await run(session, { x: map })).toEqual({ y: map });
    await expect(session.run({ x: new Map([[1, 2]]) })).rejects.toThrow(failure('INPUT_TYPE', 'element 0 is 1'));
    await expect(session.run({ x: floats(1) })).rejects.toThrow(failure('INPUT_TYPE', 'expected a Map'));
  });

  test.each([
    [{ classlabels_strings: ['cat', 'dog'] }, 'string', ['cat', 'dog']],
    [{ classlabels_int64s: [7, -1] }, 'int64', [7n, -1n]],
  ] as const)('ZipMap gives a Map for each row: %j', async (labels, keyType, keys) => {
    using session = await load({
      inputs: [port('x', 'float32', ['n', 'classes'])],
      nodes: [node('ai.onnx.ml.ZipMap', 'x', 'y', labels as never)],
      outputs: [sequenceOf(mapOf(keyType, port('y', 'float32')))],
    });
    const mapWith = (...values: number[]) => new Map(values.map((value, i) => [keys[i], value]));
    expect(await run(session, { x: floats(1, 2, 3, 4).reshape([2, 2]) })).toEqual({
      y: [mapWith(1, 2), mapWith(3, 4)],
    });
    expect(await run(session, { x: floats().reshape([0, 2]) })).toEqual({ y: [] });
    await expect(session.run({ x: floats(1, 2, 3).reshape([1, 3]) })).rejects.toThrow(failure('SHAPE_MISMATCH'));
  });
});

describe('strings', () => {
  test("are freed between runs, while the model's own and those of its state stay", async () => {
    const model = makeModel({
      inputs: [port('x', 'string', [1]), port('before', 'string', [1])],
      nodes: [node('Identity', 'x', 'next'), node('Concat', 'known, before, x', 'y', { axis: 0 })],
      weights: { known: strings('known') },
      outputs: ['y', 'next'],
    });
    using session = await Session.load(model, { threads: 1, state: { before: 'next' } });
    const text = (i: number) => (i < 0 ? '' : String(i).padEnd(10_000, '.'));
    const { inUse } = await memoryInfo();
    for (let i = 0; i < 200; i++) {
      expect(session.runSync({ x: [text(i)] }).y.data.join()).toBe(['known', text(i - 1), text(i)].join());
    }
    expect((await memoryInfo()).inUse - inUse).toBeLessThan(1 << 20);
  });

  test('of a model must be UTF-8, and as many as its dims say', async () => {
    const load = (dims: number[], ...stringData: Uint8Array[]) =>
      Session.load(makeModel({ nodes: [], weights: { y: { dataType: 8, dims, stringData } }, outputs: ['y'] }));
    await expect(load([1], Buffer.of(0x61, 0xe9))).rejects.toThrow(failure('INVALID_VALUE', /"a\\xe9" is not UTF-8/));
    await expect(load([2], Buffer.of(0x61))).rejects.toThrow(failure('MODEL_INVALID', 'call for 2 strings'));
  });
});

describe('the option shapes', () => {
  const model = makeModel({
    inputs: [port('x', 'float32', [1, 2])],
    nodes: [node('Neg', 'x', 'y')],
    outputs: [port('y', 'float32', [1, 2])],
  });
  const x = floats(1, 2, 3).reshape([3, 1]);

  test('is named by the error for a wrong size', async () => {
    using session = await Session.load(model);
    await expect(session.run({ x })).rejects.toThrow(failure('INPUT_SHAPE', 'option shapes'));
  });

  test("replaces an input's dims, and the outputs' follow", async () => {
    using session = await Session.load(model, { shapes: { x: ['rows', 1] } });
    expect([session.inputs[0].dims, session.outputs[0].dims]).toEqual([
      ['rows', 1],
      ['?', 1],
    ]);
    expect((await session.run({ x })).y).toEqual(floats(-1, -2, -3).reshape([3, 1]));
    expect((await inspect(model, { shapes: { x: ['rows', 1] }, dims: { rows: 5 } })).outputs[0].dims).toEqual([5, 1]);
  });

  test('must name inputs, and give sizes or names', async () => {
    await expect(Session.load(model, { shapes: { z: [1] } })).rejects.toThrow(failure('INVALID_OPTION', /"z".*"x"/));
    await expect(Session.load(model, { shapes: { x: [-1] } })).rejects.toThrow(failure('INVALID_OPTION', 'shapes'));
  });
});

test("metadata has an ONNX file's keys, whatever they are", async () => {
  const entries = [
    ['names', "{0: 'person'}"],
    ['__proto__', 'é'],
    ['', ''],
  ];
  const proto = messages.ModelProto.decode(makeModel({ nodes: [], inputs: [port('x', 'float32')], outputs: ['x'] }));
  proto.metadataProps = entries.map(([key, value]) => ({ key, value }));
  const model = messages.ModelProto.encode(proto).finish();
  using local = await Session.load(model);
  using remote = await Session.load(model, { worker: true });
  for (const { metadata } of [local, remote, await inspect(model)]) expect(Object.entries(metadata)).toEqual(entries);
});
