// The packed package, with no configuration, in the hosts other than Node and browsers.
import { basename } from 'node:path';

import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { build, type Plugin } from 'esbuild';

import { addModel } from '../api/models.js';
import { fixture, Project } from './project.js';

const project = new Project();
const BOTH_APIS = [11, 22, 33, 11, 22, 33];
const EXPECTED = JSON.stringify([BOTH_APIS, BOTH_APIS]);

beforeAll(async () => {
  await project.install(fixture('hosts'));
  // Their scripts put the platform's program in place.
  await project.run('npm', 'rebuild', 'bun', 'deno', 'workerd');
  project.write('model.onnx', addModel);
}, 400_000);
afterAll(() => project.remove());

test('Bun', async () => {
  expect(await project.tool('bun', '--no-install', 'main.js')).toContain(EXPECTED);
});

test('Deno', async () => {
  expect(await project.tool('deno', 'run', '--allow-read', '--allow-sys', 'main.js')).toContain(EXPECTED);
});

test("Jest's jsdom, from a Blob", async () => {
  expect(await project.tool('jest', 'jsdom')).toContain('2 passed');
});

test.each([
  ['2024-09-26', []],
  ['2025-06-01', ['nodejs_compat']],
  ['2026-12-01', []],
])("Cloudflare's workerd as of %s, with the flags %j", async (date, flags) => {
  // As wrangler bundles: each wasm file that the code imports becomes a module of its own.
  const modules = ['(name = "bundle.js", esModule = embed "bundle.js")'];
  const wasmModules: Plugin = {
    name: 'wasm',
    setup(builder) {
      builder.onResolve({ filter: /\.wasm$/ }, ({ path }) => {
        modules.push(`(name = "${basename(path)}", wasm = embed "node_modules/lanewise/dist/${basename(path)}")`);
        return { path: `./${basename(path)}`, external: true };
      });
    },
  };
  await build({
    entryPoints: [project.path('cloudflare.js')],
    outfile: project.path('bundle.js'),
    bundle: true,
    format: 'esm',
    conditions: ['workerd', 'worker', 'browser'],
    loader: { '.onnx': 'binary' },
    target: 'es2022',
    plugins: [wasmModules],
  });
  project.write(
    'config.capnp',
    `using Workerd = import "/workerd/workerd.capnp";
     const config :Workerd.Config = (services = [(name = "main", worker = (
       modules = [${modules.join()}], compatibilityDate = "${date}", compatibilityFlags = ${JSON.stringify(flags)}))]);`,
  );
  expect(await project.tool('workerd', 'test', 'config.capnp')).toContain(EXPECTED);
});
