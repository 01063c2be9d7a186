// Fails each allocation of a load and a run in turn. The module is `npm run build:faults`'s, which links the objects
// that ship with another allocator.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import {
  configure,
  inspect,
  LanewiseError,
  memoryInfo,
  Session,
  type LoadOptions,
  Tensor,
  type TensorType,
} from 'lanewise';
import { getFunction } from 'lanewise/ffi';

import { wasmFiles } from '../../scripts/bundle/wasm-file.js';
import { projectRoot } from '../../scripts/process.js';
import { addModel } from '../api/models.js';
import { sourceOf, tensorsOf } from '../formats/fixtures.js';
import { floats, graph, ints, makeModel, node, noise, port, scalar } from '../onnx/make-model.js';
import { tensorOf } from '../onnx/protos.js';
import { readCases } from '../support/cases.js';

interface Job {
  name: string;
  source: Parameters<typeof Session.load>[0];
  feeds: Record<string, Tensor<TensorType>>;
  options?: LoadOptions;
}

/** For a longer search: takes one in this many of the fixtures, instead of a convolution from each file. */
const EVERY = Number(process.env.LANEWISE_ALLOCATIONS_EVERY ?? 0);

const body = graph({
  inputs: [port('i', 'int64', []), port('go', 'bool', []), port('v', 'float32', ['n'])],
  nodes: [node('Identity', 'go', 'again'), node('Concat', 'v, v', 'longer', { axis: 0 }), node('Size', 'v', 'size')],
  outputs: ['again', 'longer', 'size'],
});

const JOBS: Job[] = [
  {
    name: 'an ONNX convolution',
    source: makeModel({
      inputs: [port('x', 'float32', [1, 8, 'h', 'w'])],
      nodes: [node('Conv', 'x, w', 'c', { pads: [1, 1, 1, 1] }), node('Add', 'c, x', 'a'), node('Relu', 'a', 'y')],
      weights: { w: noise([8, 8, 3, 3]) },
      outputs: ['y'],
    }),
    feeds: { x: noise([1, 8, 6, 6]) },
  },
  {
    name: 'an ONNX loop and sequence',
    source: makeModel({
      inputs: [port('x', 'float32', ['n'])],
      nodes: [
        node('Loop', 'trips, , x', 'grown, sizes', { body: { g: body } }),
        node('SplitToSequence', 'grown', 'parts'),
        node('ConcatFromSequence', 'parts', 'y', { axis: 0 }),
      ],
      weights: { trips: scalar('int64', 2) },
      outputs: ['y', 'sizes'],
    }),
    feeds: { x: floats(1, 2) },
  },
  {
    name: 'strings',
    source: makeModel({
      inputs: [port('x', 'string', ['n'])],
      nodes: [node('Concat', 'x, known', 'all', { axis: 0 }), node('StringSplit', 'all', 'y, counts')],
      weights: { known: new Tensor('string', ['a text that is too long to lie within a std::string']) },
      outputs: ['y', 'counts'],
    }),
    feeds: { x: new Tensor('string', ['another one, with an é and a \0 in it']) },
  },
  {
    name: 'a state that grows',
    source: makeModel({
      inputs: [port('x', 'float32', [1]), port('past', 'float32', ['n'])],
      nodes: [node('Concat', 'past, x', 'present', { axis: 0 }), node('Tile', 'present, twice', 'y')],
      weights: { twice: ints(2) },
      outputs: ['y', 'present'],
    }),
    feeds: { x: floats(5) },
    options: { state: { past: 'present' } },
  },
];

for (const file of [
  'formats/tflite_operators',
  'formats/mxnet_operators',
  'quantized/onnx_cases',
  'quantized/tflite_cases',
]) {
  const cases = readCases(`${file}.json.gz`).filter(({ refusal }) => !refusal);
  const chosen = EVERY
    ? cases.filter((_, i) => i % EVERY === 0)
    : [cases.find(({ name }) => /conv/i.test(name)) ?? cases[0]];
  for (const entry of chosen) {
    const [name, options] = [`${file}: ${entry.name}`, { signature: entry.signature }];
    JOBS.push({ name, source: sourceOf(entry), feeds: tensorsOf(entry.runs[0].inputs), options });
  }
}

