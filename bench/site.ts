import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

import { build } from 'esbuild';
import type { Browser } from 'playwright-core';

import { hubFiles } from '../examples/model-files.js';
import { projectRoot } from '../scripts/process.js';
import { importMapPage, libraryEntry, serve, type Server } from '../scripts/server.js';
import { sharedPath } from '../scripts/shared.js';
import { cacheFolder } from '../scripts/toolchain/cache.js';
import { makeModel, node, port } from '../tests/onnx/make-model.js';
import { ONE_OPERATOR, type BenchModel } from './models.js';
import type * as coldStart from './page/cold-start.js';
import type * as measure from './page/measure.js';

type PageModule = typeof measure & Pick<typeof coldStart, 'coldStart'>;

export interface BenchPage {
  call<Name extends keyof PageModule>(name: Name, ...args: Parameters<PageModule[Name]>): ReturnType<PageModule[Name]>;
  close(): Promise<void>;
}

/** Serves the page, the three engines and `models`. */
export async function serveSite(models: readonly BenchModel[]): Promise<Server> {
  const imports = {
    lanewise: `/${libraryEntry()}`,
    'onnxruntime-web': '/packages/onnxruntime-web/dist/ort.wasm.min.mjs',
    '@litertjs/core': '/packages/@litertjs/core/dist/index.js',
    '@litertjs/wasm-utils': '/packages/@litertjs/wasm-utils/dist/index.js',
  };
  const { outputFiles } = await build({
    entryPoints: ['measure.ts', 'cold-start.ts'].map((name) => join(projectRoot, 'bench', 'page', name)),
    outdir: '/',
    bundle: true,
    format: 'esm',
    external: Object.keys(imports),
    write: false,
  });
  const files: Record<string, string | Uint8Array> = {
    '/': importMapPage(imports),
    ...Object.fromEntries(outputFiles.map(({ path, text }) => [path, text])),
    [ONE_OPERATOR.url]: makeModel({
      nodes: [node('Relu', 'x', 'y')],
      inputs: [port('x', 'float32', [4])],
      outputs: ['y'],
    }),
  };
  for (const { url } of models.filter(({ url }) => url.startsWith('/timing/'))) {
    files[url] = gunzipSync(readFileSync(sharedPath('models', `${url}.gz`)));
  }
  for (const { hub } of models) {
    // A model that cannot be fetched fails in its own row, and the others still run.
    if (hub) await hubFiles(hub.repository)(hub.file).catch(console.error);
  }
  const packages = join(projectRoot, 'node_modules');
  return serve({
    files,
    folders: {
      '/dist/': join(projectRoot, 'dist'),
      '/packages/': packages,
      '/cache/': join(cacheFolder(), 'models'),
      '/models/': sharedPath('models'),
      '/': join(packages, '@litertjs', 'core', 'wasm'),
    },
  });
}

/** Opens the page in a context of its own, with nothing cached. */
export async function openPage(browser: Browser, server: Server): Promise<BenchPage> {
  const page = await browser.newPage();
  await page.goto(server.url);
  return {
    call: (name, ...args) =>
      page.evaluate(
        `import('/${name === 'coldStart' ? 'cold-start' : 'measure'}.js').then((page) => page.${name}(...${JSON.stringify(args)}))`,
      ) as never,
    close: () => page.close(),
  };
}
