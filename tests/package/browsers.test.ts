import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';

import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';

import { addModel, loopModel, squareModel } from '../api/models.js';
import {
  describeWhen,
  installedPackage,
  launchChromium,
  needsChromium,
  needsProgram,
  serve,
} from '../support/index.js';
import { inChromium, inFirefox, type Opener, visit } from './pages.js';
import { fixture } from './project.js';

const POLICY = "script-src 'self' 'wasm-unsafe-eval'; worker-src 'self'; report-uri /violation";
const y = [11, 22, 33];
const threaded = availableParallelism() > 1 ? { y, threads: 2 } : expect.objectContaining({ y });
const alone = (reason: string) => ({ y, threads: 1, reason: expect.stringContaining(reason) });
const dist = () => join(installedPackage().folder, 'node_modules/lanewise/dist');

function site(scripts: string, files = {}) {
  const page = `<!doctype html><link rel="icon" href="data:,">${scripts}`;
  return {
    folders: { '/lanewise/': dist(), '/page/': fixture('page') },
    files: { '/': page, '/add.onnx': addModel, '/loop.onnx': loopModel, '/square.onnx': squareModel, ...files },
  };
}

const scriptTags = (base = '/lanewise/') =>
  `<script src="${base}lanewise.global.js" crossorigin></script><script type="module" src="/page/script-tag.js"></script>`;

function testEverywhere(open: Opener, hasModuleServiceWorkers: boolean): void {
  test.each([true, false])('every context works under a strict policy (isolated: %p)', async (isolated) => {
    const { report, requests } = await visit(open, {
      ...site('<script type="module" src="/page/everywhere.js"></script>'),
      headers: { 'Content-Security-Policy': POLICY },
      isolated,
    });
    const usual = isolated ? threaded : alone('not cross-origin isolated');
    const inServiceWorker = alone('workers cannot be started');
    expect(report).toEqual({
      page: usual,
      worker: usual,
      moduleWorker: usual,
      serviceWorker: inServiceWorker,
      moduleServiceWorker: hasModuleServiceWorkers ? inServiceWorker : expect.anything(),
      product: [256],
      abort: ['AbortError', 3, 'AbortError', 3],
      worklet: ['loaded', 0.25],
    });
    expect(requests).not.toContain('/violation');
  });
}

describeWhen([needsProgram('firefox-esr')], 'Firefox', () => testEverywhere(inFirefox, false));

describeWhen([needsChromium], 'Chromium', () => {
  let browser: Browser;
  const open = inChromium(() => browser);
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());

  testEverywhere(open, true);

  test.each([true, false])('a script tag works, and fetches one wasm file (isolated: %p)', async (isolated) => {
    const { report, requests } = await visit(open, { ...site(scriptTags()), isolated });
    const usual = isolated ? threaded : alone('not cross-origin isolated');
    expect(report).toMatchObject({ threads: usual, worker: usual });
    const wasm = requests.filter((path) => path.endsWith('.wasm'));
    expect(wasm).toEqual([`/lanewise/lanewise-relaxed${isolated ? '-threads' : ''}.wasm`]);
  });

  test('the package may come from another origin', async () => {
    const other = await serve({ folders: { '/': dist() }, headers: { 'Access-Control-Allow-Origin': '*' } });
    const { report } = await visit(open, site(scriptTags(other.url))).finally(() => other.close());
    expect(report).toMatchObject({ threads: threaded, worker: threaded });
  });

  describe('a file of the package that is badly served', () => {
    const ofAnotherVersion = (name: string) =>
      Buffer.from(readFileSync(join(dist(), name), 'latin1').replace(/(\d\+)[0-9a-f]{8}/, '$1previous'), 'latin1');
    const serveAs = (faulty: RegExp, fault: string) =>
      visit(open, {
        ...site(scriptTags()),
        intercept({ url = '' }, response) {
          if (!faulty.test(url)) return false;
          const name = basename(url);
          const type = { 'Content-Type': name.endsWith('.js') ? 'text/javascript' : 'application/wasm' };
          if (fault === 'missing') response.writeHead(404).end();
          if (fault === 'HTML') response.writeHead(200, { 'Content-Type': 'text/html' }).end('<!doctype html>');
          if (fault === 'stale') response.writeHead(200, type).end(ofAnotherVersion(name));
          if (fault === 'dropped') {
            response.writeHead(200, { ...type, 'Content-Length': 99999 });
            response.write(ofAnotherVersion(name).subarray(0, 999), () => response.destroy());
          }
          return true;
        },
      });

    test.each([
      ['missing', 'HTTP 404'],
      ['HTML', 'HTML page'],
      ['stale', 'another version'],
      ['dropped', ''],
    ])('the wasm: %s', async (fault, cause) => {
      const { report } = await serveAs(/\.wasm$/, fault);
      const error = expect.stringMatching(`^LanewiseError WASM_LOAD .*http://.*threads\\.wasm: .*${cause}.*configure`);
      expect(report).toEqual({ byDefault: error, threads: error, worker: error });
    });

    test.each([
      ['missing', 'missing'],
      ['HTML', 'HTML page'],
      ['stale', 'another version'],
      ['dropped', ''],
    ])('the worker: %s', async (fault, cause) => {
      const { report } = await serveAs(/-(thread|worker)\.js$/, fault);
      const error = expect.stringMatching(`^LanewiseError WORKER .*http://.*\\.js: .*${cause}.*configure`);
      expect(report).toEqual({ byDefault: alone('lanewise-thread.js'), threads: error, worker: error });
    });
  });
});
