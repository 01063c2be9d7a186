// Small files that ask for much. Each is refused, or put off until a run, before the memory is spent.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { inspect, memoryInfo, Session, type LanewiseError } from 'lanewise';
import type { onnx } from 'onnx-proto';

import { failure } from '../api/failure.js';
import { addModel } from '../api/models.js';
import { floats, graph, ints, makeModel, node, noise, opsets, port, scalar } from '../onnx/make-model.js';
import { encodeTensor, messages, tensorOf } from '../onnx/protos.js';
import { projectRoot } from '../support/index.js';

const MB = 2 ** 20;
const x = port('x', 'float32', [1]);
const count = (length: number): number[] => Array.from({ length }, (_, index) => index);
const NO_PARAMS = new Uint8Array(new BigUint64Array([0x112n, 0n, 0n, 0n]).buffer);

const row = tensorOf('float32', [1, 3], [1, 2, 3]);
let bystander: Session;
beforeAll(async () => {
  bystander = await Session.load(addModel, { threads: 1 });
});
afterAll(() => {
  bystander.dispose();
});

/** The wasm memory never shrinks, so its size shows the most that was ever held. */
async function expectNeverHeld(bytes: number): Promise<void> {
  expect((await memoryInfo()).reserved).toBeLessThan(bytes);
  expect([...(await bystander.run({ x: row })).y.data]).toEqual([11, 22, 33]);
}

describe('before any memory is spent, it refuses', () => {
  const withWeight = (weight: onnx.ITensorProto) =>
    makeModel({ inputs: [x], nodes: [node('Add', 'x, w', 'y')], weights: { w: weight }, outputs: ['y'] });
  const sparse = {
    irVersion: 10,
    opsetImport: opsets(21),
    graph: {
      ...graph({ inputs: [x], nodes: [node('Add', 'x, w', 'y')], outputs: ['y'] }),
      sparseInitializer: [{ values: encodeTensor(floats(1), 'w'), indices: encodeTensor(ints(0)), dims: [500 * MB] }],
    },
  };

  test.each<[string, Parameters<typeof Session.load>[0], string, RegExp]>([
    ['a weight past the limit', withWeight({ dataType: 1, dims: [MB, MB] }), 'LIMIT_EXCEEDED', /one tensor/],
    ['a large weight with no data', withWeight({ dataType: 1, dims: [400 * MB] }), 'MODEL_INVALID', /"w"/],
    ['nine axes', withWeight({ dataType: 1, dims: count(9).fill(1), floatData: [1] }), 'LIMIT_EXCEEDED', /limit is 8/],
    ['a huge sparse weight', messages.ModelProto.encode(sparse).finish(), 'LIMIT_EXCEEDED', /model of 1\d\d bytes/],
    [
      'deep JSON',
      { symbol: Buffer.from(`{"nodes":${'['.repeat(MB)}`), params: NO_PARAMS },
      'LIMIT_EXCEEDED',
      /64 deep/,
    ],
    ['long JSON', { symbol: Buffer.alloc(33 * MB, '{'), params: NO_PARAMS }, 'LIMIT_EXCEEDED', /33554432/],
  ])('%s', async (_, source, code, message) => {
    await expect(Session.load(source, { threads: 1 })).rejects.toThrow(failure(code, message));
    await expectNeverHeld(16 * MB);
  });
});

