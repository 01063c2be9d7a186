import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { cpus } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';

import type { LoadOptions } from 'lanewise';

import { main, run } from '../scripts/process.js';
import type { Server } from '../scripts/server.js';
import { findToolchain } from '../scripts/toolchain/toolchain.js';
import { chromiumEngine, nodeEngine, webKitEngine, type Engine } from './engines.js';
import { FOLDER_URL, folderModels } from './folder.js';
import { cpuTime } from './cpu-time.js';
import { callCases, findModels, ONE_OPERATOR, type BenchModel } from './models.js';
import type { Setup } from './page/measure.js';
import { PEER_OF_FORMAT } from '../js/workbench/race/peers.js';
import { median } from '../js/workbench/race/timing.js';
import { closingTables, modelHeading, modelRow, profileTables } from './report.js';
import { byNetwork, type Results } from './results.js';
import { serveSite } from './site.js';

const HELP = `Times Lanewise beside onnxruntime-web and LiteRT.js, in Chromium, WebKit or Node.

npm run bench -- [PATTERN...] [options]      A pattern is a regular expression over the models' names.

  --folder DIR         Takes the models from DIR: NAME.onnx, with input_N.npy and output_N.npy in NAME.onnx.golden/
  --node               In this Node, where LiteRT.js does not run
  --node24             In the toolchain's Node 24, which has relaxed SIMD
  --webkit             In Debian's WebKit, which is Safari's engine
  --native DIR         In Node, also times the onnxruntime-node that is installed in DIR
  --build DIR          Also times the build of Lanewise in DIR/dist
  --threads N          For every engine (default 1)
  --no-peers           Only Lanewise
  --no-checks          Neither checks the outputs nor finds the reference backend's share of the time
  --plain              Lanewise's plain SIMD module, which Node 20 and Safari get
  --revectorize        V8 widens SIMD to 256 bits, for every engine
  --options A=1,B=x    threads, memoryPolicy or options of the simd backend
  --versus A=1,B=x     Also times Lanewise with these options, in the same rounds; may be repeated
  --short              7 rounds, not 20
  --rounds N           N rounds
  --warm-up MS         For each engine; with 0, the first run is the only warm-up
  --cpu-time           In Node 24 on one thread, counts that thread's CPU time: for a machine that is busy
  --profile            Each layer's time and kernel, in place of the race
  --loads              Races the loads of each model from its bytes, in place of its runs
  --cold               From the import to the first result on MobileNetV2, in place of the race
  --calls              The cost of a call and of pixelsToTensor, and growth with the input, in place of the race
  --generate 64,2048   In Node, SmolLM2's time for prompts of these lengths and for the tokens after them
  --llama DIR          With --generate, also times the node-llama-cpp that is installed in DIR
  --gguf FILE          The model for that
  --json FILE          Writes the results, for bench/chart.ts
  --merge              Keeps what FILE holds of other models`;

const FULL = { warmUpMs: 300, rounds: 20, roundMs: 25 };
const SHORT = { warmUpMs: 200, rounds: 7, roundMs: 15 };
const THREAD_REST_MS = 30;
const COLD_STARTS = 5;
const COLD_START_MODELS = 'timing/mobilenet_v2_f32';
const COLD_START_DIMS: Record<string, number[]> = { onnx: [1, 3, 224, 224], tflite: [1, 224, 224, 3] };
const OTHER_BUILD_URL = '/other-build/';
const PLAIN_MODULE = '/dist/lanewise-plain.wasm';
const PLAIN_THREADED_MODULE = '/dist/lanewise-plain-threads.wasm';

function parseOptions(text: string): LoadOptions {
  const entries = text
    .split(',')
    .filter(Boolean)
    .map((pair) => {
      const [name, value = 'true'] = pair.split('=');
      return [name, /^(true|false|\d+(\.\d+)?)$/.test(value) ? (JSON.parse(value) as unknown) : value] as const;
    });
  const ofSession = ([name]: (typeof entries)[number]): boolean => name === 'threads' || name === 'memoryPolicy';
  const simd = entries.filter((entry) => !ofSession(entry));
  return {
    ...Object.fromEntries(entries.filter(ofSession)),
    ...(simd.length > 0 && { backendOptions: { simd: Object.fromEntries(simd) } }),
  } as LoadOptions;
}

async function coldStarts(
  browser: Engine,
  server: Server,
  models: BenchModel[],
  setup: Setup,
): Promise<Record<string, number>> {
  const times: Record<string, number[]> = {};
  for (let round = 0; round < COLD_STARTS; round++) {
    for (const model of models) {
      for (const engine of [
        'Lanewise',
        setup.peerFormats.includes(model.format) && PEER_OF_FORMAT[model.format],
      ] as const) {
        if (!engine) continue;
        const page = await browser.open(server);
        const time = await page.call('coldStart', engine, model.url, COLD_START_DIMS[model.format], setup.threads);
        (times[`${engine}, ${model.format}`] ??= []).push(time);
        await page.close();
      }
    }
  }
  return Object.fromEntries(Object.entries(times).map(([label, samples]) => [label, median(samples)]));
}

