import { availableParallelism } from 'node:os';

import { describe, expect, test } from '@jest/globals';
import { cpuInfo, inspect, listBackends, listOperators, memoryInfo, quantize, Session, Tensor } from 'lanewise';

import { makeModel, node, noise, port } from '../onnx/make-model.js';
import { describeWhen, needsShared, sharedPath } from '../support/index.js';
import { failure } from './failure.js';
import { addModel, ENDLESS, loopModel, ones, row, squareModel, sumModel } from './models.js';

const identityOf = (type: 'int64' | 'float16' | 'bool', dims: (number | string)[], name = 'x') =>
  makeModel({
    nodes: [node('Identity', 'x', 'y')].map((n) => ({ ...n, input: [name] })),
    inputs: [port(name, type, dims)],
    outputs: ['y'],
  });

describe.each([
  ['on this thread', false],
  ['in a worker', true],
])('a session %s', (_, worker) => {
  const load = (model: Uint8Array, options = {}) => Session.load(model, { worker, threads: 1, ...options });

  test('describes its model, and returns outputs that later runs leave alone', async () => {
    using session = await load(addModel);
    expect(session.format).toBe('onnx');
    expect(session.inputs).toEqual([{ name: 'x', type: 'float32', dims: ['rows', 3] }]);
    expect(session.outputs).toEqual([{ name: 'y', type: 'float32', dims: ['rows', 3] }]);
    const first = await session.run({ x: row(1, 2, 3) });
    await session.run({ x: row(4, 5, 6) });
    expect(first.y).toBeInstanceOf(Tensor);
    expect([first.y.dims, [...first.y.data]]).toEqual([
      [1, 3],
      [11, 22, 33],
    ]);
  });

  test('names what is wrong with the inputs, and then runs', async () => {
    using session = await load(addModel);
    const detached = row(1, 2, 3);
    structuredClone(detached.data, { transfer: [detached.data.buffer as ArrayBuffer] });
    const cases: [unknown, string, string][] = [
      [{}, 'INPUT_MISSING', '"x"'],
      [{ X: row(1, 2, 3) }, 'INPUT_UNKNOWN', 'no input "X". Its inputs: "x"'],
      [{ x: new Tensor('int32', [1, 2, 3], [1, 3]) }, 'INPUT_TYPE', 'expects float32'],
      [{ x: Float32Array.of(1, 2, 3) }, 'INPUT_TYPE', "new Tensor('float32', data, [rows, 3])"],
      [{ x: row(1, 2) }, 'INPUT_SHAPE', '[1, 2]'],
      [{ x: detached }, 'INPUT_SHAPE', 'detached'],
      [row(1, 2, 3), 'INVALID_ARGUMENT', 'by name ("x")'],
    ];
    for (const [feeds, code, message] of cases) {
      await expect(session.run(feeds as never)).rejects.toThrow(failure(code, message));
    }
    await expect(session.run({}, { timout: 1 } as never)).rejects.toThrow(
      failure('INVALID_OPTION', /"timout".*timeout/),
    );
    expect((await session.run({ x: row(0, 0, 0) })).y.data[2]).toBe(30);
  });

  test('overlapping runs take turns, and one that fails spoils no other', async () => {
    using session = await load(sumModel, { state: { sum: 'total' } });
    expect(session.inputs.map(({ name }) => name)).toEqual(['x']);
    const { signal } = new AbortController();
    const x = row(1);
    const runs = [session.run({ x }, { signal }), session.run({ x: row(1, 2) })];
    x.data[0] = 10;
    runs.push(session.run({ x }));
    x.data[0] = 100;
    session.reset();
    runs.push(session.run({ x }));
    const results = await Promise.allSettled(runs);
    const seen = results.map((result) => (result.status === 'fulfilled' ? result.value.y.data[0] : result.reason.code));
    expect(seen).toEqual([-1, 'INPUT_SHAPE', -11, -100]);
  });

  test('a timeout or an abort ends an endless loop, and the session goes on', async () => {
    using session = await load(loopModel);
    await expect(session.run(ENDLESS, { timeout: 20 })).rejects.toThrow(failure('TIMEOUT'));
    const [running, waiting] = [new AbortController(), new AbortController()];
    const runs = [running, waiting].map(({ signal }) => session.run(ENDLESS, { signal }));
    const after = session.run({ n: [3] });
    waiting.abort();
    await expect(runs[1]).rejects.toMatchObject({ name: 'AbortError' });
    setTimeout(() => running.abort(), 30);
    await expect(runs[0]).rejects.toMatchObject({ name: 'AbortError' });
    expect((await after).y.data[0]).toBe(3);
    await expect(session.run({ n: [1] }, { signal: running.signal })).rejects.toMatchObject({ name: 'AbortError' });
  });

  test('a timeout ends one long operator', async () => {
    using session = await load(squareModel);
    await expect(session.run({ x: ones(2000) }, { timeout: 1 })).rejects.toThrow(failure('TIMEOUT', 'timeout of 1 ms'));
    expect((await session.run({ x: ones(2) })).y.data[0]).toBe(2);
  });

  test('dispose rejects unfinished runs and later calls', async () => {
    const session = await load(loopModel);
    const unfinished = session.run(ENDLESS, { signal: new AbortController().signal });
    session.dispose();
    session.dispose();
    await expect(unfinished).rejects.toThrow(failure('DISPOSED'));
    await expect(session.run({ n: [1] })).rejects.toThrow(failure('DISPOSED'));
    expect(() => session.memory()).toThrow(failure('DISPOSED'));
  });

  test('reports its memory, and keeps within memoryLimit', async () => {
    const nodes = [node('MatMul', 'x, w', 'a'), node('Softmax', 'a', 'b'), node('MatMul', 'b, w', 'y')];
    const inputs = [port('x', 'float32', ['rows', 64])];
    const model = makeModel({ nodes, inputs, outputs: ['y'], weights: { w: noise([64, 64]) } });
    await expect(load(model, { memoryLimit: 1000 })).rejects.toThrow(failure('OUT_OF_MEMORY', 'memoryLimit'));
    using session = await load(model, { memoryLimit: 1 << 20 });
    await expect(session.run({ x: noise([8192, 64]) })).rejects.toThrow(failure('OUT_OF_MEMORY', 'memoryLimit'));
    await session.run({ x: noise([16, 64]) });
    const { weights, arena, peak } = session.memory();
    expect(weights).toBeGreaterThanOrEqual(64 * 64 * 4);
    expect(arena).toBeGreaterThanOrEqual(16 * 64 * 4);
    expect(peak).toBeLessThanOrEqual(1 << 20);
  });

  test('profiles each node, and shows intermediate tensors', async () => {
    using square = await load(squareModel, { backends: ['reference'] });
    const [product, ...others] = await square.profile({ x: ones(32) });
    expect(others).toEqual([]);
    expect(product).toMatchObject({ name: 'make y', op: 'MatMul', backend: 'reference', operations: 2 * 32 ** 3 });
    expect(product.gflops).toBeCloseTo(product.operations / product.time / 1e6);

    using sum = await load(sumModel, { backends: ['reference'] });
    const seen: Record<string, unknown> = {};
    await sum.run({ x: row(1), sum: row(2) }, { observe: (name, { data }) => (seen[name] = data[0]) });
    expect(seen).toEqual({ total: 3, y: -3 });
    const observe = () => JSON.parse('{');
    await expect(sum.run({ x: row(1), sum: row(2) }, { observe })).rejects.toThrow(failure('CALLBACK', 'JSON'));
  });

  test('two threads give the same bytes as one', async () => {
    const x = noise([200, 200]);
    using one = await load(squareModel);
    using two = await load(squareModel, { threads: 2 });
    expect(two.threads).toBe(Math.min(2, availableParallelism()));
    expect(
      Buffer.compare(
        ...((await Promise.all([one, two].map(async (s) => Buffer.from((await s.run({ x })).y.data.buffer)))) as [
          Buffer,
          Buffer,
        ]),
      ),
    ).toBe(0);
  });
});

