import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import sharp from 'sharp';

import { hubFiles } from '../../examples/model-files.js';
import { buildDemoSite } from '../../scripts/demo-site.js';
import { DIGIT_MODEL, DIGIT_PICTURE, digitModelWithOutput } from '../support/digit.js';
import { needsHubFiles } from '../support/hub.js';
import {
  describeWhen,
  installedPackage,
  launchChromium,
  needsChromium,
  needsShared,
  serve,
  sharedPath,
  type Server,
} from '../support/index.js';

const MINILM = 'Xenova/all-MiniLM-L6-v2';
const needsMiniLm = await needsHubFiles(MINILM, [
  'onnx/model_quantized.onnx',
  'tokenizer.json',
  'tokenizer_config.json',
]);

describeWhen([needsChromium], 'the demo, under a sub-path', () => {
  const folders: Record<string, string> = {};
  let folder: string;
  let server: Server;
  let browser: Browser;
  let page: Page;
  let errors: Error[];

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'lanewise-demo-'));
    await buildDemoSite(join(folder, 'site'), join(installedPackage().folder, 'node_modules', 'lanewise'));
    folders['/demo/'] = join(folder, 'site');
    server = await serve({ folders });
    const camera = join(folder, 'camera.mjpeg');
    const scene = needsShared.met ? sharedPath('inputs', 'astronaut.png') : DIGIT_PICTURE;
    writeFileSync(camera, await sharp(scene).resize(640, 480, { position: 'top' }).jpeg().toBuffer());
    browser = await launchChromium([
      '--use-fake-device-for-media-stream',
      `--use-file-for-fake-video-capture=${camera}`,
      '--deny-permission-prompts',
    ]);
  });
  afterEach(async () => {
    await page.close();
    expect(errors).toEqual([]);
  });
  afterAll(async () => {
    await browser.close();
    await server.close();
    rmSync(folder, { recursive: true });
  });

  async function open(tab: string, options: BrowserContextOptions = {}): Promise<void> {
    page = await browser.newPage(options);
    page.setDefaultTimeout(60_000);
    errors = [];
    page.on('pageerror', (error) => errors.push(error));
    await page.goto(`${server.url}demo/#/${tab}`);
    await page.locator('[name=threads]').waitFor();
  }

  const click = (name: string) => page.getByRole('button', { name, exact: true }).click();
  const texts = (selector: string) => page.locator(selector).allTextContents();

  /** Waits for the panel to report `expected` or a failure, whichever comes first. */
  async function expectStatus(expected: RegExp): Promise<void> {
    const status = page.getByRole('tabpanel').locator('.status');
    await status
      .filter({ hasText: expected })
      .or(status.and(page.locator('.failed')))
      .waitFor();
    expect(await status.textContent()).toMatch(expected);
  }

  async function loadModel(...files: string[]): Promise<void> {
    await page.setInputFiles('#model-files', files);
    await expectStatus(/Loaded in/);
  }

  test('a digit is drawn from the keyboard alone, and another with the mouse', async () => {
    await open('camera');
    for (const key of ['Tab', 'ArrowRight', 'Tab', ...Array(10).fill('Shift+ArrowDown')])
      await page.keyboard.press(key);
    await expectStatus(/looks like 1\./);

    await click('Clear');
    const { x, y } = (await page.locator('#pad').boundingBox())!;
    await page.mouse.move(x + 80, y + 70);
    await page.mouse.down();
    await page.mouse.move(x + 220, y + 70, { steps: 4 });
    await page.mouse.move(x + 130, y + 260, { steps: 4 });
    await page.mouse.up();
    await expectStatus(/looks like 7\./);
    expect(await texts('#digit-scores .strong .label')).toEqual(['7']);
  });

  test('a denied camera, a file that is no picture and one that is no model each get a message', async () => {
    await open('camera');
    await click('Start camera');
    await expectStatus(/The camera was denied/);
    await page.setInputFiles('#camera-picture', DIGIT_MODEL);
    await page.getByText('digit.tflite is not a picture').waitFor();
    await page.getByRole('tab', { name: 'Your model' }).click();
    await page.setInputFiles('#model-files', DIGIT_PICTURE);
    await expectStatus(/not an ONNX, TFLite or MXNet model/);
  });

  test("a user's model runs as the settings say, its names stay text, and it races LiteRT.js", async () => {
    const name = '<img src=x onerror=alert()>';
    writeFileSync(join(folder, 'odd.tflite'), digitModelWithOutput(name));
    await open('model', { viewport: { width: 360, height: 700 }, colorScheme: 'dark' });
    await loadModel(join(folder, 'odd.tflite'));
    await page.setInputFiles('#model-inputs [type=file]', DIGIT_PICTURE);
    await click('Run');
    await expectStatus(/Ran in/);
    expect(await texts('#model-outputs .strong .label')).toEqual(['class 7']);
    expect(await texts('#layers .label')).toContainEqual(expect.stringMatching(/CONV_2D simd\//));
    expect(await texts('#ports td')).toContain(name);
    expect(await page.locator('main img').count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);

    await click('Race LiteRT.js');
    await expectStatus(/\d times the speed of LiteRT.js/);

    await page.selectOption('[name=threads]', '1');
    await page.selectOption('[name=backend]', 'reference');
    await click('Run');
    await expectStatus(/on 1 thread,/);
    expect((await texts('#layers .label'))[0]).toMatch(/CONV_2D reference\//);
  });

  describeWhen([needsShared], 'with published models and pictures', () => {
    /** Of the sharp layer, at a share of its width and height. */
    const opacity = (x: number, y: number) =>
      page
        .locator('#foreground')
        .evaluate(
          (canvas: HTMLCanvasElement, at) =>
            canvas.getContext('2d')!.getImageData(at.x * canvas.width, at.y * canvas.height, 1, 1).data[3],
          { x, y },
        );

    test('the camera shows a sharp person, landmarks and the frame rate, and a picture of a rocket no face', async () => {
      await open('camera', { permissions: ['camera'] });
      await click('Start camera');
      await expectStatus(/Found a face, with 468 landmarks/);
      await page.getByText(/\d+ frames\/s/).waitFor();
      expect(await opacity(0.44, 0.3)).toBeGreaterThan(200);
      expect(await opacity(0.95, 0.05)).toBeLessThan(50);

      await page.setInputFiles('#camera-picture', sharedPath('inputs', 'rocket.jpg'));
      await expectStatus(/No face is in view/);
      expect(await page.locator('#camera-toggle').textContent()).toBe('Start camera');
    });

    test('an MXNet model runs on a .npy file, and an ONNX one races onnxruntime-web on noise', async () => {
      await open('model');
      const stem = sharedPath('models', 'mxnet', 'mtcnn_onet');
      await loadModel(`${stem}-0001.params`, `${stem}-symbol.json`);
      await page.setInputFiles('#model-inputs [type=file]', `${stem}-symbol.json.golden/input_0.npy`);
      await click('Run');
      await expectStatus(/Ran in/);
      expect((await texts('#model-outputs .strong .value')).at(-1)).toMatch(/1\.000|0\.999/);

      await loadModel(sharedPath('models', 'onnx', 'ultraface_rfb_320.onnx'));
      await click('Race onnxruntime-web');
      await expectStatus(/\d times the speed of onnxruntime-web/);
    });
  });

  describeWhen([needsMiniLm], 'with MiniLM', () => {
    test('a search says when the download fails, and then finds a sentence by its meaning', async () => {
      await open('search');
      await page.evaluate(() => {
        const fetchFrom = fetch;
        // The hub is stood in for by the test's server, which has the files only from the second search on.
        window.fetch = (url, init) =>
          fetchFrom(String(url).replace(/^https:.*\/resolve\/main/, `${location.origin}/hub`), init);
      });
      await click('Search');
      await expectStatus(/Could not download/);

      folders['/hub/'] = dirname(await hubFiles(MINILM)('tokenizer.json'));
      await click('Search');
      await page.locator('#search-status:not(.failed)').waitFor();
      await expectStatus(/Searched 6 sentences/);
      expect((await texts('#matches .label'))[0]).toMatch(/^Knead the dough/);
      expect(await page.locator('#download').evaluate((bar: HTMLProgressElement) => bar.value)).toBeGreaterThan(20e6);
    });
  });
});
