import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';

import type { LoadOptions } from 'lanewise';
import type { Browser } from 'playwright-core';

import { launchChromium } from '../scripts/chromium.js';
import { main } from '../scripts/process.js';
import type { Server } from '../scripts/server.js';
import { callCases, findModels, type BenchModel } from './models.js';
import type { Setup } from './page/measure.js';
import { PEER_OF_FORMAT } from '../js/workbench/race/peers.js';
import { median } from '../js/workbench/race/timing.js';
import { closingTables, modelHeading, modelRow, profileTables } from './report.js';
import { byNetwork, type Results } from './results.js';
import { openPage, serveSite } from './site.js';

const HELP = `Times Lanewise beside onnxruntime-web and LiteRT.js in Chromium.

npm run bench -- [PATTERN...] [options]      A pattern is a regular expression over the models' names.

  --threads N          For every engine (default 1)
  --no-peers           Only Lanewise
  --plain              Lanewise's plain SIMD module, which Node 20 and Safari get
  --revectorize        V8 widens SIMD to 256 bits, for every engine
  --options A=1,B=x    threads, memoryPolicy or options of the simd backend
  --versus A=1,B=x     Also times Lanewise with these options, in the same rounds; may be repeated
  --short              7 rounds, not 20
  --profile            Each layer's time and kernel, in place of the race
  --cold               From the import to the first result on MobileNetV2, in place of the race
  --calls              The cost of a call and of pixelsToTensor, and growth with the input, in place of the race
  --json FILE          Writes the results, for bench/chart.ts
  --merge              Keeps what FILE holds of other models`;

const FULL = { warmUpMs: 300, rounds: 20, roundMs: 25 };
const SHORT = { warmUpMs: 200, rounds: 7, roundMs: 15 };
const THREAD_REST_MS = 30;
const COLD_STARTS = 5;
const COLD_START_MODELS = 'timing/mobilenet_v2_f32';
const COLD_START_DIMS: Record<string, number[]> = { onnx: [1, 3, 224, 224], tflite: [1, 224, 224, 3] };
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
  browser: Browser,
  server: Server,
  models: BenchModel[],
  setup: Setup,
): Promise<Record<string, number>> {
  const times: Record<string, number[]> = {};
  for (let round = 0; round < COLD_STARTS; round++) {
    for (const model of models) {
      for (const engine of ['Lanewise', setup.peers && PEER_OF_FORMAT[model.format]] as const) {
        if (!engine) continue;
        const page = await openPage(browser, server);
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
        plain: flag,
        revectorize: flag,
        short: flag,
        profile: flag,
        cold: flag,
        calls: flag,
        merge: flag,
        help: flag,
      },
      threads: { type: 'string', default: '1' },
      options: { type: 'string', default: '' },
      versus: { type: 'string', multiple: true, default: [] },
      json: { type: 'string' },
    },
  });
  if (values.help) {
    console.log(HELP);
    return;
  }
  const threads = Number(values.threads);
  const setup: Setup = {
    threads,
    options: parseOptions(values.options),
    versus: Object.fromEntries(values.versus.map((text) => [text, parseOptions(text)])),
    peers: !values['no-peers'],
    method: { ...(values.short ? SHORT : FULL), restMs: threads > 1 ? THREAD_REST_MS : 0 },
  };
  const models = values.calls ? [] : findModels(values.cold ? [COLD_START_MODELS] : positionals);
  const browserFlags = values.revectorize ? ['--js-flags=--wasm-revectorize'] : [];
  const browser = await launchChromium(browserFlags);
  const server = await serveSite(models);
  try {
    const page = await openPage(browser, server);
    const cpuModel = await page.call('start', values.plain ? (threads > 1 ? PLAIN_THREADED_MODULE : PLAIN_MODULE) : '');
    const flags = [...browserFlags, values.options].filter(Boolean);
    const setting = { cpu: cpus()[0].model.trim(), engine: `Chromium ${browser.version()}`, cpuModel, threads, flags };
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
      results.coldStart = await coldStarts(browser, server, models, setup);
      save();
    } else if (values.calls) {
      results.calls = await page.call('calls', callCases(), setup);
      save();
    } else if (values.profile) {
      for (const model of models) console.log(profileTables(model.name, await page.call('profile', model, setup)));
    } else {
      console.log(modelHeading(values.versus));
      for (const files of byNetwork(models)) {
        const measured = await page.call('measure', files, setup).catch((error: unknown) => {
          console.error(`${files[0].network}: ${String(error).split('\n')[0]}`);
          process.exitCode = 1;
          return [];
        });
        for (const result of measured) console.log(modelRow(result));
        results.models = [
          ...results.models.filter(({ name }) => !files.some((file) => file.name === name)),
          ...measured,
        ];
        save();
      }
    }
    console.log(closingTables(results));
  } finally {
    await browser.close();
    await server.close();
  }
});