const row = tensorOf('float32', [1, 3], [1, 2, 3]);
let bystander: Session;
let failAllocations: Awaited<ReturnType<typeof getFunction>>;
beforeAll(async () => {
  const shipped = readFileSync(join(projectRoot, 'dist/lanewise-plain.wasm'), 'latin1');
  const [, buildId] = /lanewise ([\d.]+\+\w{8})/.exec(shipped)!;
  const linked = readFileSync(join(projectRoot, 'build/wasm/faults/lanewise-faults.wasm'));
  configure({ wasm: wasmFiles(linked, buildId, 'full-plain')['lanewise-full-plain.wasm'] });
  bystander = await Session.load(addModel, { threads: 1 });
  failAllocations = await getFunction('test.failAllocations');
});
afterAll(() => {
  failAllocations.dispose();
  bystander.dispose();
});

const isOutOfMemory = (error: unknown): boolean => error instanceof LanewiseError && error.code === 'OUT_OF_MEMORY';

const bytesOf = (outputs: Record<string, Tensor>): string =>
  JSON.stringify(
    Object.values(outputs).map(({ dims, data }) => [
      dims,
      Array.isArray(data) ? data : Buffer.from(data.buffer).toString('hex'),
    ]),
  );

/** Ends the failures, and counts those that struck earlier. Its own call needs memory too. */
function stopFailing(): number {
  for (let refusals = 0; ; refusals++) {
    try {
      return Number(failAllocations(0, 0)) - refusals;
    } catch (error) {
      if (!isOutOfMemory(error)) throw error;
    }
  }
}

/** What `work` gives when `count` allocations fail from the one after `after` on: undefined if it ran out of memory. */
async function failing<T>(after: number, count: number, work: () => Promise<T>) {
  failAllocations(after, count);
  const [outcome] = await Promise.allSettled([work()]);
  const struck = stopFailing() > 0;
  if (outcome.status === 'fulfilled') return { struck, value: outcome.value };
  if (struck && isOutOfMemory(outcome.reason)) return { struck };
  throw new Error(`With allocation ${after} failing: ${String(outcome.reason)}`);
}

/** Calls `attempt` for each allocation until none is left to fail, and returns how many there were. */
async function forEachAllocation(attempt: (after: number, count: number) => Promise<boolean>): Promise<number> {
  await attempt(2 ** 30, 1);
  const { inUse } = await memoryInfo();
  // A full heap also fails the allocations that follow, those of the error's message among them.
  for (let after = 0; ; after++) {
    for (const count of EVERY ? [1, 30] : [after % 2 === 0 ? 1 : 30]) {
      const struck = await attempt(after, count);
      const leaked = (await memoryInfo()).inUse - inUse;
      if (leaked !== 0) throw new Error(`With allocation ${after} failing, ${leaked} bytes leaked.`);
      if (!struck) return after;
    }
  }
}

describe.each(JOBS)('each allocation may fail for $name', ({ source, feeds, options }) => {
  const load = () => Session.load(source, { threads: 1, ...options });
  let expected: string;
  beforeAll(async () => {
    using session = await load();
    expected = bytesOf(await session.run(feeds));
  });
  afterEach(async () => {
    expect([...(await bystander.run({ x: row })).y.data]).toEqual([11, 22, 33]);
  });

  test('in a load', async () => {
    const allocations = await forEachAllocation(async (after, count) => {
      const { struck, value } = await failing(after, count, load);
      using session = value;
      if (session) expect(bytesOf(await session.run(feeds))).toBe(expected);
      return struck;
    });
    expect(allocations).toBeGreaterThan(50);
  });

  test('in a run, and the session is as it was', async () => {
    const allocations = await forEachAllocation(async (after, count) => {
      using session = await load();
      const { struck, value } = await failing(after, count, () => session.run(feeds));
      expect([after, bytesOf(value ?? (await session.run(feeds)))]).toEqual([after, expected]);
      return struck;
    });
    expect(allocations).toBeGreaterThan(5);
  });
});

test('each allocation may fail in inspect, and in a run that is observed', async () => {
  const [{ source, feeds }] = JOBS;
  const allocations = await forEachAllocation(async (after, count) => {
    using session = await Session.load(source, { threads: 1 });
    const work = () => inspect(source).then(() => session.run(feeds, { observe: () => undefined }));
    return (await failing(after, count, work)).struck;
  });
  expect(allocations).toBeGreaterThan(50);
});
