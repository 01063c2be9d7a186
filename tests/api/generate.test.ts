import { describe, expect, test } from '@jest/globals';
import { generate, type GenerateOptions, type LoadOptions, type Prompt, Session, Tensor } from 'lanewise';

import { noise } from '../onnx/make-model.js';
import {
  concatDecoder,
  encoder,
  groupedDecoder,
  halfDecoder,
  mergedDecoder,
  oracleLogits,
  oracleTokens,
  POSITIONS,
  VOCABULARY,
} from './decoders.js';
import { failure } from './failure.js';
import { addModel, row, sumModel } from './models.js';

const text = (length: number) => Array.from({ length }, (_, index) => (index * 7 + (index >> 2)) % VOCABULARY);
const load = (model: Uint8Array, options: LoadOptions = {}) =>
  Session.load(model, { state: 'auto', threads: 1, ...options });

async function collect(session: Session, prompt: Prompt, options: GenerateOptions): Promise<number[]> {
  const tokens: number[] = [];
  for await (const token of generate(session, prompt, options)) tokens.push(token);
  return tokens;
}

describe.each([
  ['Concat', concatDecoder, {}],
  ['Concat, on the reference backend', concatDecoder, { backends: ['reference'] }],
  ['GroupQueryAttention', groupedDecoder, {}],
  ['GroupQueryAttention, in a worker with threads', groupedDecoder, { worker: true, threads: 2 }],
])('a cache of %s', (_, model, options: LoadOptions) => {
  test('gives the tokens of ONNX Runtime while it outgrows its room, and over several calls', async () => {
    using session = await load(model, options);
    const said = text(3);
    said.push(...(await collect(session, said, { maxTokens: 140 })));
    said.push(...(await collect(session, [], { maxTokens: 2 })));
    expect(said.slice(3)).toEqual(await oracleTokens(model, text(3), 142));
    expect(await collect(session, text(300), { maxTokens: 5 })).toEqual(
      await oracleTokens(model, [...said, ...text(300)], 5),
    );
    session.reset();
    expect(await collect(session, BigInt64Array.of(4n), { maxTokens: 5 })).toEqual(await oracleTokens(model, [4], 5));
  });

  test('goes on from the last token that was yielded after a break, a stop, an abort and a refusal', async () => {
    using session = await load(model, options);
    const said = text(5);
    for await (const token of generate(session, text(5))) if (said.push(token) === 8) break;

    const [next] = await oracleTokens(model, [...said, 9], 1);
    expect(await collect(session, [9], { stop: [next] })).toEqual([]);
    said.push(9);

    // The abort comes when the first piece of the prompt is in the cache: it is looked for once before each.
    const controller = new AbortController();
    let looks = 0;
    controller.signal.throwIfAborted = () => {
      if (++looks === (options.worker ? 3 : 4)) controller.abort();
      AbortSignal.prototype.throwIfAborted.call(controller.signal);
    };
    await expect(collect(session, text(500), { signal: controller.signal })).rejects.toHaveProperty(
      'name',
      'AbortError',
    );
    await expect(collect(session, text(POSITIONS), {})).rejects.toEqual(
      failure('LIMIT_EXCEEDED', `${POSITIONS + 9} tokens, but the model has only ${POSITIONS} positions`),
    );
    expect(await collect(session, [2], { maxTokens: 12 })).toEqual(await oracleTokens(model, [...said, 2], 12));
  });

  test('forks into conversations that leave each other alone, and outlive their parent', async () => {
    const parent = await load(model, options);
    const said = [...text(6), ...(await collect(parent, text(6), { maxTokens: 3 }))];
    using fork = await parent.fork();
    const answers = await Promise.all([parent, fork].map((each, id) => collect(each, [id], { maxTokens: 9 })));
    for (const id of [0, 1]) expect(answers[id]).toEqual(await oracleTokens(model, [...said, id], 9));
    expect(fork.memory().weights).toBe(parent.memory().weights);
    parent.dispose();
    await expect(parent.fork()).rejects.toEqual(failure('DISPOSED'));
    expect(await collect(fork, [], { maxTokens: 4 })).toEqual(
      await oracleTokens(model, [...said, 1, ...answers[1]], 4),
    );
  });
});

test.each([
  ['Concat', concatDecoder],
  ['GroupQueryAttention', groupedDecoder],
  ['float16', halfDecoder],
])('a cache of %s grows in place, and run still gives every position', async (_, model) => {
  using session = await load(model);
  const feeds = (batch: number, past: number) => ({
    input_ids: new Tensor('int64', text(3 * batch), [batch, 3]),
    ...(model === groupedDecoder && {
      attention_mask: new Tensor('int64', Array(batch * (past + 3)).fill(1), [batch, past + 3]),
    }),
  });
  const kernels = (await session.profile(feeds(1, 0))).map(({ kernel }) => kernel);
  expect(kernels.filter((kernel) => kernel === 'grow_cache')).toHaveLength(2);

  session.reset();
  await session.run(feeds(2, 0));
  const { logits } = await session.run(feeds(2, 3));
  expect(logits.dims).toEqual([2, 3, VOCABULARY]);
  if (model === halfDecoder) return;
  const expected = await oracleLogits(model, [...text(6).slice(3), ...text(6).slice(3)]);
  expected.forEach((logit, id) => expect(logits.data[5 * VOCABULARY + id]).toBeCloseTo(logit, 3));
});

test('a float16 model gives the tokens of its float32 twin', async () => {
  using session = await load(halfDecoder);
  expect(await collect(session, text(4), { maxTokens: 6 })).toEqual(await oracleTokens(concatDecoder, text(4), 6));
});

