// The parts of bench/serving.ts that run in a fresh process or page.
import { type LoadOptions, Session, Tensor } from 'lanewise';

const sleep = (milliseconds: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, milliseconds));
const median = (values: number[]): number => [...values].sort((a, b) => a - b)[values.length >> 1];

/** For a BERT-like model. */
function sentence({ inputs }: Session, tokens: number, texts = 1): Record<string, Tensor> {
  const entries = inputs.map(({ name }) => {
    const data = BigInt64Array.from({ length: texts * tokens }, (_, i) =>
      BigInt(name === 'input_ids' ? 2000 + (i % 997) : Number(name.endsWith('mask'))),
    );
    return [name, new Tensor('int64', data, [texts, tokens])] as const;
  });
  return Object.fromEntries(entries);
}

async function timeOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Milliseconds of the load, and of queries that follow it without a pause. */
export async function firstRuns(url: string, options: LoadOptions): Promise<Record<string, number>> {
  const start = performance.now();
  using session = await Session.load(url, options);
  const load = performance.now() - start;
  const feeds = sentence(session, 12);
  const times: number[] = [];
  while (times.length < 200) times.push(await timeOf(() => session.run(feeds)));
  const [first, second] = times;
  const steady = median(times.slice(-50));
  const twenty = times.slice(0, 20).reduce((sum, time) => sum + time) / 20;
  return { load, first, second, twenty, steady, 'second over steady': second / steady };
}

/** The longest time between two frames while a model loads. Only for a page. */
export async function paintGap(url: string, options: LoadOptions, isKept = false): Promise<Record<string, number>> {
  // In a worker, so that this thread still starts cold.
  if (isKept) (await Session.load(url, { ...options, worker: true })).dispose();
  let last = await new Promise<number>((resolve) => requestAnimationFrame(() => resolve(performance.now())));
  let longest = 0;
  const frame = (): void => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
  const load = await timeOf(() => Session.load(url, options));
  await sleep(50);
  return { load, 'longest gap': longest };
}

/** When an abort that is due after 20 ms is heard, behind 10,000 short runs. */
export async function abortDelay(url: string): Promise<Record<string, number>> {
  using session = await Session.load(url, { threads: 1 });
  const feeds = sentence(session, 2);
  const controller = new AbortController();
  const runs = Promise.allSettled(
    Array.from({ length: 10_000 }, () => session.run(feeds, { signal: controller.signal })),
  );
  const heard = await timeOf(() => sleep(20));
  controller.abort();
  await runs;
  return { heard };
}

/** The time for some sessions in workers, all busy at once: with the default threads, over that with one each. */
export async function crowdedThreads(url: string, count: number, tokens: number): Promise<Record<string, number>> {
  const load = (threads?: number): Promise<Session[]> =>
    Promise.all(Array.from({ length: count }, () => Session.load(url, { worker: true, threads })));
  const groups = [await load(), await load(1)];
  const feeds = sentence(groups[0][0], tokens);
  const runsIn = async (sessions: Session[], milliseconds: number): Promise<number> => {
    let runs = 0;
    const end = performance.now() + milliseconds;
    const work = async (session: Session): Promise<void> => {
      for (; performance.now() < end; runs++) await session.run(feeds);
    };
    const time = await timeOf(() => Promise.all(sessions.map(work)));
    return runs / time;
  };
  const ratios: number[] = [];
  for (let round = 0; round < 6; round++) ratios.push((await runsIn(groups[1], 600)) / (await runsIn(groups[0], 600)));
  for (const session of groups.flat()) session.dispose();
  return { 'default over one thread': median(ratios.slice(1)) };
}

/** The same for one session on the calling thread, in a process that is pinned to one core after its load. Only for Node. */
export async function pinnedThreads(url: string, tokens: number): Promise<Record<string, number>> {
  using usual = await Session.load(url);
  using single = await Session.load(url, { threads: 1 });
  const feeds = sentence(usual, tokens);
  const timeFor = async (session: Session): Promise<number> => {
    let runs = 0;
    const start = performance.now();
    for (; performance.now() - start < 400; runs++) await session.run(feeds);
    return (performance.now() - start) / runs;
  };
  const ratio = async (): Promise<number> => {
    const ratios: number[] = [];
    for (let round = 0; round < 6; round++) ratios.push((await timeFor(usual)) / (await timeFor(single)));
    return median(ratios.slice(1));
  };
  const free = await ratio();
  process.getBuiltinModule('child_process').execFileSync('taskset', ['-a', '-p', '1', String(process.pid)]);
  return { 'on free cores': free, 'default over one thread': await ratio() };
}

/** Megabytes that the process holds above its start: after a large run, and idle after `dispose`. Only for Node. */
export async function idleMemory(url: string, options: LoadOptions): Promise<Record<string, number>> {
  const start = process.memoryUsage.rss();
  const held = (): number => (process.memoryUsage.rss() - start) / 1e6;
  const session = await Session.load(url, options);
  await session
    .run(sentence(session, 256, 64), { signal: new AbortController().signal, timeout: 500 })
    .catch(() => undefined);
  const busy = held();
  session.dispose();
  await sleep(3000);
  return { busy, 'after 3 s': held() };
}

/** For bench/load-memory.ts, whose server at `watcher` is told when the load begins and ends. */
export async function watchedLoad(location: string, from: string, watcher: string): Promise<Record<string, number>> {
  // The runtime's own start is no part of the model's cost, and nor is the caller's Blob.
  using small = await Session.load(`${watcher}small.onnx`, { threads: 1 });
  const source = from === 'blob' ? await (await fetch(location)).blob() : location;
  // What fetching the Blob left behind must not be freed during the load, where it would hide as much.
  (globalThis as { gc?: () => void }).gc?.();
  await sleep(500);
  await fetch(`${watcher}begin`);
  using session = await Session.load(source, { threads: 1 });
  await sleep(50);
  await fetch(`${watcher}end`);
  // The Blob is used once more, so that it too stays to the end.
  return {
    weights: session.memory().weights + small.memory().weights,
    blob: typeof source === 'string' ? 0 : source.size,
  };
}
