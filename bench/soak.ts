// npx tsx bench/soak.ts [--runs N] [--cycles N] [--json]: what the process holds after each tenth of a long, mixed job.
import { readdirSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

import { memoryInfo } from 'lanewise';

import { main } from '../scripts/process.js';
import { SoakWork } from '../tests/robustness/soak-work.js';
import { type Probe, probeNextInstance } from '../tests/robustness/wasm-probe.js';

const ROUNDS = 10;

/** Bytes, or counts. */
export interface Reading {
  wasmInUse: number;
  wasmSize: number;
  embindHandles: number;
  descriptors: number;
  workers: number;
  javaScriptHeap: number;
  /** V8 enlarges it for a program that allocates fast. */
  javaScriptHeapSize: number;
  arrayBuffers: number;
  /** Before the collection that the others follow. */
  resident: number;
}

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as () => void;
let workers = 0;
process.on('worker', (worker) => {
  workers++;
  worker.on('exit', () => workers--);
});

async function read(probe: Probe, lastingWorkers: number): Promise<Reading> {
  const resident = process.memoryUsage.rss();
  // A worker ends some time after its session.
  for (let tries = 0; tries < 500 && workers > lastingWorkers; tries++) await setTimeout(10);
  collectGarbage();
  await setTimeout(10);
  const { heapUsed, heapTotal, arrayBuffers } = process.memoryUsage();
  const { inUse, reserved } = await memoryInfo();
  return {
    wasmInUse: inUse,
    wasmSize: reserved,
    embindHandles: probe.handles(),
    descriptors: readdirSync('/dev/fd').length,
    workers,
    javaScriptHeap: heapUsed,
    javaScriptHeapSize: heapTotal,
    arrayBuffers,
    resident,
  };
}

await main(async () => {
  const { values } = parseArgs({
    options: {
      runs: { type: 'string', default: '100000' },
      cycles: { type: 'string', default: '2000' },
      json: { type: 'boolean' },
    },
  });
  const probe = await probeNextInstance();
  using work = new SoakWork();
  await work.start();
  const lastingWorkers = workers;
  const readings: Reading[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    await work.round(Number(values.runs) / ROUNDS, Number(values.cycles) / ROUNDS);
    readings.push(await read(probe, lastingWorkers));
  }
  if (values.json) console.log(JSON.stringify(readings));
  else console.table(readings);
});
