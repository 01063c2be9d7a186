// The wasm memory at its edges: high addresses, a full heap, and the stack.
import { afterEach, describe, expect, test } from '@jest/globals';
import {
  compileWasm,
  configure,
  getFunction,
  inspect,
  listBackends,
  memoryInfo,
  pixelsToTensor,
  registerOperator,
  Session,
  type Tensor,
} from 'lanewise';

import { failure } from '../api/failure.js';
import { addModel, loopModel, ones, row, squareModel } from '../api/models.js';
import { caseNamed, sourceOf, tensorsOf } from '../formats/fixtures.js';
import { type Case, readCases } from '../support/cases.js';
import { hookModel, nestedModel } from './models.js';
import { type Probe, probeNextInstance } from './wasm-probe.js';

let probe: Probe;

async function startInstance(maximumBytes?: number): Promise<void> {
  // A model that needed more than the usual module would move on to another instance.
  configure({ wasm: await compileWasm({ full: true }) });
  probe = await probeNextInstance(maximumBytes);
}

afterEach(() => probe.dispose());
registerOperator(
  'local.Same',
  ([x]) => [x.dims],
  ([x]) => [x],
);

async function runCase(entry: Case): Promise<Record<string, Tensor>> {
  using session = await Session.load(sourceOf(entry), { threads: 2, signature: entry.signature });
  return await session.run(tensorsOf(entry.runs[0].inputs));
}

async function runOnce(model: Uint8Array, feeds: Parameters<Session['run']>[0], options = {}): Promise<Tensor> {
  using session = await Session.load(model, { threads: 1 });
  return Object.values(await session.run(feeds, options))[0];
}

/** Between them, all the ways in which values cross. */
const ACTIONS: Record<string, () => Promise<unknown>> = {
  ONNX: () => runOnce(loopModel, { n: [3] }, { observe: () => 0, signal: AbortSignal.any([]) }),
  TFLite: () => runCase(readCases('formats/tflite_models.json.gz')[0]),
  MXNet: () => runCase(caseNamed('mxnet_models', 'a face network from Module')),
  "a user's operator": () => runOnce(hookModel('local.Same'), { x: row(1, 2) }),
  'a wrong input': () => runOnce(addModel, { x: row(1) }).catch(keepUnlessFull),
  'a damaged model': () => inspect(addModel.subarray(0, 40)).catch(keepUnlessFull),
  pixels: () => pixelsToTensor({ data: Uint8Array.of(1, 2, 3, 4), width: 2, height: 2 }, { width: 9, height: 9 }),
  information: listBackends,
  async 'packed values'() {
    using apply = await getFunction('function.apply');
    const values = ['é🚀\0'.repeat(500), { key: [2n ** 63n, row(1)] }, Uint8Array.of(1)];
    return apply((...given: unknown[]) => given, ...values);
  },
};

function keepUnlessFull(error: any): string {
  if (error.code === 'OUT_OF_MEMORY') throw error;
  return `${error.code} ${error.message}`;
}

// Other tests hold the answers at low addresses to their oracles.
test('above 2 GB, and in the last 64 MB, everything gives the same answer as below', async () => {
  const files = ['formats/tflite_models', 'formats/mxnet_models', 'quantized/onnx_cases', 'quantized/tflite_cases'];
  const cases = files.flatMap((file) => readCases(`${file}.json.gz`)).filter(({ refusal }) => !refusal);
  const answersAbove = async (floor: number) => {
    await startInstance();
    probe.fill(floor);
    expect(probe.malloc(1)).toBeGreaterThanOrEqual(floor);
    const answers: unknown[] = [];
    for (const action of Object.values(ACTIONS)) answers.push(await action());
    for (const entry of cases) answers.push(await runCase(entry));
    probe.dispose();
    return JSON.stringify(answers, (_, value) => (typeof value === 'bigint' ? String(value) : value));
  };
  const low = await answersAbove(0);
  for (const floor of [2 ** 31, 2 ** 32 - 2 ** 26 - 2 ** 23]) expect((await answersAbove(floor)) === low).toBe(true);
});

