// Times Transformers.js as it transcribes ten seconds with quantized Whisper, on Lanewise and on onnxruntime-web.
// It counts CPU time, which needs Node 24.
//   npx tsx bench/transformers.ts DIR [ROUNDS]      DIR is a project in which @huggingface/transformers is installed.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

import type * as OnnxRuntime from 'onnxruntime-web';

import { parseWav } from '../js/workbench/files/wav.js';
import { race } from '../js/workbench/race/timing.js';
import { main, projectRoot } from '../scripts/process.js';
import { sharedPath } from '../scripts/shared.js';
import { cacheFolder } from '../scripts/toolchain/cache.js';
import { cpuTime } from './cpu-time.js';

const RUNTIMES = ['lanewise/onnxruntime', 'onnxruntime-web'];
const MODEL = 'Xenova/whisper-tiny.en';

/** The ten words. The sound repeats itself, so rounding decides whether the quantized model stops there or goes on. */
const TOKENS = 20;

const require = createRequire(import.meta.url);

type Transcribe = (samples: Float32Array, options: object) => Promise<{ text: string }>;

/** A copy of the library whose imports of ONNX Runtime lead to `runtime`, as a package manager's override has it. */
function transcriberOn(runtime: string, project: string): Promise<Transcribe> {
  const source = readFileSync(
    createRequire(resolve(project, 'package.json')).resolve('@huggingface/transformers'),
    'utf8',
  );
  const copy = join(projectRoot, 'build', `transformers-on-${runtime.replace('/', '-')}.cjs`);
  writeFileSync(copy, source.replace(/"onnxruntime-(node|common|web[/\w]*)"/g, JSON.stringify(runtime)));
  const { wasm } = (require(runtime) as typeof OnnxRuntime).env;
  wasm.numThreads = 1;
  // Without this, the library would fetch onnxruntime-web's module from a CDN.
  wasm.wasmPaths = pathToFileURL(join(projectRoot, 'node_modules', 'onnxruntime-web', 'dist', '/')).href;
  const { pipeline } = require(copy) as {
    pipeline: (task: string, model: string, options: object) => Promise<Transcribe>;
  };
  return pipeline('automatic-speech-recognition', MODEL, {
    dtype: 'q8',
    cache_dir: join(cacheFolder(), 'models'),
    session_options: { intraOpNumThreads: 1 },
  });
}

await main(async () => {
  const [project, rounds = '7'] = process.argv.slice(2) as (string | undefined)[];
  if (!project) throw new Error('Usage: tsx bench/transformers.ts DIR [ROUNDS]');
  const words = ['yes', 'no'].map((word) => parseWav(readFileSync(sharedPath('inputs', `${word}_1000ms.wav`))).samples);
  const samples = Float32Array.from(Array.from({ length: 10 }, (_, second) => [...words[second % 2]]).flat());

  const texts: string[] = [];
  const runs = [];
  for (const [index, runtime] of RUNTIMES.entries()) {
    const transcribe = await transcriberOn(runtime, project);
    runs.push(async () => (texts[index] = (await transcribe(samples, { max_new_tokens: TOKENS })).text));
  }
  const times = await race(runs, { warmUpMs: 1, rounds: Number(rounds), roundMs: 1, restMs: 0, clock: cpuTime });
  for (const [index, runtime] of RUNTIMES.entries())
    console.log(`${runtime}: ${times[index].median.toFixed()} ms, ${JSON.stringify(texts[index])}`);
  console.log(`Speed-up: ${(times[1].median / times[0].median).toFixed(2)}, in Node ${process.versions.node}`);
});