test('a merged decoder hears its encoder once, and anew when it is given again', async () => {
  using decoder = await load(mergedDecoder);
  using ears = await Session.load(encoder, { threads: 1 });
  for (const frames of [9, 4]) {
    const inputs = { input_features: noise([1, frames, 16]) };
    const heard = new Tensor('float32', inputs.input_features.data.map(Math.tanh as never), [1, frames, 16]);
    const said = [1, 2, ...(await collect(decoder, [1, 2], { encoder: ears, inputs, maxTokens: 10 }))];
    expect(said.slice(2)).toEqual(await oracleTokens(mergedDecoder, [1, 2], 10, heard));
    expect(await collect(decoder, text(5), { maxTokens: 4 })).toEqual(
      await oracleTokens(mergedDecoder, [...said, ...text(5)], 4, heard),
    );
  }
});

describe('sampling', () => {
  const prompt = text(4);

  async function shares(options: GenerateOptions): Promise<number[]> {
    using session = await load(concatDecoder);
    const counts = Array<number>(VOCABULARY).fill(0);
    for (let seed = 0; seed < 600; seed++) {
      session.reset();
      counts[(await collect(session, prompt, { ...options, seed, maxTokens: 1 }))[0]] += 1 / 600;
    }
    return counts;
  }

  test.each([{ temperature: 4 }, { temperature: 6, topK: 3 }, { temperature: 5, topP: 0.5 }])(
    'draws as the softmax says with %o',
    async ({ temperature, topK = VOCABULARY, topP = 1 }: GenerateOptions) => {
      const weights = (await oracleLogits(concatDecoder, prompt)).map((logit) => Math.exp(logit / temperature!));
      const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
      const kept = weights.map((weight) => {
        const above = weights.filter((other) => other > weight);
        return above.length < topK && sum(above) < topP * sum(weights) ? weight : 0;
      });
      (await shares({ temperature, topK, topP })).forEach((share, id) => {
        const chance = kept[id] / sum(kept);
        expect(Math.abs(share - chance)).toBeLessThanOrEqual(chance && 4 * Math.sqrt(chance / 600) + 0.003);
      });
    },
  );

  test('repeats itself for one seed, and not for another', async () => {
    using session = await load(concatDecoder);
    const draw = (seed: number) => (session.reset(), collect(session, prompt, { seed, temperature: 5, maxTokens: 20 }));
    expect(await draw(1)).toEqual(await draw(1));
    expect(await draw(1)).not.toEqual(await draw(2));
  });

  test('penalises each token of the conversation once', async () => {
    using session = await load(concatDecoder);
    const said = [...prompt, ...prompt];
    for await (const token of generate(session, said, { repetitionPenalty: 1.5, maxTokens: 30 })) {
      const scores = (await oracleLogits(concatDecoder, said)).map((logit, id) =>
        said.includes(id) ? Math.min(logit / 1.5, logit * 1.5) : logit,
      );
      expect(token).toBe(scores.indexOf(Math.max(...scores)));
      said.push(token);
    }
    expect(said).toHaveLength(38);
  });
});

test('bad input gets an error that names the cause', async () => {
  await expect(load(addModel)).rejects.toEqual(failure('INVALID_OPTION', /no key\/value cache.*"x"/));
  using plain = await Session.load(concatDecoder, { threads: 1 });
  await expect(collect(plain, [1], {})).rejects.toEqual(failure('INVALID_ARGUMENT', "state: 'auto'"));
  using session = await load(concatDecoder);
  for (const token of [VOCABULARY, -1, 1.5]) {
    await expect(collect(session, [1, token], {})).rejects.toEqual(
      failure('INVALID_VALUE', `token 1 of the prompt is ${token}, but the model's vocabulary has the ids 0 to 49`),
    );
  }
  await expect(collect(session, [], {})).rejects.toEqual(failure('INVALID_ARGUMENT', 'the prompt is empty'));
  await expect(collect(session, 'Hello' as never, {})).rejects.toEqual(failure('INVALID_ARGUMENT', 'tokenizer'));
  await expect(collect(session, [1], { topP: 2 })).rejects.toEqual(failure('INVALID_OPTION', 'topP'));

  const earlier = generate(session, text(POSITIONS - 2));
  await earlier.next();
  const last: number[] = [];
  const toTheEnd = async () => {
    for await (const token of generate(session, [])) last.push(token);
  };
  await expect(toTheEnd()).rejects.toEqual(failure('LIMIT_EXCEEDED', 'positions'));
  expect(last).toHaveLength(2);
  await expect(earlier.next()).rejects.toEqual(failure('BUSY', 'fork'));

  session.reset();
  await session.run({ input_ids: [1] });
  await expect(collect(session, [1], {})).rejects.toEqual(failure('INVALID_ARGUMENT', 'session.reset()'));
});

test('the event loop turns while tokens come', async () => {
  using session = await load(concatDecoder);
  let hasTurned = false;
  setImmediate(() => (hasTurned = true));
  const start = performance.now();
  while (performance.now() - start < 100) {
    session.reset();
    await collect(session, [1], { maxTokens: 20 });
  }
  expect(hasTurned).toBe(true);
});

test.each([false, true])('a fork copies any state as it is after the waiting runs (worker: %s)', async (worker) => {
  using session = await Session.load(sumModel, { state: { sum: 'total' }, worker, threads: 1 });
  const add = async (to: Session, x: number) => (await to.run({ x: row(x) }, { signal: AbortSignal.timeout(9999) })).y;
  const [, fork] = await Promise.all([add(session, 1), session.fork(), add(session, 10)]);
  expect([...(await add(fork, 100)).data]).toEqual([-101]);
  const unfinished = add(fork, 1);
  fork.dispose();
  await expect(unfinished).rejects.toEqual(failure('DISPOSED'));
  expect([...(await add(session, 0)).data]).toEqual([-11]);
});