await main(async () => {
  const flag = { type: 'boolean', default: false } as const;
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      ...{
        'no-peers': flag,
        'no-checks': flag,
        node: flag,
        node24: flag,
        'cpu-time': flag,
        webkit: flag,
        plain: flag,
        revectorize: flag,
        short: flag,
        profile: flag,
        loads: flag,
        cold: flag,
        calls: flag,
        merge: flag,
        help: flag,
      },
      threads: { type: 'string', default: '1' },
      options: { type: 'string', default: '' },
      versus: { type: 'string', multiple: true, default: [] },
      folder: { type: 'string' },
      native: { type: 'string' },
      generate: { type: 'string' },
      llama: { type: 'string' },
      gguf: { type: 'string' },
      build: { type: 'string' },
      rounds: { type: 'string' },
      'warm-up': { type: 'string' },
      json: { type: 'string' },
    },
  });
  if (values.help) {
    console.log(HELP);
    return;
  }
  if (values.node24) {
    const args = process.argv.slice(1).map((arg) => (arg === '--node24' ? '--node' : arg));
    run(findToolchain().node, ['--import', 'tsx', ...args], { stdio: 'inherit' });
    return;
  }
  if (values.generate) {
    const { timeGeneration } = await import('./generation.js');
    const { llama, gguf, rounds = 3, threads } = values;
    const promptLengths = values.generate.split(',').map(Number);
    await timeGeneration({ promptLengths, rounds: Number(rounds), threads: Number(threads), llama, gguf });
    return;
  }
  const { folder, build, native } = values;
  if ((values.node || values.webkit) && (values.cold || values.revectorize))
    throw new Error('--cold and --revectorize need Chromium.');
  if (values['cpu-time'] && !(values.node && values.threads === '1' && 'threadCpuUsage' in process))
    throw new Error('--cpu-time needs Node 24 and one thread.');
  if (native && !values.node) throw new Error('--native needs --node or --node24.');

  const patterns = values.cold ? [COLD_START_MODELS] : positionals;
  const models = values.calls ? [] : findModels(patterns, folder ? folderModels(folder) : undefined);
  const browserFlags = values.revectorize ? ['--js-flags=--wasm-revectorize'] : [];
  const engine = values.node ? nodeEngine() : values.webkit ? webKitEngine() : await chromiumEngine(browserFlags);
  const server = await serveSite(models, {
    ...(folder && { [FOLDER_URL]: folder }),
    ...(build && { [OTHER_BUILD_URL]: join(build, 'dist') }),
  });
  try {
    const threads = Number(values.threads);
    const usual = values.short ? SHORT : FULL;
    const setup: Setup = {
      site: server.url,
      threads,
      options: parseOptions(values.options),
      versus: Object.fromEntries(values.versus.map((text) => [text, parseOptions(text)])),
      otherBuild:
        build && (values.node ? pathToFileURL(join(build, 'dist', 'index.js')).href : `${OTHER_BUILD_URL}index.js`),
      native: native && pathToFileURL(createRequire(resolve(native, 'package.json')).resolve('onnxruntime-node')).href,
      peerFormats: values['no-peers'] || values.profile ? [] : values.node ? ['onnx'] : ['onnx', 'tflite'],
      checks: !values['no-checks'],
      method: {
        warmUpMs: Number(values['warm-up'] ?? usual.warmUpMs),
        rounds: Number(values.rounds ?? usual.rounds),
        roundMs: usual.roundMs,
        clock: values['cpu-time'] ? cpuTime : undefined,
        restMs: threads > 1 ? THREAD_REST_MS : 0,
      },
    };
    const page = await engine.open(server);
    const plainModule = threads > 1 ? PLAIN_THREADED_MODULE : PLAIN_MODULE;
    const cpuModel = await page.call('start', values.plain ? plainModule : '', ONE_OPERATOR, setup);
    const flags = [...browserFlags, values.options, values['cpu-time'] ? 'CPU time' : ''].filter(Boolean);
    const setting = { cpu: cpus()[0].model.trim(), engine: engine.name, cpuModel, threads, flags };
    const results: Results = { models: [], setting };
    if (values.merge && values.json && existsSync(values.json)) {
      const earlier = JSON.parse(readFileSync(values.json, 'utf8')) as Results;
      if (JSON.stringify(earlier.setting) !== JSON.stringify(setting))
        throw new Error(`${values.json} is of another setting.`);
      Object.assign(results, earlier);
    }
    const save = (): void => {
      if (values.json) writeFileSync(values.json, `${JSON.stringify(results, null, 2)}\n`);
    };

    if (values.cold) {
      results.coldStart = await coldStarts(engine, server, models, setup);
      save();
    } else if (values.calls) {
      results.calls = await page.call('calls', callCases(), setup);
      save();
    } else if (values.profile) {
      for (const model of models) console.log(profileTables(model.name, await page.call('profile', model, setup)));
    } else {
      console.log(modelHeading([...values.versus, ...(build ? ['Other build'] : []), ...(native ? ['Native'] : [])]));
      for (const files of byNetwork(models)) {
        const measured = await page
          .call(values.loads ? 'measureLoads' : 'measure', files, setup)
          .catch((error: unknown) => {
            console.error(`${files[0].network}: ${String(error).split('\n')[0]}`);
            process.exitCode = 1;
            return [];
          });
        for (const result of measured) console.log(modelRow(result));
        if (measured.some(({ check }) => check?.passes === false)) process.exitCode = 1;
        results.models = [
          ...results.models.filter(({ name }) => !files.some((file) => file.name === name)),
          ...measured,
        ];
        save();
      }
    }
    console.log(closingTables(results));
  } finally {
    await engine.close();
    await server.close();
  }
});
