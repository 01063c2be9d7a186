export interface Method {
  /** With 0 there is no warm-up. */
  warmUpMs: number;
  rounds: number;
  roundMs: number;
  /** The wait before each round, in which the last contestant's threads stop spinning. */
  restMs: number;
  /** Milliseconds. By default the time of day. */
  clock?: () => number;
}

/** Milliseconds for one run: the median of the rounds, and the best round. */
export interface Timing {
  median: number;
  best: number;
}

type Run = () => Promise<unknown>;

const OPTIMISER_WAIT_MS = 150;

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

async function meanTime(run: Run, ms: number, clock = () => performance.now()): Promise<number> {
  const start = clock();
  let runs = 0;
  do {
    await run();
    runs++;
  } while (clock() - start < ms);
  return (clock() - start) / runs;
}

/** Warms each up, then times them in turn, so that a change in the machine's speed touches them all. */
export async function race(runs: readonly Run[], method: Method): Promise<Timing[]> {
  if (method.warmUpMs > 0) {
    for (const run of runs) await meanTime(run, method.warmUpMs);
    await sleep(OPTIMISER_WAIT_MS);
    for (const run of runs) await meanTime(run, method.roundMs);
  }

  const times = runs.map((): number[] => []);
  for (let round = 0; round < method.rounds; round++) {
    for (const [index, run] of runs.entries()) {
      await sleep(method.restMs);
      times[index].push(await meanTime(run, method.roundMs, method.clock));
    }
  }
  return times.map((rounds) => ({ median: median(rounds), best: Math.min(...rounds) }));
}
