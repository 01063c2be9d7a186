// A client that hands the cache back itself, against the same client on ONNX Runtime.
import { expect, test } from '@jest/globals';
import { memoryInfo } from 'lanewise';
import { InferenceSession, Tensor } from 'lanewise/onnxruntime';

import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import { difference } from '../onnx/compare.js';
import { noise } from '../onnx/make-model.js';
import { loadOracle } from '../onnx/oracle-session.js';
import { concatDecoder, firstFeeds, groupedDecoder, halfDecoder, mergedDecoder } from './decoders.js';
import { failure } from './failure.js';
import { runScript } from './script.js';

type Tensors = Record<string, Tensor>;
type Runner = { run(feeds: never): Promise<unknown> };

const heard = noise([1, 5, 16]);
const create = (model: Uint8Array) => InferenceSession.create(model, { intraOpNumThreads: 1 });

function nextFeeds(feeds: Tensors, outputs: Tensors, token: number): Tensors {
  const next: Tensors = { ...feeds, input_ids: new Tensor('int64', [token], [1, 1]) };
  for (const name of Object.keys(feeds)) {
    const output = outputs[name.replace(/^past(_key_values)?/, 'present')];
    if (name.startsWith('past') && output.size > 0) next[name] = output;
  }
  const length = (feeds.attention_mask?.size ?? NaN) + 1;
  if (length) next.attention_mask = new Tensor('int64', Array(length).fill(1), [1, length]);
  if (feeds.use_cache_branch) next.use_cache_branch = new Tensor('bool', [true]);
  return next;
}

/** Every step's outputs. `meddle` may change a step's feeds, knowing those of the steps before. */
async function converse(runner: Runner, model: Uint8Array, steps: number, meddle?: (all: Tensors[]) => void) {
  const feeds: Tensors[] = [firstFeeds(model, [3, 1, 4], model === mergedDecoder ? heard : undefined)];
  const outputs: Tensors[] = [];
  for (let step = 0; step < steps; step++) {
    meddle?.(feeds);
    outputs.push((await runner.run(feeds[step] as never)) as Tensors);
    feeds.push(nextFeeds(feeds[step], outputs[step], step % 50));
  }
  return outputs;
}

function expectSame(actual: Tensors[], expected: Tensors[]): void {
  const differences = expected.flatMap((outputs, step) =>
    Object.entries(outputs).flatMap(([name, tensor]) => {
      const found = difference(actual[step][name] as never, tensor as never);
      return found ? `step ${step}, ${name}: ${found}` : [];
    }),
  );
  expect(differences).toEqual([]);
  expect(actual.map(Object.keys)).toEqual(expected.map(Object.keys));
}

const MEDDLERS: Record<string, (all: Tensors[]) => void> = {
  'leaves it unread': () => undefined,
  'goes back a few steps': (all) => {
    if (all.length % 9 === 0) all[all.length - 1] = { ...all[all.length - 4], input_ids: all.at(-1)!.input_ids };
  },
  'edits it': (all) => {
    const name = Object.keys(all[0]).find((each) => each.startsWith('past'))!;
    if (all.length % 5 === 0) (all.at(-1)![name].data as Float32Array)[3] = 2;
  },
};

test.each(
  Object.entries({ Concat: concatDecoder, GroupQueryAttention: groupedDecoder, merged: mergedDecoder }).flatMap(
    ([form, model]) => Object.keys(MEDDLERS).map((habit) => [form, habit, model] as const),
  ),
)('with a %s cache, a client that %s can read every output even after release', async (_, habit, model) => {
  const [session, oracle] = [await create(model), await loadOracle(model)];
  const steps = habit === 'leaves it unread' ? 80 : 20;
  const actual = await converse(session, model, steps, MEDDLERS[habit]);
  const early = await converse(session, model, 6, MEDDLERS[habit]);
  expectSame(early, await converse(oracle, model, 6, MEDDLERS[habit]));
  await session.release();
  // The oracle's wrapper makes new tensors of the feeds, which share their data.
  expectSame(actual, await converse(oracle, model, steps, MEDDLERS[habit]));
  await oracle.release();
});

test('the caches stay ports, with their types, their checks and their place among the fetches', async () => {
  const session = await create(halfDecoder);
  expect(session.inputNames).toEqual(['input_ids', 'past_key_values.0.key', 'past_key_values.0.value']);
  expect(session.outputNames).toEqual(['logits', 'present.0.key', 'present.0.value']);
  const { 'present.0.key': key } = (await converse(session, halfDecoder, 2))[1];
  expect([key.type, key.dims, (key.data as Uint16Array).byteLength]).toEqual(['float16', [1, 2, 4, 8], 128]);

  const feeds = firstFeeds(halfDecoder, [1]);
  expect(Object.keys(await session.run(feeds, ['present.0.value']))).toEqual(['present.0.value']);
  await expect(session.run({ input_ids: feeds.input_ids })).rejects.toEqual(
    failure('INPUT_MISSING', 'past_key_values'),
  );
  await expect(session.run({ ...feeds, 'past_key_values.0.key': noise([1, 3, 1, 8], 'float16') })).rejects.toEqual(
    failure('INPUT_SHAPE', '"past_key_values.0.key" has dims [1, 3, 1, 8]'),
  );
  await session.release();
});

test('caches that a client drops unread leave the heap without waiting for the garbage collector', async () => {
  const session = await create(groupedDecoder);
  const talk = async (times: number) => {
    for (let count = 0; count < times; count++) await converse(session, groupedDecoder, 3);
    return (await memoryInfo()).inUse;
  };
  const settled = await talk(10);
  // Each conversation's cache takes 17 KB.
  expect((await talk(100)) - settled).toBeLessThan(100_000);
  await session.release();
});

test("in Node 24, an unread cache's cpuData has its class and its elements", async () => {
  const source = `import { InferenceSession, Tensor } from 'lanewise/onnxruntime';
    const session = await InferenceSession.create(Buffer.from('${Buffer.from(concatDecoder).toString('base64')}', 'base64'));
    const empty = new Tensor('float32', [], [1, 2, 0, 8]);
    const input_ids = new Tensor('int64', [3, 1, 4], [1, 3]);
    const outputs = await session.run({ input_ids, 'past_key_values.0.key': empty, 'past_key_values.0.value': empty });
    const { cpuData } = outputs['present.0.key'];
    report([cpuData instanceof Float32Array, cpuData.length, [...cpuData], Array.from(cpuData.slice())]);`;
  const [isFloats, length, ...copies] = await runScript(source, { node: findToolchain().node });
  const [{ 'present.0.key': expected }] = await converse(await loadOracle(concatDecoder), concatDecoder, 1);
  expect([isFloats, length]).toEqual([true, 48]);
  for (const copy of copies)
    expect(difference(new Tensor('float32', copy, expected.dims), expected as never)).toBeUndefined();
});
