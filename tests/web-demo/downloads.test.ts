import { dirname } from 'node:path';

import { afterAll, beforeAll, expect, test } from '@jest/globals';

import { hubFiles } from '../../examples/model-files.js';
import { needsHubFiles } from '../support/hub.js';
import { describeWhen, needsChromium, serve, type Server } from '../support/index.js';
import { DemoPage, SPEECH } from './demo-page.js';

const [MINILM, WHISPER] = ['Xenova/all-MiniLM-L6-v2', 'Xenova/whisper-tiny.en'];
const TOKENIZER = ['tokenizer.json', 'tokenizer_config.json'];
const needsModels = await Promise.all([
  needsHubFiles(MINILM, [...TOKENIZER, 'onnx/model_quantized.onnx']),
  needsHubFiles(WHISPER, [
    ...TOKENIZER,
    'onnx/encoder_model_quantized.onnx',
    'onnx/decoder_model_merged_quantized.onnx',
  ]),
]);

describeWhen([needsChromium, ...needsModels], 'the demo, with a hub that redirects to a third origin', () => {
  const headers = {
    'Access-Control-Allow-Origin': '*',
    'Access-Control-Allow-Headers': '*',
    'Access-Control-Expose-Headers': 'ETag',
  };
  let hub: Server;
  let store: Server;
  let isDown = false;
  /** The models whose bytes the store has sent. */
  const sent: string[] = [];

  beforeAll(async () => {
    const folders: Record<string, string> = {};
    for (const name of [MINILM, WHISPER])
      folders[`/${name}/resolve/main/`] = dirname(await hubFiles(name)(TOKENIZER[0]));
    store = await serve({
      folders,
      headers,
      isolated: false,
      intercept({ method, url = '' }, response) {
        if (method === 'OPTIONS') return Boolean(response.end());
        response.on(
          'finish',
          () => method === 'GET' && response.statusCode === 200 && url.endsWith('.onnx') && sent.push(url),
        );
        return false;
      },
    });
    hub = await serve({
      headers,
      isolated: false,
      intercept({ method, url = '' }, response) {
        const status = method === 'OPTIONS' ? 204 : isDown ? 404 : 302;
        return Boolean(response.writeHead(status, { Location: new URL(url, store.url).href }).end());
      },
    });
  });
  afterAll(() => Promise.all([hub.close(), store.close()]));
  const demo = new DemoPage(() => hub.url.slice(0, -1));

  test('a search says when the download fails, finds a sentence by its meaning, and keeps the model', async () => {
    const page = await demo.open('search');
    expect(await page.evaluate(() => crossOriginIsolated)).toBe(true);
    const search = (expected: RegExp) => demo.expectNewStatus(() => demo.click('Search'), expected);
    isDown = true;
    await search(/could not be downloaded. Check your connection/);
    isDown = false;
    await search(/Searched 6 sentences/);
    expect((await demo.texts('#matches .label'))[0]).toMatch(/^Knead the dough/);

    await demo.choose('memoryPolicy', 'minimize');
    await search(/Searched 6 sentences/);
    expect(sent.splice(0)).toHaveLength(1);
  });

  test('a dropped sound is written down word by word, and the microphone too, with no second download', async () => {
    const page = await demo.open('camera', { permissions: ['microphone'] });
    const seen = await page.locator('#transcript').evaluateHandle((transcript) => {
      const texts: string[] = [];
      new MutationObserver(() => texts.push(transcript.textContent)).observe(transcript, { childList: true });
      return texts;
    });
    await demo.drop(SPEECH);
    await demo.expectStatus(/Wrote down \d.\d s/);
    const texts = await seen.jsonValue();
    expect(texts.at(-1)).toBe('This voice is being turned into text in your browser.');
    expect(texts).toEqual(expect.arrayContaining(['This', 'This voice', 'This voice is']));

    await demo.choose('memoryPolicy', 'minimize');
    await demo.click('Record');
    await demo.expectStatus(/Listening: [5-9] s/);
    await demo.click('Finish');
    await demo.expectStatus(/Wrote down/);
    expect((await demo.texts('#transcript'))[0]).toMatch(/into text|This voice/);
    expect(sent.splice(0)).toHaveLength(2);
  });
});
