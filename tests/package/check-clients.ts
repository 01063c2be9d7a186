// npm run check:clients -- [npm] [pnpm] [yarn] [yarn1]
// Installs kokoro-js, @gutenye/ocr-node and @xenova/transformers by the recipe of docs/from-onnxruntime-web.md, with
// dist/ as it stands, and runs them. It downloads about 1 GB, so it is not among the tests.
import assert from 'node:assert/strict';
import { copyFileSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { encodeBatch, miniLm, pool } from '../../examples/embed.js';
import { hubFiles } from '../../examples/model-files.js';
import { main } from '../../scripts/process.js';
import { cacheFolder } from '../../scripts/toolchain/cache.js';
import { loadOracle } from '../onnx/oracle-session.js';
import { installedPackage } from '../support/tarball.js';
import { fixture, Project } from './project.js';

const TARBALL = 'file:./lanewise.tgz';
const RUNTIMES = ['onnxruntime-node', 'onnxruntime-web'];
const TOKENIZER_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json'];
/** No part of the recipe: older versions of sharp need an install script, which downloads from GitHub. */
const SHARP = { sharp: '0.34.5' };

const each = (value: (name: string) => string) => Object.fromEntries(RUNTIMES.map((name) => [name, value(name)]));
const REPLACEMENTS = { ...each(() => TARBALL), ...SHARP };

interface Manager {
  manifest?: object;
  files?: Record<string, string>;
  install(registry: string): string;
}

const MANAGERS: Record<string, Manager> = {
  npm: {
    manifest: { overrides: { ...each((name) => `$${name}`), ...SHARP } },
    install: () => 'npm install --no-audit --no-fund --ignore-scripts',
  },
  pnpm: {
    files: { 'pnpm-workspace.yaml': JSON.stringify({ overrides: REPLACEMENTS, updateNotifier: false }) },
    install: () => 'npx --yes pnpm@10.34.10 install --ignore-scripts',
  },
  yarn: {
    manifest: { resolutions: REPLACEMENTS },
    files: {
      'yarn.lock': '',
      '.yarnrc.yml': 'nodeLinker: node-modules\nenableTelemetry: false\nenableScripts: false\n',
    },
    install: (registry) =>
      `env YARN_NPM_REGISTRY_SERVER=${registry} npx --yes --package @yarnpkg/cli-dist@4.19.0 yarn install --no-immutable`,
  },
  yarn1: {
    manifest: { resolutions: REPLACEMENTS },
    files: { '.yarnrc': 'disable-self-update-check true\n' },
    install: (registry) => `npx --yes yarn@1.22.22 install --ignore-scripts --registry ${registry}`,
  },
};

async function install(project: Project, manager: Manager): Promise<void> {
  cpSync(fixture('more-clients'), project.folder, { recursive: true });
  copyFileSync(installedPackage().tarball, project.path('lanewise.tgz'));
  const manifest = JSON.parse(readFileSync(project.path('package.json'), 'utf8'));
  Object.assign(manifest.dependencies, { 'onnxruntime-common': '1.30.0', ...each(() => TARBALL) });
  project.write('package.json', JSON.stringify({ ...manifest, ...manager.manifest }));
  for (const [name, content] of Object.entries(manager.files ?? {})) project.write(name, content);
  const [program, ...args] = manager.install((await project.run('npm', 'config', 'get', 'registry')).trim()).split(' ');
  await project.run(program, ...args);
  const theirs = await project.run(
    'find',
    'node_modules',
    '-name',
    'onnxruntime_binding.node',
    '-o',
    '-name',
    'ort.min.js',
  );
  assert.equal(theirs, '', 'ONNX Runtime is still installed');
}

async function expectedEmbedding(): Promise<number[]> {
  const feeds = await encodeBatch(['The cat sleeps.']);
  const oracle = await loadOracle(readFileSync(await miniLm('onnx/model.onnx')));
  const { last_hidden_state: tokens } = await oracle.run(feeds).finally(() => oracle.release());
  return pool(tokens, feeds.attention_mask).flat();
}

await main(async () => {
  await Promise.all([
    ...TOKENIZER_FILES.map(miniLm),
    ...[...TOKENIZER_FILES, 'onnx/model_quantized.onnx'].map(hubFiles('onnx-community/Kokoro-82M-v1.0-ONNX')),
  ]);
  const expected = await expectedEmbedding();
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(MANAGERS)) {
    const project = new Project();
    const run = async (client: string) => {
      const printed = await project.run('node', 'main.js', client, join(cacheFolder(), 'models/'));
      return JSON.parse(printed.split('\n').find((line) => /^[[{]/.test(line)) ?? printed);
    };
    try {
      await install(project, MANAGERS[name]);
      const { size, data } = await run('transformers2');
      assert.equal(size, expected.length);
      assert.ok(
        expected.every((value, i) => Math.abs(value - data[i]) < 1e-4),
        'the embedding differs',
      );
      assert.match((await run('ocr')).join(), /^Lanewise ?2468$/);
      // Two right runtimes give Kokoro different samples.
      const speech = await run('kokoro');
      assert.ok(
        speech.seconds > 1 && speech.seconds < 2.5 && speech.loudness > 0.02 && speech.loudness < 0.2,
        JSON.stringify(speech),
      );
      console.log(`${name}: all three clients run. Kokoro gave ${JSON.stringify(speech)}.`);
    } finally {
      await project.remove();
    }
  }
});
