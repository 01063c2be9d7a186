import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

import { expect, test } from '@jest/globals';
import { memoryInfo, Session, Tensor } from 'lanewise';

import type { ServerReport } from '../../bench/embedding-server.js';
import { floats, makeModel, node, port, scalar } from '../onnx/make-model.js';
import { tensorOf } from '../onnx/protos.js';
import { projectRoot } from '../support/index.js';
import { failure } from './failure.js';
import { addModel, layersModel } from './models.js';
import { literal, runScript } from './script.js';

const MB = 2 ** 20;
const inUse = async () => (await memoryInfo()).inUse;

/** Works in two tensors of `dims` floats, and gives one of them. */
const widen = makeModel({
  nodes: [node('Expand', 'x, dims', 'wide'), node('CumSum', 'wide, axis', 'y')],
  inputs: [port('x', 'float32', [1]), port('dims', 'int64', [1])],
  outputs: ['y'],
  weights: { axis: scalar('int64', 0) },
});
const sized = (bytes: number) => ({ x: floats(1), dims: [bytes / 4] });

test('a server returns to its usual memory after each huge request', async () => {
  const args = ['--import', 'tsx', 'bench/embedding-server.ts', '--json', '--requests', '2600'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: projectRoot });
  const { usual, mostAfterHuge, peak, timeouts } = JSON.parse(stdout) as ServerReport;
  expect(peak).toBeGreaterThan(3 * usual);
  expect(timeouts).toBeGreaterThan(0);
  expect(mostAfterHuge).toBeLessThan(1.1 * usual);
});

test('sessions that take turns work in the same memory, and a failed run gives it back', async () => {
  const sessions = await Promise.all([1, 2, 3].map(() => Session.load(widen, { threads: 1 })));
  await sessions[0].run(sized(16 * MB));
  const before = await memoryInfo();
  for (const [i, session] of sessions.entries()) {
    await session.run(sized((16 + i) * MB));
    await expect(session.run(sized(18 * MB), { observe: () => JSON.parse('{') })).rejects.toThrow(failure('CALLBACK'));
  }
  const after = await memoryInfo();
  expect(after.inUse).toBeLessThan(4 * MB);
  expect(after.reserved - before.reserved).toBeLessThan(before.reserved / 2);
  for (const session of sessions) session.dispose();
});

test('a plan that holds much goes once smaller runs have followed', async () => {
  // A range as long as the input decides a shape, so planning computes it and the plan keeps it.
  const model = makeModel({
    nodes: [
      node('Size', 'x', 'count'),
      node('Range', 'zero, count, one', 'all'),
      node('Slice', 'all, start, end', 'first'),
      node('ConstantOfShape', 'first', 'y'),
    ],
    inputs: [port('x', 'float32', ['n'])],
    outputs: ['y'],
    weights: {
      start: tensorOf('int64', [1], [1]),
      end: tensorOf('int64', [1], [2]),
      zero: scalar('int64', 0),
      one: scalar('int64', 1),
    },
  });
  using session = await Session.load(model, { threads: 1 });
  const before = await inUse();
  await session.run({ x: new Tensor(new Float32Array(MB)) });
  expect((await inUse()) - before).toBeGreaterThan(4 * MB);
  for (let run = 0; run < 10; run++) await session.run({ x: floats(1, 2) });
  expect((await inUse()) - before).toBeLessThan(MB);
});

