import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

import { build } from 'esbuild';

import { hubFiles } from '../examples/model-files.js';
import { projectRoot } from '../scripts/process.js';
import { importMapPage, libraryEntry, serve, type Server } from '../scripts/server.js';
import { sharedPath } from '../scripts/shared.js';
import { cacheFolder } from '../scripts/toolchain/cache.js';
import { pollingTag } from '../scripts/webkit.js';
import { makeModel, node, port } from '../tests/onnx/make-model.js';
import { ONE_OPERATOR, type BenchModel } from './models.js';

/** Serves the page, the three engines, `models` and further `folders`, by their URL. */
export async function serveSite(models: readonly BenchModel[], folders: Record<string, string>): Promise<Server> {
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
    '/webkit.html': importMapPage(imports) + pollingTag('/measure.js'),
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
      ...folders,
      '/dist/': join(projectRoot, 'dist'),
      '/packages/': packages,
      '/cache/': join(cacheFolder(), 'models'),
      '/models/': sharedPath('models'),
      '/': join(packages, '@litertjs', 'core', 'wasm'),
    },
  });
}
