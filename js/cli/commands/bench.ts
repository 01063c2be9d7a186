import { writeFile } from 'node:fs/promises';

import { cpuInfo, type NodeProfile, type Session } from 'lanewise';

import { formatBytes, formatDims, formatNumber, formatTime, plural } from '../../workbench/format.js';
import type { Feeds } from '../../workbench/job.js';
import { typicalProfile } from '../../workbench/typical-profile.js';
import type { Arguments, Command } from '../command.js';
import { INPUT_FLAGS, InputReader } from '../inputs.js';
import { BACKEND_FLAG, loadSession, SESSION_FLAGS } from '../model.js';
import { print, printJson, progress, table } from '../terminal.js';

const WARM_UP_MS = 300;
const MEASURE_MS = 1500;
const MIN_RUNS = 5;
const PROGRESS_EVERY_MS = 100;

/** Each run's time, in ascending order. */
async function timeRuns(session: Session, feeds: Feeds, stage: string, runs: number, ms: number): Promise<number[]> {
  const times: number[] = [];
  const begin = performance.now();
  for (let shown = 0; times.length < runs || performance.now() - begin < ms;) {
    if (performance.now() - shown > PROGRESS_EVERY_MS) {
      progress(`${stage}: run ${times.length + 1}`);
      shown = performance.now();
    }
    const start = performance.now();
    await session.run(feeds);
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}

function profileLines(layers: readonly NodeProfile[]): string[] {
  const total = layers.reduce((sum, { time }) => sum + time, 0);
  const rows = layers.map(({ name, op, backend, kernel, dims, time, gflops, ceilingShare }) => [
    time.toFixed(3),
    ((100 * time) / total).toFixed(1),
    gflops ? formatNumber(gflops, 3) : '',
    ceilingShare ? `${(100 * ceilingShare).toFixed()}%` : '',
    op,
    `${backend}/${kernel}`,
    formatDims(dims),
    name,
  ]);
  return [
    '',
    ...table([['ms', '%', 'GFLOP/s', 'Of peak', 'Operator', 'Kernel', 'Output', 'Name'], ...rows], [0, 1, 2, 3]),
  ];
}

/** The Trace Event format, which Perfetto opens. The layers are laid end to end, in microseconds. */
function formatTrace(layers: readonly NodeProfile[]): string {
  let end = 0;
  const traceEvents = layers.map(({ name, op, backend, kernel, dims, time, gflops }) => {
    const [ts, dur] = [end, time * 1000];
    end += dur;
    return { name: op, cat: backend, ph: 'X', pid: 1, tid: 1, ts, dur, args: { name, kernel, dims, gflops } };
  });
  return JSON.stringify({ traceEvents, displayTimeUnit: 'ms' });
}

async function run(args: Arguments): Promise<boolean> {
  const [count, trace] = [args.count('runs'), args.text('trace')];
  const start = performance.now();
  using session = await loadSession(args);
  const load = performance.now() - start;

  const { feeds, time: firstRun } = await new InputReader(session, args).runOrInvent(args.operands.slice(1));
  await timeRuns(session, feeds, 'Warming up', 1, WARM_UP_MS);
  const times = await timeRuns(session, feeds, 'Timing', count ?? MIN_RUNS, count ? 0 : MEASURE_MS);
  const [median, p95] = [0.5, 0.95].map((share) => times[Math.ceil(share * times.length) - 1]);
  const layers = args.has('profile') || trace ? await typicalProfile(session, feeds) : undefined;
  if (trace && layers) await writeFile(trace, formatTrace(layers));

  const [{ model: cpuModel }, memory, { threads }] = [await cpuInfo(), session.memory(), session];
  if (args.has('json')) {
    printJson({ cpuModel, threads, load, firstRun, median, p95, runs: times.length, memory, layers });
    return true;
  }
  const parts = (['weights', 'arena', 'scratch'] as const).map((part) => `${part} ${formatBytes(memory[part])}`);
  print(
    `${args.operands[0]}: ${cpuModel} kernels, ${plural(threads, 'thread')}`,
    ...table([
      ['Load', formatTime(load)],
      ['First run', formatTime(firstRun)],
      ['Median', `${formatTime(median)}, of ${plural(times.length, 'run')}`],
      ['p95', formatTime(p95)],
      ['Memory', `${formatBytes(memory.peak)} at its peak; ${parts.join(', ')}`],
    ]),
  );
  if (layers && args.has('profile')) for (const line of profileLines(layers)) print(line);
  if (trace) print('', `Wrote ${trace}; open it at ui.perfetto.dev.`);
  return true;
}

export const benchCommand: Command = {
  operands: 'MODEL [INPUT...]',
  summary: 'Time a model, on random data unless inputs are given',
  flags: {
    runs: { value: 'N', meaning: `Runs to time (default: as many as fit ${MEASURE_MS / 1000} s)` },
    profile: { meaning: "Print each layer's time, kernel and GFLOP/s" },
    trace: { value: 'FILE', meaning: 'Write the layers as a trace that Perfetto opens' },
    ...INPUT_FLAGS,
    ...SESSION_FLAGS,
    ...BACKEND_FLAG,
  },
  run,
};
