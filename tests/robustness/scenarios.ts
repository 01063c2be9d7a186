// Runs inside each engine, for engines.test.ts. Each function gets an instance of its own, and reports what it saw.
import { configure, getFunction, memoryInfo, registerOperator, Session, Tensor } from 'lanewise';

import { probeNextInstance } from './wasm-probe.js';

export interface Kit {
  models: Record<'add' | 'loop' | 'square' | 'hook', number[]>;
  threadScript: string;
}

interface AnyWorker {
  postMessage(...args: unknown[]): void;
  terminate(): unknown;
}

const ENDLESS = { n: [2n ** 62n] };
const isNode = typeof process === 'object';
const sleep = (time: number) => new Promise((resolve) => setTimeout(resolve, time));
const ones = (size: number) => new Tensor(new Float32Array(size * size).fill(1), [size, size]);
const load = (model: number[], options = {}) => Session.load(Uint8Array.from(model), { threads: 1, ...options });

async function outcomeOf(action: () => unknown): Promise<string> {
  try {
    await action();
    return 'fine';
  } catch (error: any) {
    return error.name === 'LanewiseError' ? error.code : `${error.name}: ${error.message}`;
  }
}

/** Whether the session, of the model that squares a matrix, gives the right answer. */
async function squares(session: Session, size = 200): Promise<boolean> {
  const { y } = await session.run({ x: ones(size) });
  return y.data.length === size * size && (y.data as Float32Array).every((value) => value === size);
}

function startAfresh(): void {
  configure({ wasm: undefined, workers: undefined });
}

/** Shows `see` each worker that the library starts, until the function that it returns is called. */
function watchWorkers(see: (worker: AnyWorker) => void): () => void {
  if (isNode) {
    process.on('worker', see);
    return () => process.off('worker', see);
  }
  const Original = Worker;
  globalThis.Worker = class extends Original {
    constructor(url: string | URL, options?: WorkerOptions) {
      super(url, options);
      see(this);
    }
  };
  return () => (globalThis.Worker = Original);
}

function scriptUrl(source: string): string {
  if (isNode) return `data:text/javascript,${encodeURIComponent(source)}`;
  return URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
}

export async function misbehaveInCallbacks({ models }: Kit) {
  startAfresh();
  const healthy = await load(models.square, { threads: 2 });
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  const outcomes = [];
  for (const worker of [false, true]) {
    const session = await load(models.loop, { worker });
    const hostile = () => {
      throw proxy;
    };
    for (const observe of [hostile, () => session.runSync(ENDLESS), () => session.dispose()]) {
      outcomes.push(await outcomeOf(() => session.run(ENDLESS, { observe })));
    }
    const bytes = Uint8Array.from(models.add);
    const loading = Session.load(bytes, { worker });
    structuredClone(bytes, { transfer: [bytes.buffer] });
    outcomes.push(await outcomeOf(() => loading));
  }
  return { outcomes, isHealthy: await squares(healthy) };
}

export async function killSessionWorker({ models }: Kit) {
  startAfresh();
  const outcomes: Record<string, string[]> = {};
  configure({ workers: () => scriptUrl('throw new Error("broken")') });
  outcomes.start = [await outcomeOf(() => load(models.loop, { worker: true }))];
  configure({ workers: undefined });

  let latest!: AnyWorker;
  let stop = watchWorkers((worker) => (worker.postMessage = () => void worker.terminate()));
  outcomes.load = [await outcomeOf(() => load(models.loop, { worker: true }))];
  stop();

  stop = watchWorkers((worker) => (latest = worker));
  for (const moment of ['run', 'idle']) {
    const session = await load(models.loop, { worker: true });
    const start = () => outcomeOf(() => session.run(ENDLESS));
    const unfinished = moment === 'run' ? [start(), start()] : [];
    await sleep(50);
    await latest.terminate();
    outcomes[moment] = [...(await Promise.all(unfinished)), await start(), await outcomeOf(() => session.dispose())];
  }
  stop();
  return { outcomes, isHealthy: await squares(await load(models.square, { worker: true })) };
}

