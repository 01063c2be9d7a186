// What a page that is opened every day needs of a real browser: the cache, the camera, and loads that make way.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from '@jest/globals';
import type { Browser, Page } from 'playwright-core';

import { groupedDecoder, oracleTokens } from '../api/decoders.js';
import { bytesOf, type ModelServer, serveModels } from '../api/model-server.js';
import { addModel, externalModel, layersModel } from '../api/models.js';
import { ints, makeModel, node, port } from '../onnx/make-model.js';
import {
  describeWhen,
  importMapPage,
  installedPackage,
  launchChromium,
  libraryEntry,
  needsChromium,
  projectRoot,
  serve,
  type Server,
} from '../support/index.js';

const PRELUDE = `
  const { generate, pixelsToTensor, Session, Tensor } = await import('lanewise');
  const caught = (promise) => promise.then(() => 'resolved', ({ code, name, message }) => (code || name) + ' ' + message);
  const answerOf = async (source, options) => {
    const session = await Session.load(source, options);
    return [...(await session.run({ x: new Tensor('float32', [1, 2, 3], [1, 3]) })).y.data];
  };`;

/** Its scores are the means of red, green and blue. */
const colourModel = makeModel({
  nodes: [node('ReduceMean', 'image, axes', 'scores', { keepdims: 0 })],
  inputs: [port('image', 'float32', [1, 3, 32, 32])],
  outputs: ['scores'],
  weights: { axes: ints(2, 3) },
});

