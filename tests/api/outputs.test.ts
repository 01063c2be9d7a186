// The run option and the load option `outputs`.
import { describe, expect, test } from '@jest/globals';
import { inspect, Session, type RunOptions, type Tensor } from 'lanewise';
import { InferenceSession } from 'lanewise/onnxruntime';

import { floats, graph, makeModel, node, noise, port, scalar } from '../onnx/make-model.js';
import { failure } from './failure.js';

const WIDE = 5000;
const x = floats(1, -2);

const model = makeModel({
  nodes: [
    node('Neg', 'x', 'hidden_layer'),
    node('Identity', 'hidden_layer', 'features'),
    node('Relu', 'features', 'small'),
    node('MatMul', 'features, w', 'large'),
    node('Shape', 'large', 'size'),
  ],
  inputs: [port('x', 'float32', ['n'])],
  outputs: ['small', 'large', 'size'],
  weights: { w: noise([2, WIDE]) },
});

const values = (outputs: Record<string, Tensor>) =>
  Object.entries(outputs).map(([name, { data }]) => [name, ...(data as Float32Array)]);

describe('the run option', () => {
  test.each([false, true])('gives only those outputs, and the next run all again (worker: %s)', async (worker) => {
    using session = await Session.load(model, { worker });
    for (let round = 0; round < 2; round++) {
      expect(values(await session.run({ x }, { outputs: ['size', 'small'] }))).toEqual([
        ['size', BigInt(WIDE)],
        ['small', 0, 2],
      ]);
      expect((await session.run({ x })).large.dims).toEqual([WIDE]);
    }
  });

  test('computes nothing else, and no tensor whose shape alone is read', async () => {
    using session = await Session.load(model);
    const operators = async (outputs: string[]) => (await session.profile({ x }, { outputs })).map(({ op }) => op);
    expect(await operators(['size'])).toEqual([]);
    expect(await operators(['small'])).not.toContain('MatMul');
    expect(session.memory().outputs).toBeLessThan(100);
    expect(await operators(['large'])).toContain('MatMul');
    expect(session.memory().outputs).toBeGreaterThanOrEqual(4 * WIDE);
  });

  test('reaches into branches, skips a node that would fail, and still carries the state', async () => {
    const branch = (suffix: string) => ({
      g: graph({
        nodes: [node('Neg', 'sum', `a${suffix}`), node('Gather', 'x, far', `b${suffix}`)],
        outputs: [port(`a${suffix}`, 'float32'), port(`b${suffix}`, 'float32')],
      }),
    });
    const branching = makeModel({
      nodes: [
        node('Add', 'x, sum', 'next'),
        node('If', 'flag', 'a, b', { then_branch: branch('1'), else_branch: branch('2') }),
        node('NonZero', 'b', 'c'),
      ],
      inputs: [
        port('x', 'float32', [2]),
        port('sum', 'float32', [2]),
        port('flag', 'bool', []),
        port('far', 'int64', []),
      ],
      outputs: ['a', 'c', 'next'],
    });
    const feeds = { x, flag: scalar('bool', 1), far: scalar('int64', 9) };
    using session = await Session.load(branching, { state: { sum: 'next' } });
    session.runSync(feeds, { outputs: ['a'] });
    await expect(session.run(feeds)).rejects.toThrow(failure('INVALID_VALUE'));
    expect(values(session.runSync(feeds, { outputs: ['a'] }))).toEqual([['a', -1, 2]]);

    using trimmed = await Session.load(branching, { state: { sum: 'next' }, outputs: ['a'] });
    trimmed.runSync(feeds);
    expect(values(trimmed.runSync(feeds))).toEqual([['a', -1, 2]]);

    const dropIn = await InferenceSession.create(branching);
    expect(Object.keys(await dropIn.run({ ...feeds, sum: x }, ['a']))).toEqual(['a']);
    await dropIn.release();
  });

  test('refuses an unknown name with the near ones, and what is no list of names', async () => {
    using session = await Session.load(model);
    await expect(session.run({ x }, { outputs: ['Smal'] })).rejects.toThrow(
      failure('INVALID_OPTION', /"Smal".*nearest names are: "small"/),
    );
    for (const outputs of [[], 'small', [1], Array(1)]) {
      await expect(session.run({ x }, { outputs } as RunOptions)).rejects.toThrow(failure('INVALID_OPTION'));
    }
    expect(Object.keys(await session.run({ x }))).toEqual(['small', 'large', 'size']);
  });
});

test.each([false, true])('an input that is only passed on stays out of the session (worker: %s)', async (worker) => {
  const passing = makeModel({
    nodes: [node('Identity', 'cache', 'same'), node('Neg', 'x', 'y')],
    inputs: [port('x', 'float32', [2]), port('cache', 'float32', ['n', 2])],
    outputs: ['y', 'same'],
  });
  using session = await Session.load(passing, { worker });
  const cache = noise([WIDE, 2]);
  const first = cache.data[0];
  const running = session.run({ x, cache }, { signal: new AbortController().signal, outputs: ['same', 'y'] });
  cache.data[0] = 9;
  const { same, y } = await running;
  expect([same.dims, same.data[0], same.data[1], y.data[0]]).toEqual([[WIDE, 2], first, cache.data[1], -1]);
  expect((await session.run({ x, cache })).same.data).toEqual(cache.data);
  expect(session.memory().outputs).toBeLessThan(100);
  await expect(session.run({ x, cache: x })).rejects.toThrow(failure('INPUT_SHAPE', 'cache'));
  await expect(session.run({ x })).rejects.toThrow(failure('INPUT_MISSING', 'cache'));
});

describe('the load option', () => {
  test('takes inner tensors by any of their names, and drops the weights of the rest', async () => {
    using session = await Session.load(model, { outputs: ['features', 'hidden_layer', 'small'] });
    expect(session.outputs[0]).toMatchObject({ name: 'features', type: 'float32', dims: ['?'] });
    expect(values(await session.run({ x }))).toEqual([
      ['features', -1, 2],
      ['hidden_layer', -1, 2],
      ['small', 0, 2],
    ]);
    expect(session.memory().weights).toBeLessThan(WIDE);
    expect((await inspect(model, { outputs: ['small'] })).parameters).toBe(0);
  });

  test('refuses an unknown name with the near ones', async () => {
    await expect(Session.load(model, { outputs: ['hidden_layers'] })).rejects.toThrow(
      failure('INVALID_OPTION', /nearest names are: "hidden_layer"/),
    );
  });
});