describe('a full heap', () => {
  /** Runs `action` with one free block of this size. */
  async function withRoom<T>(bytes: number, action: () => Promise<T>): Promise<T> {
    const room = bytes && probe.malloc(bytes);
    const blocks = probe.fill();
    probe.free(room);
    return action().finally(() => blocks.forEach((block) => probe.free(block)));
  }

  test.each(Object.entries(ACTIONS))(
    'is OUT_OF_MEMORY wherever it strikes, and leaks nothing: %s',
    async (_, action) => {
      await startInstance(16 << 20);
      const expected = await action();
      const before = { inUse: (await memoryInfo()).inUse, handles: probe.handles() };
      const outcomes = [];
      for (let room = 0; outcomes.length === 0 || outcomes.at(-1) === 'OUT_OF_MEMORY'; room += 8 + (room >> 4)) {
        outcomes.push(await withRoom(room, action).catch((error) => error.code));
      }
      expect(outcomes.at(-1)).toEqual(expected);
      expect(outcomes.length).toBeGreaterThan(20);
      expect({ inUse: (await memoryInfo()).inUse, handles: probe.handles() }).toEqual(before);
      // A failed allocation that went unnoticed would have been written here.
      expect(new Uint8Array(probe.memory.buffer, 0, 1024).some(Boolean)).toBe(false);
    },
  );

  test('spares the sessions that are there, and has room again after a dispose', async () => {
    await startInstance(32 << 20);
    const sessions: Session[] = [];
    const add = async () => {
      sessions.push(await Session.load(squareModel, { threads: 2 }));
      await sessions.at(-1)!.run({ x: ones(400) });
    };
    await expect(
      (async () => {
        for (;;) await add();
      })(),
    ).rejects.toThrow(failure('OUT_OF_MEMORY', 'Dispose'));
    expect(sessions.length).toBeGreaterThan(5);
    // Sessions share their working memory, so each holds less than a run takes.
    await withRoom(0, async () => sessions.splice(1, sessions.length >> 1).forEach((session) => session.dispose()));
    await add();
    expect((await sessions[0].run({ x: ones(400) })).y.data.at(-1)).toBe(400);
    for (const session of sessions) session.dispose();
  });
});

describe('the stack', () => {
  /** The stack follows the static data and grows towards them, so its unused part is the first long run of zeros. */
  function findUnused(): { start: number; size: number } {
    const bytes = new Uint8Array(probe.memory.buffer);
    for (let start = 0, end = 0; ; start = ++end) {
      while (bytes[end] === 0) end++;
      if (end - start > 1 << 17) return { start, size: end - start };
    }
  }
  const unusedStack = (): number => findUnused().size;

  test('is less than half used at the nesting limit, which is what each call is sure to get', async () => {
    await startInstance();
    const atStart = unusedStack();
    expect(atStart).toBeGreaterThan(1_000_000);
    const feeds = { x: row(1), go: { type: 'bool', data: [1], dims: [] } };
    expect(await runOnce(nestedModel(63), feeds)).toEqual(row(-1));
    await expect(runOnce(nestedModel(200), feeds)).rejects.toThrow(failure('LIMIT_EXCEEDED'));
    using echo = await getFunction('value.echo');
    echo(JSON.parse('['.repeat(64) + ']'.repeat(64)));
    expect(atStart - unusedStack()).toBeLessThan(400_000);
  });

  test('refuses a call that would get less than half of it', async () => {
    await startInstance();
    using echo = await getFunction('value.echo');
    const bottom = findUnused().start & ~15;
    probe.moveStack(bottom + 400_000);
    expect(() => echo(1)).toThrow(failure('LIMIT_EXCEEDED', 'for its stack'));
    probe.moveStack(bottom + 700_000);
    expect(echo(1)).toBe(1);
  });

  test('does not overflow when loads at that limit are nested in each other', async () => {
    await startInstance();
    const atStart = unusedStack();
    using create = await getFunction('session.create');
    const model = nestedModel(63, 'local.Unknown');
    const load = (): unknown => create(model, { findOperator: load });
    expect(load).toThrow(failure('LIMIT_EXCEEDED', 'nested'));
    expect(unusedStack()).toBeLessThan(atStart);
    expect(await runOnce(addModel, { x: row(1, 2, 3) })).toEqual(row(11, 22, 33));
  });
});