describe('memoryLimit', () => {
  const options = { threads: 1, memoryLimit: 4 * MB };

  test('counts the graph as well as its tensors', async () => {
    const nodes = count(50_000).map((i) => node('Neg', i === 0 ? 'x' : `v${i}`, `v${i + 1}`));
    const model = makeModel({ inputs: [x], nodes, outputs: ['v50000'] });
    await expect(Session.load(model, options)).rejects.toThrow(failure('OUT_OF_MEMORY', 'memoryLimit'));
    await expectNeverHeld(16 * MB);
  });

  test('counts what a loop gathers, however small each part is, and the session runs again', async () => {
    const body = graph({
      inputs: [port('i', 'int64', []), port('go', 'bool', [])],
      nodes: [node('Identity', 'go', 'again'), node('Equal', 'i, i', 'flag')],
      outputs: ['again', 'flag'],
    });
    const model = makeModel({
      inputs: [port('n', 'int64', [])],
      nodes: [node('Loop', 'n, ', 'y', { body: { g: body } })],
      outputs: ['y'],
    });
    using session = await Session.load(model, options);
    for (let round = 0; round < 3; round++) {
      await expect(session.run({ n: scalar('int64', MB) })).rejects.toThrow(failure('OUT_OF_MEMORY', 'memoryLimit'));
      expect([...(await session.run({ n: scalar('int64', 2) })).y.data]).toEqual([1, 1]);
    }
    await expectNeverHeld(16 * MB);
  });

  test('is not used up by failures', async () => {
    using session = await Session.load(addModel, { threads: 1, memoryLimit: 4096 });
    const codes = new Set<string>();
    const x = noise([1, 2]);
    for (let run = 0; run < 10_000; run++) await session.run({ x }).catch(({ code }: LanewiseError) => codes.add(code));
    expect([...codes]).toEqual(['INPUT_SHAPE']);
    expect([...(await session.run({ x: row })).y.data]).toEqual([11, 22, 33]);
  });
});

describe('constant folding', () => {
  const reduced = (nodes: onnx.INodeProto[], last: string, weights = {}) =>
    makeModel({
      inputs: [x],
      nodes: [...nodes, node('Add', `x, ${last}`, 's'), node('ReduceMax', 's', 'y')],
      weights,
      outputs: ['y'],
    });

  test('leaves a constant that doubles and doubles to the run', async () => {
    const nodes = count(28).map((i) => node('Concat', `v${i}, v${i}`, `v${i + 1}`, { axis: 0 }));
    using session = await Session.load(reduced(nodes, 'v28', { v0: floats(1) }), { threads: 1 });
    expect(session.memory().peak).toBeLessThan(100 * MB);
  });

  test('has one budget for all subgraphs and passes', async () => {
    const large = (name: string) => ({
      g: graph({
        nodes: [node('ConstantOfShape', 'dims', `${name} c`), node('Add', `x, ${name} c`, name)],
        outputs: [name],
      }),
    });
    const choices = count(40).map((i) =>
      node('If', 'flag', `v${i}`, { then_branch: large(`a${i}`), else_branch: large(`b${i}`) }),
    );
    const nodes = [
      node('Cast', 'x', 'flag', { to: 9 }),
      ...choices,
      node(
        'Sum',
        count(40)
          .map((i) => `v${i}`)
          .join(),
        'all',
      ),
    ];
    using session = await Session.load(reduced(nodes, 'all', { dims: ints(3 * MB) }), { threads: 1 });
    expect(session.memory().weights).toBeLessThanOrEqual(256 * MB);
  });

  test('ends when it takes out of all proportion to the file', async () => {
    const call = (name: string, from: string, to: string) => node(`local.${name}`, from, to);
    const functions = count(16).map((level) => ({
      name: `f${level}`,
      domain: 'local',
      input: ['a'],
      output: ['c'],
      opsetImport: opsets(21),
      node: level === 0 ? [node('Neg', 'a', 'c')] : [call(`f${level - 1}`, 'a', 'b'), call(`f${level - 1}`, 'b', 'c')],
    }));
    const nodes = [node('ConstantOfShape', 'dims', 'zeros'), call('f15', 'zeros', 'y')];
    const model = makeModel({ inputs: [x], nodes, functions, weights: { dims: ints(MB / 4) }, outputs: ['y'] });
    await expect(inspect(model)).rejects.toThrow(failure('LIMIT_EXCEEDED', 'steps'));
  });
});

test('the table of limits names each one in the code', () => {
  const [code, table] = ['src/base/limits.h', 'docs/limits.md'].map((file) =>
    readFileSync(join(projectRoot, file), 'utf8'),
  );
  const names = [...code.matchAll(/constexpr \w+ (k\w+)/g)].map(([, name]) => name);
  expect(names.length).toBeGreaterThan(5);
  expect(names.filter((name) => !table.includes(`\`${name}\``))).toEqual([]);
});
