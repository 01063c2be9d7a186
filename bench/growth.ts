// npx tsx bench/growth.ts [PATTERN]: how time and memory grow with ten times the nodes.
// `bench/main.ts --calls` does the same for the batch and the pixels.
import { memoryInfo, Session } from 'lanewise';

import { main } from '../scripts/process.js';
import { LONG_MODELS, type LongModel } from '../tests/robustness/long-models.js';

const SIZES = [10_000, 100_000];
const ROUNDS = Number(process.env.LANEWISE_ROUNDS ?? 3);
const COSTS = ['load', 'first run', 'run', 'memory'] as const;

type Costs = Record<(typeof COSTS)[number], number>;

/** Milliseconds of this process's CPU time, which other work on the machine disturbs less than the clock. */
function now(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function measure(source: ReturnType<LongModel['make']>, { x }: LongModel): Promise<Costs> {
  const before = (await memoryInfo()).inUse;
  const times = [now()];
  const session = await Session.load(source, { threads: 1 });
  times.push(now());
  for (let run = 0; run < 2; run++) {
    await session.run({ x });
    times.push(now());
  }
  const memory = ((await memoryInfo()).inUse - before) / 1e6;
  session.dispose();
  return { load: times[1] - times[0], 'first run': times[2] - times[1], run: times[3] - times[2], memory };
}

await main(async () => {
  console.log(`Milliseconds and megabytes at ${SIZES.join(' and ')} nodes: the least of ${ROUNDS} interleaved rounds.`);
  for (const [name, model] of Object.entries(LONG_MODELS)) {
    if (!new RegExp(process.argv[2] ?? '').test(name)) continue;
    const sources = SIZES.map((nodes) => model.make(nodes));
    const rounds: Costs[][] = [];
    for (let round = 0; round < ROUNDS; round++) {
      rounds.push([await measure(sources[0], model), await measure(sources[1], model)]);
    }
    const cells = COSTS.map((cost) => {
      const [small, large] = SIZES.map((_, size) => Math.min(...rounds.map((costs) => costs[size][cost])));
      return `${cost} ${small.toFixed(1)} to ${large.toFixed(1)} (${(large / small).toFixed(1)}x)`;
    });
    console.log(`${name}: ${cells.join(', ')}`);
  }
});