test('after reset, a session under memoryLimit gets as far as a fresh one', async () => {
  const growing = makeModel({
    nodes: [
      node('Concat', 'past, x', 'present', { axis: 1 }),
      node('Softmax', 'present', 'p'),
      node('ReduceMax', 'p', 'y'),
    ],
    inputs: [port('x', 'float32', [1, 1, 1024]), port('past', 'float32', [1, 'past', 1024])],
    outputs: ['y', port('present', 'float32', [1, 'total', 1024])],
  });
  using session = await Session.load(growing, { threads: 1, memoryLimit: MB, state: { past: 'present' } });
  const x = new Tensor(new Float32Array(1024), [1, 1, 1024]);
  const reach = async (): Promise<number> => {
    let tokens = 0;
    const generate = async () => {
      for (; ; tokens++) await session.run({ x });
    };
    await expect(generate()).rejects.toThrow(failure('OUT_OF_MEMORY'));
    session.reset();
    return tokens;
  };
  const fresh = await reach();
  expect(fresh).toBeGreaterThan(30);
  expect([await reach(), await reach()]).toEqual([fresh, fresh]);
});

test.each([false, true])('an input past memoryLimit is refused before it is copied (worker: %p)', async (worker) => {
  const outcome = await runScript(`import { Session, Tensor } from 'lanewise';
    const options = { worker: ${worker}, memoryLimit: 2 ** 20 };
    const [add, widen] = await Promise.all([${literal(addModel)}, ${literal(widen)}].map((model) => Session.load(model, options)));
    // Its pages are never written, so only a copy would show in the resident memory.
    const huge = new ArrayBuffer(3 * 2 ** 27);
    const before = process.resourceUsage().maxRSS;
    const runs = [add.run({ x: new Tensor(new Float32Array(huge), [2 ** 25, 3]) }), widen.run({ dims: new Int32Array(huge) })];
    const errors = await Promise.all(runs.map((run) => run.catch(({ code, message }) => code + ' ' + message)));
    report([...errors, process.resourceUsage().maxRSS - before < 100_000]);`);
  const refusal = (name: string) => expect.stringMatching(`^OUT_OF_MEMORY input "${name}".*memoryLimit`);
  expect(outcome).toEqual([refusal('x'), refusal('dims'), true]);
});

test('a download is freed while it is packed, but never a part that is still needed', async () => {
  // JavaScript frees a chunk by shrinking its buffer.
  const prototype = ArrayBuffer.prototype as unknown as { resize(length: number): void };
  const { resize } = prototype;
  const x = new Tensor(new Float32Array(512).fill(1), [1, 512]);
  let [freed, freedBeforeLastLayer] = [0, 0];
  prototype.resize = function (this: ArrayBuffer, length: number) {
    freed += this.byteLength;
    resize.call(this, length);
  };
  const { set } = Object.getPrototypeOf(Uint8Array.prototype) as Uint8Array;
  Uint8Array.prototype.set = function (...args) {
    freedBeforeLastLayer = freed;
    set.apply(this, args);
  };
  try {
    using session = await Session.load(new Blob([layersModel(8, 512).slice()]), { threads: 1 });
    expect(freedBeforeLastLayer).toBeGreaterThan(4 * MB);
    expect((await session.run({ x })).y.data[7]).toBe(1);
  } finally {
    prototype.resize = resize;
    delete (Uint8Array.prototype as Partial<Uint8Array>).set;
  }

  // Two tensors lie at the same bytes of one file, and a third overlaps them.
  const at = (offset: number) => ({
    dataType: 1,
    dims: [512, 512],
    dataLocation: 1,
    externalData: [
      { key: 'location', value: 'w' },
      { key: 'offset', value: String(offset) },
    ],
  });
  const shared = makeModel({
    nodes: [
      node('MatMul', 'x, a', 'p'),
      node('MatMul', 'p, b', 'q'),
      node('MatMul', 'q, c', 'r'),
      node('MatMul', 'r, a', 'y'),
    ],
    inputs: [port('x', 'float32', [1, 512])],
    outputs: ['y'],
    weights: { a: at(0), b: at(0), c: at(MB / 2) },
  });
  const w = new Blob([new Float32Array(MB / 2).fill(1 / 512)]);
  using session = await Session.load(shared, { threads: 1, externalData: { w } });
  expect((await session.run({ x })).y.data[7]).toBe(1);
});