describeWhen([needsChromium], 'in Chromium', () => {
  let browser: Browser;
  let site: Server;
  let models: ModelServer;
  let page: Page;
  const run = (source: string): Promise<any> => page.evaluate(`(async () => { ${PRELUDE} ${source} })()`);

  beforeAll(async () => {
    browser = await launchChromium(['--use-fake-device-for-media-stream', '--use-fake-ui-for-media-stream']);
    site = await serve({
      folders: { '/': installedPackage().folder },
      files: {
        '/': importMapPage({ lanewise: `/node_modules/lanewise/${libraryEntry()}` }),
        '/add.onnx': addModel,
        '/layers.onnx': layersModel(12, 1024),
        '/decoder.onnx': groupedDecoder,
        '/model.onnx': colourModel,
      },
      isolated: false,
      // The models' server, on the page's own origin.
      intercept: (request, response) => Boolean(request.url?.startsWith('/own/')) && models.answer(request, response),
    });
  });
  beforeEach(async () => {
    const files = { '/own/m.onnx': externalModel(['w.bin']), '/own/w.bin': bytesOf(10, 20, 30) };
    models = await serveModels(files, { 'Access-Control-Allow-Origin': '*' });
    page = await browser.newPage();
    await page.goto(site.url);
  });
  afterEach(() => Promise.all([page.close(), models.close()]));
  afterAll(() => Promise.all([browser.close(), site.close()]));

  test.each(['its own origin', 'another origin, which allows no headers'])(
    'a second visit downloads no model bytes from %s, sees changes, and works without the server',
    async (origin) => {
      const isOwn = origin === 'its own origin';
      models.validator = isOwn ? 'etag' : 'date';
      models.intercept = ({ method }, response) => method === 'OPTIONS' && Boolean(response.writeHead(405).end());
      const visit = async (worker: boolean) => {
        models.sent = 0;
        await page.reload();
        return run(
          `return answerOf('${isOwn ? site.url : models.url}own/m.onnx', { cache: true, worker: ${worker} });`,
        );
      };
      expect(await visit(false)).toEqual([11, 22, 33]);
      expect([await visit(true), models.sent]).toEqual([[11, 22, 33], 0]);
      models.files['/own/w.bin'] = bytesOf(40, 50, 60);
      expect([await visit(false), models.sent]).toEqual([[41, 52, 63], 12]);
      await models.close();
      models.intercept = (request) => Boolean(request.socket.destroy());
      expect(await visit(false)).toEqual([41, 52, 63]);
      const keys = await run(`return (await (await caches.open('lanewise')).keys()).map(({ url }) => url);`);
      expect(keys).toEqual(
        Array(3).fill(expect.stringMatching(/^https:\/\/lanewise\.invalid\/[\da-f]{64}(\.json|-[\da-f]{64})$/)),
      );
    },
  );

  test('a download from another origin resumes', async () => {
    Object.assign(models, { validator: 'date', dropAfter: 60, dropDelay: 1500 });
    expect(await run(`return answerOf('${models.url}own/m.onnx');`)).toEqual([11, 22, 33]);
    expect(models.sent).toBe(models.files['/own/m.onnx'].length + 12);
  });

  test('a model loads when storage is full', async () => {
    const devtools = await page.context().newCDPSession(page);
    await devtools.send('Storage.overrideQuotaForOrigin', { origin: new URL(site.url).origin, quotaSize: 100_000 });
    const kept = await run(`await Session.load('layers.onnx', { cache: 'mine' });
      return (await (await caches.open('mine')).keys()).length;`);
    expect(kept).toBe(0);
  });

  test.each([false, true])('generate lets the page paint, and hears an abort (worker: %s)', async (worker) => {
    const { tokens, ending } = await run(`
      const session = await Session.load('decoder.onnx', { state: 'auto', worker: ${worker} });
      const tokens = [];
      for await (const token of generate(session, [3, 1, 4], { maxTokens: 20 })) tokens.push(token);
      const fork = await session.fork();
      for await (const token of generate(fork, [], { maxTokens: 10 })) tokens.push(token);
      // Only a frame ends this loop.
      const controller = new AbortController();
      requestAnimationFrame(() => controller.abort());
      const forEver = async () => {
        for (;;) {
          session.reset();
          for await (const token of generate(session, [1], { signal: controller.signal }));
        }
      };
      return { tokens, ending: await caught(forEver()) };`);
    expect(tokens).toEqual(await oracleTokens(groupedDecoder, [3, 1, 4], 30));
    expect(ending).toMatch(/abort/i);
  });

  test('a drawing on a transparent canvas shows in either colour, as a canvas and as its pixels', async () => {
    const levels = await run(`
      const levels = [];
      for (const fillStyle of ['black', 'white']) {
        const context = Object.assign(new OffscreenCanvas(2, 1).getContext('2d'), { fillStyle });
        context.fillRect(0, 0, 1, 1);
        for (const picture of [context.canvas, context.getImageData(0, 0, 2, 1)])
          levels.push((await pixelsToTensor(picture, { channels: 1, type: 'uint8' })).data.join());
      }
      return levels;`);
    expect(levels).toEqual(['0,255', '0,255', '255,0', '255,0']);
  });

  test('a load makes way for other work, other loads and an abort', async () => {
    const outcome = await run(`
      const bytes = await (await fetch('layers.onnx')).arrayBuffer();
      const small = await Session.load('add.onnx', { memoryLimit: 100000 });
      // A clock that races makes every chance to pause a due one.
      let now = performance.now();
      performance.now = () => (now += 20);
      const sums = [];
      const { port1, port2 } = new MessageChannel();
      const controller = new AbortController();
      let abortAt = Infinity;
      port1.onmessage = () => {
        sums.push(small.runSync({ x: new Tensor('float32', [1, 2, 3], [1, 3]) }).y.data[2]);
        if (sums.length === abortAt) controller.abort('enough');
        port2.postMessage(0);
      };
      port2.postMessage(0);
      const [first, broken, second] = await Promise.all([Session.load(bytes), caught(Session.load(bytes.slice(0, 99))), Session.load(bytes)]);
      const turns = sums.length;
      abortAt = turns + 8;
      const aborted = await Session.load(bytes, { signal: controller.signal }).catch((reason) => reason);
      const x = new Tensor(new Float32Array(1024).fill(1), [1, 1024]);
      const answers = [first, second].map((session) => session.runSync({ x }).y.data[5]);
      port1.close();
      return { turns, sums: [...new Set(sums)], broken, aborted, answers };`);
    expect(outcome).toMatchObject({
      sums: [33],
      broken: expect.stringMatching(/^MODEL_INVALID/),
      aborted: 'enough',
      answers: [1, 1],
    });
    expect(outcome.turns).toBeGreaterThan(24);
  });

  test('all that a browser can draw is a picture', async () => {
    const results = await run(`
      const canvas = Object.assign(document.createElement('canvas'), { width: 2, height: 1 });
      Object.assign(canvas.getContext('2d'), { fillStyle: 'rgb(10 20 30)' }).fillRect(0, 0, 1, 1);
      const offscreen = new OffscreenCanvas(2, 1);
      offscreen.getContext('2d').drawImage(canvas, 0, 0);
      const url = URL.createObjectURL(await offscreen.convertToBlob());
      const [bitmap, frame] = [await createImageBitmap(canvas), new VideoFrame(canvas, { timestamp: 0 })];
      const loading = Object.assign(new Image(50, 50), { src: url });
      const tensors = [canvas, offscreen, bitmap, frame, loading].map((source) => pixelsToTensor(source, { type: 'uint8' }));
      bitmap.close();
      frame.close();
      return (await Promise.all(tensors)).map(({ data }) => [...data]);`);
    expect(results).toEqual(Array(5).fill([10, 20, 30, 255, 255, 255]));
  });

  test('a picture that cannot be read says why, and spoils no later one', async () => {
    const svg = '<svg xmlns="http://www.w3.org/2000/svg" width="2" height="1"/>';
    const foreign = await serve({ files: { '/a.svg': svg }, isolated: false });
    const outcomes = await run(`
      const image = (src) => Object.assign(new Image(), { src });
      const hidden = image('${foreign.url}a.svg');
      await hidden.decode();
      const [tainted, clean] = [new OffscreenCanvas(2, 1), new OffscreenCanvas(2, 1)];
      tainted.getContext('2d').drawImage(hidden, 0, 0);
      clean.getContext('2d');
      const closed = await createImageBitmap(clean);
      closed.close();
      const outcomes = [];
      for (const source of [document.createElement('video'), clean, hidden, tainted, closed, image('absent.png'), clean]) {
        outcomes.push(await caught(pixelsToTensor(source)));
      }
      return outcomes;`).finally(() => foreign.close());
    const refusal = (cause: string) => expect.stringMatching(`^INVALID_ARGUMENT .*${cause}`);
    const [noFrame, tainted, closed, absent] = ['no frame yet', 'tainted', 'closed', 'did not load'].map(refusal);
    expect(outcomes).toEqual([noFrame, 'resolved', tainted, tainted, closed, absent, 'resolved']);
  });

  test("the guide's camera loop is under ten lines, and sees the test camera's green", async () => {
    const guide = readFileSync(join(projectRoot, 'docs', 'pictures.md'), 'utf8');
    const [, loop] = /^```javascript\n([^]*?)\n```/m.exec(guide)!;
    expect(loop.split('\n').length).toBeLessThan(10);
    await page.evaluate(`document.body.innerHTML = '<video id="video" muted></video><p id="label"></p>'`);
    await page.addScriptTag({ type: 'module', content: loop });
    for (let frame = 0; frame < 3; frame++) {
      await page.waitForFunction(`label.textContent === 'class 1' && !(label.textContent = '')`);
    }
  });
});
