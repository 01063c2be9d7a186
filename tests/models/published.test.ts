// Published models on real input, against ONNX Runtime.
import { readFileSync } from 'node:fs';

import { expect, test } from '@jest/globals';
import { Session, Tensor } from 'lanewise';

import { chunksOf, RATE, speechChances } from '../../examples/detect-speech.js';
import { encodeBatch, likeness, miniLm, pool } from '../../examples/embed.js';
import { encodePhonemes, fetchVoice, VOICE } from '../../examples/speak.js';
import { readWav } from '../../examples/wav.js';
import { floatDeviation } from '../golden/bounds.js';
import { BACKEND_ORDERS, loadOracle, runOnce, type Feeds } from '../onnx/oracle.js';
import { needsHubFiles } from '../support/hub.js';
import { describeWhen, needsShared, sharedPath, type TensorParts } from '../support/index.js';

const MINILM_FILES = ['onnx/model.onnx', 'onnx/model_quantized.onnx', 'tokenizer.json', 'tokenizer_config.json'];

const needsHub = await Promise.all([
  needsHubFiles('Xenova/all-MiniLM-L6-v2', MINILM_FILES),
  needsHubFiles('rhasspy/piper-voices', [VOICE, `${VOICE}.json`]),
]);

async function runBoth(path: string, feeds: Feeds, output: string): Promise<[actual: Tensor, expected: TensorParts]> {
  const model = readFileSync(path);
  const oracle = await loadOracle(model);
  const expected = await oracle.run(feeds).finally(() => oracle.release());
  return [(await runOnce(model, feeds))[output], expected[output]];
}

function expectClose(actual: TensorParts, expected: TensorParts): void {
  expect(actual.dims).toEqual(expected.dims);
  const { error, bound } = floatDeviation('output', actual, expected);
  expect(error).toBeLessThanOrEqual(bound);
}

describeWhen([needsShared], 'silero_vad', () => {
  test.each(BACKEND_ORDERS.map((order) => [order]))('follows ONNX Runtime over a stream on %s', async (backends) => {
    const path = sharedPath('models', 'onnx', 'silero_vad.onnx');
    const words = await Promise.all(
      ['yes', 'no'].map((word) => readWav(sharedPath('inputs', `${word}_1000ms.wav`), RATE)),
    );
    const samples = Float32Array.from(words.flatMap((word) => [...word]));

    const oracle = await loadOracle(readFileSync(path));
    const expected: number[] = [];
    let state = new Tensor('float32', new Float32Array(256), [2, 1, 128]);
    for (const input of chunksOf(samples)) {
      const { output, stateN } = await oracle.run({ input, state, sr: new Tensor('int64', [RATE], []) });
      expected.push(Number(output.data[0]));
      state = new Tensor('float32', stateN.data, stateN.dims);
    }
    await oracle.release();

    const session = await Session.load(path, { backends });
    const chances = await speechChances(session, samples);
    session.dispose();
    expectClose(new Tensor('float32', chances), new Tensor('float32', expected));
    expect([Math.min(...chances) < 0.1, Math.max(...chances) > 0.9]).toEqual([true, true]);
  });

  test('takes its 8 kHz branch, with a batch', async () => {
    const samples = await readWav(sharedPath('inputs', 'yes_1000ms.wav'), RATE / 2);
    const feeds = {
      input: new Tensor('float32', samples.subarray(4000, 4000 + 3 * 288), [3, 288]),
      state: new Tensor('float32', new Float32Array(3 * 256), [2, 3, 128]),
      sr: new Tensor('int64', [RATE / 2], []),
    };
    expectClose(...(await runBoth(sharedPath('models', 'onnx', 'silero_vad.onnx'), feeds, 'stateN')));
  });
});

describeWhen(needsHub, 'models from huggingface.co', () => {
  const sentences = ['A cat sleeps on the sofa.', 'Hi', 'On the couch, curled up in the afternoon sun, a kitten naps.'];

  test('all-MiniLM-L6-v2 embeds a padded batch', async () => {
    const feeds = await encodeBatch(sentences);
    const [actual, expected] = await runBoth(await miniLm('onnx/model.onnx'), feeds, 'last_hidden_state');
    expectClose(actual, expected);
    const [cat, greeting, kitten] = pool(actual, feeds.attention_mask);
    expect(likeness(cat, kitten)).toBeGreaterThan(likeness(cat, greeting) + 0.3);
  });

  test('so does its quantized form', async () => {
    const feeds = await encodeBatch(sentences);
    const [actual, expected] = await runBoth(await miniLm('onnx/model_quantized.onnx'), feeds, 'last_hidden_state');
    const goals = Array.from(expected.data as Float32Array);
    const step = goals.reduce((most, goal) => Math.max(most, Math.abs(goal)), 1) / 128;
    const squares = goals.reduce((sum, goal, index) => sum + (Number(actual.data[index]) - goal) ** 2, 0);
    expect(actual.dims).toEqual(expected.dims);
    expect(Math.sqrt(squares / goals.length)).toBeLessThanOrEqual(1.5 * step);
  });

  test('a Piper voice without noise gives the same samples', async () => {
    const { model, settings } = await fetchVoice();
    expectClose(...(await runBoth(model, encodePhonemes('həlˈoʊ wˈɜːld.', settings, 0), 'output')));
  });
});
