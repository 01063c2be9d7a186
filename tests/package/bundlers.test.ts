// No tool here has a configuration file.
import { availableParallelism } from 'node:os';

import { afterAll, beforeAll, expect, test } from '@jest/globals';
import type { Browser } from 'playwright-core';

import { addModel } from '../api/models.js';
import { describeWhen, launchChromium, needsChromium } from '../support/index.js';
import { inChromium, proxyTo, visit } from './pages.js';
import { fixture, freePort, Project } from './project.js';

const outcome = (threads: number) => {
  const result = { y: [11, 22, 33], threads: Math.min(threads, availableParallelism()) };
  return { results: [result, result], isOneLibrary: true };
};

describeWhen([needsChromium], 'bundlers', () => {
  const project = new Project();
  let browser: Browser;

  beforeAll(async () => {
    [browser] = await Promise.all([launchChromium(), project.install(fixture('bundlers'))]);
    project.write('model.onnx', addModel);
  }, 400_000);
  afterAll(() => Promise.all([browser.close(), project.remove()]));

  async function expectToWork(site: Parameters<typeof visit>[1], wasmFiles: number | undefined, path = '') {
    for (const isolated of [true, false]) {
      const files = { ...site.files, '/model.onnx': addModel };
      const { report, requests } = await visit(
        inChromium(() => browser),
        { ...site, files, isolated },
        path,
      );
      expect(report).toEqual(outcome(isolated ? 2 : 1));
      if (wasmFiles !== undefined) expect(requests.filter((url) => url.endsWith('.wasm'))).toHaveLength(wasmFiles);
    }
  }

  const pageOf = (folder: string, type = '') => ({
    files: { '/': `<!doctype html><link rel="icon" href="data:,"><script ${type} src="/out/main.js"></script>` },
    folders: { '/out/': project.path(folder) },
  });

  test("Vite's development server", async () => {
    const port = await freePort();
    await project.start(/ready in/, project.path('node_modules/.bin/vite'), '--host', '127.0.0.1', '--port', port);
    await expectToWork({ intercept: proxyTo(port) }, undefined);
  });

  test('a Vite build under a sub-path', async () => {
    expect(await project.tool('vite', 'build', '--base', '/sub/path/', '--outDir', 'out-vite')).not.toMatch(/warn/i);
    await expectToWork({ folders: { '/sub/path/': project.path('out-vite') } }, 1, 'sub/path/');
  });

  test('webpack', async () => {
    await project.tool('webpack', './main.js', '--mode', 'production', '--output-path', 'out-webpack');
    await expectToWork(pageOf('out-webpack'), 1);
  });

  test('esbuild, in one file and split', async () => {
    expect(await project.tool('esbuild', 'main.js', '--bundle', '--outdir=out-iife')).not.toMatch(/warning/i);
    await expectToWork(pageOf('out-iife'), 0);
    await project.tool('esbuild', 'main.js', '--bundle', '--splitting', '--format=esm', '--outdir=out-split');
    await expectToWork(pageOf('out-split', 'type="module"'), 0);
  });

  test('esbuild, for Node', async () => {
    await project.tool('esbuild', 'server.js', '--bundle', '--platform=node', '--outfile=out-node/server.cjs');
    expect(JSON.parse(await project.run(process.execPath, 'out-node/server.cjs'))).toEqual(outcome(2));
  });

  test('Next.js, on the page and on the server', async () => {
    const port = await freePort();
    await project.tool('next', 'build');
    await project.start(/Ready/, project.path('node_modules/.bin/next'), 'start', '-H', '127.0.0.1', '-p', port);
    await expectToWork({ intercept: proxyTo(port) }, undefined);
    const answer = await fetch(`http://127.0.0.1:${port}/api/run`, { method: 'POST', body: addModel.slice() });
    expect(await answer.json()).toEqual(outcome(2));
  }, 400_000);
});
