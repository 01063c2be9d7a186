// npx tsx bench/serving.ts [MEASURE...] [--engine node24,chromium] [--repeats N] [--model FILE] [--dist FOLDER]:
// how Lanewise treats the page or the server around it. The model is all-MiniLM-L6-v2, or another BERT-like file.
import { basename, dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';

import { hubFiles } from '../examples/model-files.js';
import { main, projectRoot } from '../scripts/process.js';
import { serve } from '../scripts/server.js';
import { type Call, callFresh, type EngineName, type Figures } from './serving/fresh-engine.js';

interface Measure {
  only?: 'node' | 'chromium';
  calls(url: string): Record<string, Call>;
}

const MEASURES: Record<string, Measure> = {
  'first-runs': {
    calls: (url) => ({ 'one thread': ['firstRuns', url, { threads: 1 }], default: ['firstRuns', url, {}] }),
  },
  paint: {
    only: 'chromium',
    calls: (url) => ({
      default: ['paintGap', url, {}],
      cache: ['paintGap', url, { cache: true }],
      'cache, second visit': ['paintGap', url, { cache: true }, true],
      worker: ['paintGap', url, { worker: true }],
    }),
  },
  abort: { calls: (url) => ({ queue: ['abortDelay', url] }) },
  crowded: {
    calls: (url) => ({ '12 tokens': ['crowdedThreads', url, 4, 12], '128 tokens': ['crowdedThreads', url, 4, 128] }),
  },
  pinned: {
    only: 'node',
    calls: (url) => ({ '12 tokens': ['pinnedThreads', url, 12], '128 tokens': ['pinnedThreads', url, 128] }),
  },
  idle: {
    only: 'node',
    calls: (url) => ({
      default: ['idleMemory', url, {}],
      'one thread': ['idleMemory', url, { threads: 1 }],
      worker: ['idleMemory', url, { worker: true }],
      'worker, one thread': ['idleMemory', url, { worker: true, threads: 1 }],
    }),
  },
};

function medians(rounds: Figures[]): Figures {
  const middle = (name: string): number => rounds.map((round) => round[name]).sort((a, b) => a - b)[rounds.length >> 1];
  return Object.fromEntries(Object.keys(rounds[0]).map((name) => [name, Number(middle(name).toPrecision(3))]));
}

await main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      engine: { type: 'string', default: 'node24,chromium' },
      repeats: { type: 'string', default: '3' },
      model: { type: 'string' },
      dist: { type: 'string', default: join(projectRoot, 'dist') },
    },
  });
  const unknown = positionals.find((name) => !Object.hasOwn(MEASURES, name));
  if (unknown) throw new Error(`There is no measure "${unknown}". Choose from: ${Object.keys(MEASURES).join(', ')}.`);
  const model = resolve(values.model ?? (await hubFiles('Xenova/all-MiniLM-L6-v2')('onnx/model.onnx')));
  const headers = { 'Access-Control-Allow-Origin': '*', 'Access-Control-Expose-Headers': 'ETag' };
  const server = await serve({ folders: { '/': dirname(model) }, headers });
  try {
    for (const name of positionals.length > 0 ? positionals : Object.keys(MEASURES)) {
      const measure = MEASURES[name];
      const rows: Record<string, Figures> = {};
      for (const engine of values.engine.split(',').filter((each) => each.startsWith(measure.only ?? ''))) {
        for (const [variant, call] of Object.entries(measure.calls(server.url + encodeURIComponent(basename(model))))) {
          const rounds: Figures[] = [];
          while (rounds.length < Number(values.repeats))
            rounds.push(await callFresh(engine as EngineName, resolve(values.dist), call));
          rows[`${name}, ${engine}, ${variant}`] = medians(rounds);
        }
      }
      console.table(rows);
    }
  } finally {
    await server.close();
  }
});
