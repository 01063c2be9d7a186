// Published clients of onnxruntime-web, unmodified, under the `overrides` of docs/from-onnxruntime-web.md.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { build } from 'esbuild';
import type { Browser } from 'playwright-core';

import { encodeBatch, miniLm, pool } from '../../examples/embed.js';
import { readWav } from '../../examples/wav.js';
import { cacheFolder } from '../../scripts/toolchain/cache.js';
import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import { concatDecoder, oracleTokens } from '../api/decoders.js';
import { runScript } from '../api/script.js';
import { loadOracle } from '../onnx/oracle.js';
import { needsHubFiles } from '../support/hub.js';
import { describeWhen, launchChromium, needsChromium, needsShared, sharedPath } from '../support/index.js';
import { inChromium, visit } from './pages.js';
import { fixture, Project } from './project.js';

const MODEL_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json', 'onnx/model.onnx'];
const needsMiniLm = await needsHubFiles('Xenova/all-MiniLM-L6-v2', MODEL_FILES);
const SENTENCES = ['The cat sleeps.', 'A much longer sentence makes the batch need padding.'];
const RATE = 16000;

describeWhen([needsChromium, needsShared, needsMiniLm], 'clients of onnxruntime-web', () => {
  const project = new Project();
  const models = join(cacheFolder(), 'models');
  let browser: Browser;
  let expected: number[];

  beforeAll(async () => {
    [browser] = await Promise.all([launchChromium(), project.install(fixture('clients'))]);
    const feeds = await encodeBatch(SENTENCES);
    const oracle = await loadOracle(readFileSync(await miniLm('onnx/model.onnx')));
    const { last_hidden_state: tokens } = await oracle.run(feeds).finally(() => oracle.release());
    expected = pool(tokens, feeds.attention_mask).flat();

    // Five seconds, of which the second and the fourth hold a word.
    const samples = new Float32Array(5 * RATE);
    samples.set(await readWav(sharedPath('inputs/yes_1000ms.wav'), RATE), RATE);
    samples.set(await readWav(sharedPath('inputs/no_1000ms.wav'), RATE), 3 * RATE);
    project.write('samples.bin', new Uint8Array(samples.buffer));
  }, 400_000);
  afterAll(() => Promise.all([browser.close(), project.remove()]));

  async function inPage(imports: string, expression: string): Promise<any> {
    const contents = `${imports}
      const bytes = async (url) => (await fetch(url)).arrayBuffer();
      await fetch('/report', { method: 'POST', body: JSON.stringify(await ${expression}.catch(String)) });`;
    const stdin = { contents, resolveDir: project.folder };
    const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', write: false, logLevel: 'error' });
    const page = '<!doctype html><script type="module" src="/main.js"></script>';
    const { report } = await visit(
      inChromium(() => browser),
      {
        files: { '/': page, '/main.js': outputFiles[0].text },
        folders: { '/models/': models, '/': project.folder },
        headers: { 'Content-Security-Policy': "connect-src 'self'" },
      },
    );
    return report;
  }

  function expectEmbeddings(embeddings: number[][]): void {
    expect(embeddings).toEqual([expect.any(Array), expect.any(Array)]);
    const errors = embeddings.flat().map((value, i) => Math.abs(value - expected[i]));
    expect(errors).toHaveLength(expected.length);
    expect(Math.max(...errors)).toBeLessThan(1e-3 * Math.max(...expected.map(Math.abs)));
  }

  function expectBothWords(stretches: [number, number][]): void {
    expect(stretches).toEqual([expect.any(Array), expect.any(Array)]);
    expect(stretches.map(([start]) => Math.floor(start / 1000))).toEqual([1, 3]);
  }

  test('the overrides put Lanewise in place of both runtimes', () => {
    const { packages } = JSON.parse(readFileSync(project.path('package-lock.json'), 'utf8'));
    const runtimes = Object.keys(packages).filter((path) => /onnxruntime-(web|node)$/.test(path));
    expect(runtimes.map((path) => packages[path].name)).toEqual(['lanewise', 'lanewise']);
  });

  test('Transformers.js extracts features in Node', async () => {
    const source = `import { embed } from './embed.js'; report(await embed(...${JSON.stringify([models, SENTENCES])}));`;
    expectEmbeddings(await runScript(source, { cwd: project.folder }));
  });

  test('Transformers.js extracts features in Chromium', async () => {
    const call = `embed('/models/', ${JSON.stringify(SENTENCES)})`;
    expectEmbeddings(await inPage("import { embed } from './embed.js';", call));
  });

  test.each(['Node', 'Node 24', 'Chromium'])(
    'Transformers.js generates in %s, and never has the cache copied',
    async (engine) => {
      const config = {
        model_type: 'llama',
        hidden_size: 16,
        num_hidden_layers: 1,
        num_attention_heads: 2,
        num_key_value_heads: 2,
      };
      project.write('own/decoder/config.json', JSON.stringify(config));
      project.write('own/decoder/generation_config.json', '{}');
      project.write('own/decoder/onnx/model.onnx', concatDecoder);
      const imports = "import { write } from './write.js';";
      const call = (folder: string) => `write(${JSON.stringify(folder)}, [3, 1, 4], 30)`;
      const node = engine === 'Node 24' ? findToolchain().node : undefined;
      const written =
        engine !== 'Chromium'
          ? await runScript(`${imports} report(await ${call(project.path('own'))});`, { cwd: project.folder, node })
          : await inPage(imports, call('/own/'));
      expect(written).toEqual({ tokens: await oracleTokens(concatDecoder, [3, 1, 4], 30), caches: 60, reads: 0 });
    },
  );

  const VAD_MODEL = 'node_modules/@ricky0123/vad-web/dist/silero_vad_legacy.onnx';

  test('vad-web finds the speech in Node', async () => {
    const source = `import { readFileSync } from 'node:fs';
      import { findSpeech } from './speech.js';
      const bytes = (path) => new Uint8Array(readFileSync(path)).buffer;
      report(await findSpeech(bytes('${VAD_MODEL}'), new Float32Array(bytes('samples.bin'))));`;
    expectBothWords(await runScript(source, { cwd: project.folder }));
  });

  test('vad-web finds the speech in Chromium', async () => {
    const call = `findSpeech(await bytes('/${VAD_MODEL}'), new Float32Array(await bytes('/samples.bin')))`;
    expectBothWords(await inPage("import { findSpeech } from './speech.js';", call));
  });
});
