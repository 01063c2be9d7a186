// Tensor.fromImage, toImageData and toDataURL in Chromium, beside onnxruntime's.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { build } from 'esbuild';
import type { Browser } from 'playwright-core';

import { describeWhen, launchChromium, needsChromium, projectRoot } from '../support/index.js';
import { inChromium, visit } from './pages.js';

const SAME = [
  'from(image)',
  'from(image, { tensorFormat: "BGR", norm: { mean: [1, 2, 4], bias: [-1, 0, 1] } })',
  'from(image, { tensorFormat: "RBG", norm: { mean: 127.5, bias: -127.5 } })',
  'from(image, { tensorFormat: "RGBA" })',
  'from(element)',
  'from(element.src)',
  'from(await createImageBitmap(image), {})',
  'from(image).then((tensor) => tensor.toImageData())',
  'from(element).then((tensor) => tensor.toImageData({ format: "RGBA", norm: { mean: 100, bias: 0.1 } }))',
  'from(image).then((tensor) => from(tensor.toDataURL()))',
];

/** onnxruntime crops instead of resizing, refuses NHWC, and draws BGR as RGB. */
const BETTER = {
  'from(new ImageData(image.data.slice(0, 4), 1), { resizedWidth: 2, resizedHeight: 1, norm: { mean: 1 } })': {
    dims: [1, 3, 1, 2],
    data: [10, 10, 20, 20, 30, 30],
  },
  'from(image, { tensorLayout: "NHWC", tensorFormat: "BGR" }).then((tensor) => tensor.toImageData({ tensorLayout: "NHWC", format: "BGR" }))':
    { dims: [2, 1], data: [10, 20, 30, 255, 250, 128, 0, 255] },
};

describeWhen([needsChromium], "onnxruntime's pictures", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  test('come out the same, or as its documentation says where it fails to', async () => {
    const outcomes = (calls: string[]) => `async (Tensor) => {
      const from = (...args) => Tensor.fromImage(...args);
      const results = [${calls.map((call) => `await ${call}`).join()}];
      return results.map((each) => ({ dims: each.dims ?? [each.width, each.height], data: [...each.data] }));
    }`;
    const contents = `import { Tensor as Ours } from './dist/onnxruntime.js';
      import { Tensor as Theirs } from 'onnxruntime-common';
      const image = new ImageData(Uint8ClampedArray.of(10, 20, 30, 255, 250, 128, 0, 255), 2, 1);
      const canvas = Object.assign(document.createElement('canvas'), { width: 2, height: 1 });
      canvas.getContext('2d').putImageData(image, 0, 0);
      const element = Object.assign(new Image(), { src: canvas.toDataURL() });
      await element.decode();
      const [same, better] = [${outcomes(SAME)}, ${outcomes(Object.keys(BETTER))}];
      const report = await Promise.all([same(Ours), same(Theirs), better(Ours)]).catch(String);
      await fetch('/report', { method: 'POST', body: JSON.stringify(report) });`;
    const stdin = { contents, resolveDir: projectRoot };
    const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', write: false, logLevel: 'error' });
    const files = {
      '/': '<!doctype html><script type="module" src="/main.js"></script>',
      '/main.js': outputFiles[0].text,
    };
    const { report } = await visit(
      inChromium(() => browser),
      { files },
    );
    expect(report).toEqual([report[1], report[0], Object.values(BETTER)]);
    expect(report[1]).toHaveLength(SAME.length);
  });
});