describe('a session in a worker', () => {
  test('copies its inputs, unless it is told to move them', async () => {
    using session = await Session.load(addModel, { worker: true, threads: 1 });
    const x = row(1, 2, 3);
    await session.run({ x });
    expect([x.data.length, addModel.length > 0]).toEqual([3, true]);
    expect((await session.run({ x }, { transfer: true })).y.data[0]).toBe(11);
    expect(x.data.length).toBe(0);
    expect(() => session.runSync({ x: row(1, 2, 3) })).toThrow(failure('UNSUPPORTED', 'runSync'));
  });

  test('is stopped in the middle of one operator', async () => {
    using session = await Session.load(squareModel, { worker: true });
    // Seconds of work, whose result would be observed if the abort waited for the operator to end.
    const controller = new AbortController();
    const seen: string[] = [];
    const run = session.run({ x: ones(5000) }, { signal: controller.signal, observe: (name) => seen.push(name) });
    setTimeout(() => controller.abort(), 500);
    await expect(run).rejects.toMatchObject({ name: 'AbortError' });
    expect((await session.run({ x: ones(2) })).y.data[0]).toBe(2);
    expect(seen).toEqual([]);
  });
});

test('a run that is aborted at once leaves the state alone, and the session free', async () => {
  using session = await Session.load(sumModel, { state: { sum: 'total' } });
  const controller = new AbortController();
  const run = session.run({ x: row(1) }, { signal: controller.signal });
  expect(() => session.runSync({ x: row(1) })).toThrow(failure('BUSY'));
  controller.abort(new Error('my reason'));
  await expect(run).rejects.toThrow('my reason');
  expect(session.runSync({ x: row(2) }).y.data[0]).toBe(-2);
});

