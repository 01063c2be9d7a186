import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';

import { run } from '../../scripts/process.js';
import { readManifest } from '../golden/manifest.js';
import { DIGIT_MODEL } from '../support/digit.js';
import {
  describeWhen,
  importMapPage,
  installedPackage,
  launchChromium,
  libraryEntry,
  needsChromium,
  needsShared,
  projectRoot,
  serve,
  sharedPath,
} from '../support/index.js';

const MAX_USUAL_BYTES = 540_000;
const MAX_FULL_BYTES = 900_000;
const MAX_SELFIE_BYTES = 300_000;

/** What a page with threads fetches of Lanewise while it runs `script`, and what that gives. */
async function download(browser: Browser, script: string, others: Record<string, string>) {
  const folders = { '/lanewise/': join(installedPackage().folder, 'node_modules', 'lanewise'), ...others };
  const server = await serve({ folders, files: { '/': importMapPage({ lanewise: `/lanewise/${libraryEntry()}` }) } });
  const page = await browser.newPage();
  try {
    await page.goto(server.url);
    const result = await page.evaluate(`import('lanewise').then(async (lanewise) => {
      const load = async (url) => (await lanewise.Session.load(url, { threads: 2 })).dispose();
      ${script}
    })`);
    const paths = [...new Set(server.requests)].filter((path) => /^\/(lanewise|custom)\//.test(path));
    const sizeOf = (path: string): number => {
      const [prefix, folder] = Object.entries(folders).find(([start]) => path.startsWith(start))!;
      return gzipSync(readFileSync(join(folder, path.slice(prefix.length))), { level: 9 }).length;
    };
    const wasm = paths.filter((path) => path.endsWith('.wasm'));
    const bytes = (isCounted = (_: string) => true) =>
      paths.filter(isCounted).reduce((sum, path) => sum + sizeOf(path), 0);
    return { result, wasm, bytes };
  } finally {
    await page.close();
    await server.close();
  }
}

function expectAtMost(what: string, bytes: number, limit: number): void {
  process.stderr.write(`${what} is ${bytes} bytes gzipped\n`);
  expect(bytes).toBeLessThanOrEqual(limit);
}

describeWhen([needsChromium], 'the download', () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());

  test('is one wasm file, and at most 540 KB gzipped in all', async () => {
    const { wasm, bytes } = await download(browser, `await load('/digit/digit.tflite')`, {
      '/digit/': join(DIGIT_MODEL, '..'),
    });
    expect(wasm).toEqual(['/lanewise/dist/lanewise-relaxed-threads.wasm']);
    expectAtMost('The usual download', bytes(), MAX_USUAL_BYTES);
  });

  test('with the full module in place of the usual one is at most 900 KB', async () => {
    const { wasm, bytes } = await download(browser, 'await lanewise.compileWasm({ full: true })', {});
    expect(wasm).toEqual(['/lanewise/dist/lanewise-full-relaxed-threads.wasm']);
    expectAtMost('The full download', bytes(), MAX_FULL_BYTES);
  });

  describeWhen([needsShared], 'for the published models', () => {
    const models = { '/models/': sharedPath('models') };

    test('is the usual one for all that are ONNX or TFLite', async () => {
      const files = readManifest()
        .map(({ file }) => file)
        .filter((file) => /\.(onnx|tflite)$/.test(file));
      expect(files.length).toBeGreaterThan(15);
      const { wasm } = await download(browser, files.map((file) => `await load('/models/${file}');`).join(''), models);
      expect(wasm).toEqual(['/lanewise/dist/lanewise-relaxed-threads.wasm']);
    });

    test('is at most 300 KB when it is linked for one, and another model is then told what is missing', async () => {
      const folder = join(projectRoot, 'build', 'linked-for-selfie');
      run('npm', [
        'run',
        '-s',
        'build',
        '--',
        '--for',
        sharedPath('models/tflite/selfie_segmentation.tflite'),
        '--out',
        folder,
      ]);
      const script = `
        const segment = async () => {
          const session = await lanewise.Session.load('/models/tflite/selfie_segmentation.tflite', { threads: 2 });
          const { name, dims } = session.inputs[0];
          const pixels = Float32Array.from({ length: dims.reduce((a, b) => a * b) }, (_, i) => Math.sin(i / 999) ** 2);
          return Object.values(await session.run({ [name]: new lanewise.Tensor(pixels, dims) }))[0].data.join();
        };
        lanewise.configure({ wasm: '/custom/' });
        const custom = await segment();
        const refusal = await load('/models/tflite/mobilenet_v2_1.0_224_int8.tflite').catch((e) => e.code + ' ' + e.message);
        lanewise.configure({ wasm: '/lanewise/dist/' });
        return { isSame: custom === (await segment()), refusal };`;
      const { result, bytes } = await download(browser, script, { ...models, '/custom/': folder });
      expect(result).toEqual({
        isSame: true,
        refusal: expect.stringMatching(
          /^UNSUPPORTED_OPERATOR .*(linked without|lacks).*Add lanewise-full-relaxed-threads.wasm/s,
        ),
      });
      const isForSelfie = (path: string) => !path.endsWith('.wasm') || path === '/custom/lanewise-relaxed-threads.wasm';
      expectAtMost('The download for one model', bytes(isForSelfie), MAX_SELFIE_BYTES);
    }, 900_000);
  });
});
