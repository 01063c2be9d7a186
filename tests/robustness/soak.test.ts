import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

import { expect, test } from '@jest/globals';

import type { Reading } from '../../bench/soak.js';
import { addModel, loopModel } from '../api/models.js';
import { literal, runScript } from '../api/script.js';
import { floats, ints, makeModel, node, port } from '../onnx/make-model.js';
import { projectRoot } from '../support/index.js';

/** The allocator adds to a block a remainder that is too small to use, and which blocks have one varies. */
const ALLOCATOR_SLACK = 1024;

/** Reserves 256 MB for a run, and writes none of it if the index is out of range. */
const wideModel = makeModel({
  nodes: [node('Gather', 'one, at', 'picked'), node('Expand', 'picked, dims', 'wide'), node('Softmax', 'wide', 'y')],
  inputs: [port('at', 'int64', [1])],
  outputs: ['y'],
  weights: { one: floats(1), dims: ints(2 ** 26) },
});

test('runs and loads of all kinds, with failures, leave every count flat', async () => {
  const args = ['--import', 'tsx', 'bench/soak.ts', '--json', '--runs', '20000', '--cycles', '400'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: projectRoot });
  const [, first, ...later] = JSON.parse(stdout) as Reading[];
  const { wasmSize, embindHandles, descriptors, workers } = first;
  expect(later).toHaveLength(8);
  for (const reading of later) {
    expect(reading).toMatchObject({ wasmSize, embindHandles, descriptors, workers });
    expect(reading.wasmInUse - first.wasmInUse).toBeLessThan(ALLOCATOR_SLACK);
  }
});

test('the shared memories of ended instances and workers are collected without being asked for', async () => {
  const [made, kept] = await runScript(`
    import { configure, Session } from 'lanewise';
    const memories = [];
    const remember = (memory) => memory && memories.push(new WeakRef(memory));
    process.on('worker', (worker) => worker.on('message', ({ event }) => remember(event?.memory)));
    const { instantiate } = WebAssembly;
    WebAssembly.instantiate = (module, imports) => (remember(imports.env.memory), instantiate(module, imports));
    for (let i = 0; i < 12; i++) {
      const session = await Session.load(${literal(wideModel)}, { threads: 1, worker: i % 2 === 0 });
      await session.run({ at: [9] }, { signal: AbortSignal.any([]) }).catch(() => undefined);
      session.dispose();
      configure({ wasm: undefined });
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    report([memories.length, memories.filter((memory) => memory.deref()).length]);`);
  expect(made).toBe(12);
  expect(kept).toBeLessThan(5);
});

test("nothing keeps a model's bytes after a load, or a forgotten session whose callback threw", async () => {
  const kept = await runScript(`
    import { Session } from 'lanewise';
    const isKept = async (reference) => {
      for (let i = 0; i < 3; i++) await new Promise((resolve) => setTimeout(resolve, 10)).then(gc);
      return reference.deref() !== undefined;
    };
    async function load() {
      const bytes = ${literal(addModel)};
      globalThis.lasting = await Session.load(bytes, { threads: 1 });
      return new WeakRef(bytes.buffer);
    }
    async function forget() {
      const session = await Session.load(${literal(loopModel)}, { threads: 1 });
      await session.run({ n: [1] }, { observe: () => session.absent() }).catch(() => undefined);
      return new WeakRef(session);
    }
    report([await isKept(await load()), await isKept(await forget())]);`);
  expect(kept).toEqual([false, false]);
});