describe('inputs', () => {
  test('an int64 input takes numbers in any form', async () => {
    using session = await Session.load(identityOf('int64', ['batch', 'tokens']));
    for (const x of [
      [1, 2],
      Int32Array.of(1, 2),
      new Tensor('int32', [1, 2], [1, 2]),
      { type: 'int64', data: [1, 2], dims: [1, 2] },
    ]) {
      expect(session.runSync({ x }).y).toEqual(new Tensor('int64', BigInt64Array.of(1n, 2n), [1, 2]));
    }
    expect(() => session.runSync({ x: [0.5] })).toThrow(failure('INPUT_TYPE', 'input "x": element 0 is 0.5'));
  });

  test('dims [1] do for a scalar, and any non-zero byte for true', async () => {
    using session = await Session.load(identityOf('bool', []));
    expect(session.runSync({ x: new Tensor('bool', Uint8Array.of(255), [1]) }).y).toEqual(new Tensor('bool', [1], []));
  });

  test('may be outputs too, under any name', async () => {
    const model = makeModel({ nodes: [], inputs: [port('__proto__', 'int64', [1])], outputs: ['__proto__'] });
    using session = await Session.load(model);
    expect(Object.entries(session.runSync({ ['__proto__']: [7] }))).toEqual([['__proto__', new Tensor('int64', [7])]]);
  });

  test.each(['__proto__', 'constructor', 'naïve 🚀'])('may be named %s', async (name) => {
    using session = await Session.load(identityOf('int64', [1], name));
    expect(session.runSync({ [name]: [7] }).y.data[0]).toBe(7n);
    expect(() => session.runSync({})).toThrow(failure('INPUT_MISSING'));
  });
});