export async function killIdleThread({ models }: Kit) {
  startAfresh();
  const workers: AnyWorker[] = [];
  const stop = watchWorkers((worker) => workers.push(worker));
  const session = await load(models.square, { threads: 2 });
  await squares(session);
  await workers[0].terminate();
  // Chromium gives a worker two seconds to end by itself.
  if (!isNode) await sleep(2500);
  const answers = [await squares(session), await squares(await load(models.square, { threads: 2 }))];
  stop();
  return { answers, started: workers.length };
}

/** The thread traps at its first call through a pointer, which is that of a tile. */
export async function killBusyThread({ models, threadScript }: Kit, isSilent: boolean) {
  startAfresh();
  const sabotage = `
    const { instantiate } = WebAssembly;
    WebAssembly.instantiate = async (...args) => {
      const { exports } = await instantiate(...args);
      const table = exports.__indirect_function_table;
      for (let i = 0; i < table.length; i++) table.set(i, null);
      return { exports: { ...exports, ${isSilent ? 'lanewise_abandon_pool() {}' : ''} } };
    };`;
  configure({ workers: () => scriptUrl(sabotage + threadScript) });
  const [session, neighbour] = [await load(models.square, { threads: 2 }), await load(models.square)];
  let outcome = 'fine';
  while (outcome === 'fine') outcome = await outcomeOf(() => squares(session));
  const later = [await outcomeOf(() => squares(neighbour)), await outcomeOf(() => session.dispose())];
  configure({ workers: undefined });
  return { outcome, later, isHealthy: await squares(await load(models.square, { threads: 2 })) };
}

/** A callback makes a call that traps, and swallows the error. */
export async function trapUnderCallback({ models }: Kit) {
  startAfresh();
  const probe = await probeNextInstance();
  const [session, echo] = [await load(models.loop), await getFunction('value.echo')];
  let calls = 0;
  const observe = () => {
    calls++;
    probe.sabotage();
    void outcomeOf(() => echo(1));
  };
  const outcome = await outcomeOf(() => session.run(ENDLESS, { observe }));
  return { outcome, calls, isHealthy: await squares(await load(models.square)) };
}

/** Runs a session at each depth of an endless recursion, so that the stack ends somewhere within the library. */
export async function fillStack({ models }: Kit) {
  startAfresh();
  const session = await load(models.square);
  const x = ones(2);
  let wrong = 0;
  const descend = (): void => {
    try {
      descend();
    } catch {
      if (session.runSync({ x }).y.data[3] !== 2) wrong++;
    }
  };
  return { outcome: await outcomeOf(descend), wrong, isHealthy: await squares(await load(models.square)) };
}

/** The memory grows under the pool's threads, under a callback, and between the slices of a run. */
export async function growMemory({ models }: Kit, floor: number, isShared: boolean) {
  startAfresh();
  if (!isShared) {
    const file = (name: string) => new URL(name.replace('-threads', ''), import.meta.resolve('lanewise')).href;
    configure({ wasm: file });
  }
  const probe = await probeNextInstance();
  probe.fill(floor);
  const lowest = probe.malloc(8);
  const square = await load(models.square, { threads: 2 });
  const sizes = new Set<number>();
  const grow = () => {
    probe.fill(probe.memory.buffer.byteLength);
    sizes.add(probe.memory.buffer.byteLength);
  };
  registerOperator(
    'local.Hook',
    ([x]) => (grow(), [x.dims]),
    ([x]) => (grow(), [x]),
  );
  const hooked = await load(models.hook);
  const answers = [];
  for (const size of [100, 300]) {
    const x = new Tensor(
      Float32Array.from({ length: size }, (_, i) => i),
      [1, size],
    );
    const running = hooked.run({ x }, { observe: grow, signal: new AbortController().signal });
    grow();
    answers.push((await running).y.data.join() === x.data.join(), await squares(square, size));
  }
  const { inUse } = await memoryInfo();
  return { answers, threads: square.threads, grewOften: sizes.size > 3, isHigh: Math.min(lowest, inUse) >= floor };
}