describe('options', () => {
  test.each<[unknown, RegExp]>([
    [{ thread: 2 }, /no option "thread". Valid options: threads,/],
    ...[0, -1, 1.5, '2', NaN, null].map((threads): [unknown, RegExp] => [
      { threads },
      /"threads" must be a positive integer/,
    ]),
    [{ memoryPolicy: 'small' }, /"normal" or "minimize"/],
    [{ backends: ['gpu'] }, /"gpu".*simd, reference/],
    [{ backendOptions: { gpu: {} } }, /"gpu".*simd, reference/],
    [{ backendOptions: { simd: { exactRouding: true } } }, /"exactRouding".*exactRounding/],
    [{ backendOptions: { simd: { exactRounding: 1 } } }, /"exactRounding" takes a bool/],
    [{ backendOptions: { simd: { exactRounding: [] } } }, /"exactRounding".*array/],
    [{ state: { x: 'z' } }, /"z"/],
    ['fast', /plain object/],
  ])('%j is refused', async (options, message) => {
    await expect(Session.load(addModel, options as never)).rejects.toThrow(failure('INVALID_OPTION', message));
  });

  test('a thread count above the cores is capped and reported', async () => {
    using session = await Session.load(addModel, { threads: 1000, memoryPolicy: undefined });
    expect(session.threads).toBe(Math.min(availableParallelism(), 64));
    expect(session.threadsReason).toContain('1000');
  });
});

describe('information', () => {
  test('of the machine, the backends and the operators', async () => {
    expect(await cpuInfo()).toMatchObject({ cores: availableParallelism(), threads: availableParallelism() });
    const backends = await listBackends();
    expect(backends.map(({ id }) => id)).toEqual(['simd', 'reference']);
    expect(backends[0].options).toContainEqual(
      expect.objectContaining({ name: 'exactRounding', type: 'bool', default: false }),
    );
    const { onnx, tflite, mxnet } = await listOperators();
    expect([onnx.includes('Conv'), tflite.includes('CONV_2D'), mxnet.includes('Convolution')]).toEqual([
      true,
      true,
      true,
    ]);
  });

  test('inspect counts operators, and lists those that are lacking', async () => {
    expect(await inspect(addModel)).toMatchObject({ format: 'onnx', parameters: 3, weightBytes: 12, problem: '' });
    const nodes = [node('Neg', 'x', 'a'), node('Blur', 'a', 'b'), node('Blur', 'b', 'y')];
    const { operators, problem } = await inspect(makeModel({ nodes, inputs: [port('x', 'float32')], outputs: ['y'] }));
    expect(operators).toEqual([
      { name: 'Blur', count: 2, supported: false },
      { name: 'Neg', count: 1, supported: true },
    ]);
    expect(problem).toContain('registerOperator');
  });

  test('the heap is flat over runs, failures and whole sessions', async () => {
    using session = await Session.load(addModel, { threads: 1 });
    const exercise = async (runs: number) => {
      for (let i = 0; i < runs; i++) {
        await session.run({ x: row(1, 2, 3) });
        await session.run({ x: row(1) }).catch(() => undefined);
        if (i % 10 === 0) (await Session.load(squareModel, { threads: 1 })).dispose();
      }
      return (await memoryInfo()).inUse;
    };
    const before = await exercise(10);
    expect((await exercise(1000)) - before).toBeLessThan(1000);
  });
});

describeWhen([needsShared], 'published models', () => {
  test('a quantized input reports its parameters, which quantize takes', async () => {
    using session = await Session.load(sharedPath('models/tflite/resnet8_cifar10_int8.tflite'));
    const [input] = session.inputs;
    // The model takes pixels from 0 to 255, shifted into int8.
    expect(input.quantization).toEqual({ scales: [1], zeroPoints: [-128], axis: 0 });
    const pixels = quantize(new Tensor(new Float32Array(32 * 32 * 3).fill(200), [1, 32, 32, 3]), input);
    expect(pixels.data[0]).toBe(72);
    expect(Object.values(await session.run({ [input.name]: pixels }))[0].dims).toEqual([1, 10]);
  });
});
