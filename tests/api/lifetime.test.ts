// What only a whole process shows: that it ends, and that memory and threads are given back.
import { join } from 'node:path';

import { expect, test } from '@jest/globals';

import { makeModel, node, port } from '../onnx/make-model.js';
import { projectRoot } from '../support/index.js';
import { addModel, loopModel, squareModel } from './models.js';
import { literal, runScript } from './script.js';

const PRELUDE = `
  import { configure, memoryInfo, Session, Tensor } from 'lanewise';
  import { getFunction, registerFunction } from 'lanewise/ffi';
  const [add, loop, square] = [${[addModel, loopModel, squareModel].map(literal).join()}];
  const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));
  const workers = [];
  process.on('worker', (worker) => workers.push(worker));
  const running = () => workers.filter(({ threadId }) => threadId >= 0).length;
  /** Whether the condition comes true within 20 seconds of collecting garbage. */
  const comesTrue = async (condition, collect = gc) => {
    for (let i = 0; i < 200 && !(await condition()); i++) await sleep(100).then(collect);
    return condition();
  };
  const caught = (promise) => promise.then(() => 'resolved', ({ code, message }) => code + ' ' + message);`;

const run = (source: string) => runScript(PRELUDE + source);

test.each([false, true])('Node ends by itself, but not before a run does (worker: %p)', async (worker) => {
  const count = await run(`
    const session = await Session.load(loop, { worker: ${worker}, threads: 2 });
    session.run({ n: [200000] }, { signal: new AbortController().signal }).then(({ y }) => report(y.data[0]));`);
  expect(count).toBe(200000);
});

test.each([
  ['disposed of', 'session.dispose()', {}],
  ['disposed of on one thread', 'session.dispose()', { threads: 1 }],
  ['disposed of in a worker', 'session.dispose()', { worker: true }],
  ['forgotten', 'session = null', {}],
  ['forgotten in a worker', 'session = null', { worker: true }],
])('when the last session is %s, its memory and threads go', async (_, letGo, options) => {
  const widen = makeModel({
    nodes: [node('Expand', 'x, dims', 'wide'), node('CumSum', 'wide, axis', 'sums'), node('ReduceMax', 'sums', 'y')],
    inputs: [port('x', 'float32', [1]), port('dims', 'int64', [1]), port('axis', 'int64', [])],
    outputs: ['y'],
  });
  const outcome = await run(`
    const megabytes = () => process.memoryUsage.rss() / 2 ** 20;
    const start = megabytes();
    let session = await Session.load(${literal(widen)}, ${JSON.stringify(options)});
    await session.run({ x: new Tensor('float32', [0]), dims: [2 ** 25], axis: [0] }, { signal: AbortSignal.any([]) });
    const grew = megabytes() > start + 200;
    ${letGo};
    // After dispose it must need no help.
    const collect = session ? () => undefined : gc;
    report([grew, await comesTrue(() => running() === 0 && megabytes() < start + 100, collect)]);`);
  expect(outcome).toEqual([true, true]);
});

test('registered functions are there in the next instance', async () => {
  const outcome = await run(`
    await registerFunction('twice', (value) => 2 * value);
    const echo = await getFunction('value.echo');
    echo(new Uint8Array(50 << 20));
    await sleep(700);
    const wasKept = (await memoryInfo()).reserved > 50 << 20;
    echo.dispose();
    await sleep(700);
    report([wasKept, (await memoryInfo()).reserved < 50 << 20, (await getFunction('twice'))(21)]);`);
  expect(outcome).toEqual([true, true, 42]);
});

test('a worker that dies gives an error, and a pool thread that dies is not missed', async () => {
  const [inWorker, later, corner] = await run(`
    const remote = await Session.load(loop, { worker: true, threads: 1 });
    const endless = caught(remote.run({ n: [2n ** 62n] }));
    await workers[0].terminate();
    const local = await Session.load(square, { threads: 2 });
    await workers[1]?.terminate();
    const { y } = await local.run({ x: new Tensor(new Float32Array(300 * 300).fill(1), [300, 300]) });
    report([await endless, await caught(remote.run({ n: [1] })), y.data.at(-1)]);`);
  expect(inWorker).toMatch(/^WORKER .*lanewise-worker\.js stopped/);
  expect([later, corner]).toEqual([inWorker, 300]);
});

test('where a large shared memory is refused, a session has one thread and says why', async () => {
  const outcome = await run(`
    WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
      construct(Memory, [limits]) {
        if (limits.shared) throw new RangeError('out of memory');
        return new Memory(limits);
      },
    });
    const session = await Session.load(add, { threads: 2 });
    const { y } = await session.run({ x: new Tensor('float32', [1, 2, 3], [1, 3]) });
    report([session.threads, session.threadsReason, y.data[0], workers.length]);`);
  expect(outcome).toEqual([1, expect.stringContaining('refused a large shared memory'), 11, 0]);
});

test('configure takes a path, a folder, bytes or a module, and refuses what is not the wasm', async () => {
  const outcomes = await run(`
    import { readFileSync } from 'node:fs';
    const dist = ${JSON.stringify(join(projectRoot, 'dist/'))};
    const bytes = readFileSync(dist + 'lanewise-plain.wasm');
    const outcomes = [];
    const empty = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0);
    for (const wasm of [dist + 'absent.wasm', empty, bytes.subarray(0, 9999), dist, (name) => dist + name, bytes, new WebAssembly.Module(bytes)]) {
      configure({ wasm });
      outcomes.push(await Session.load(add).then((session) => session.threadsReason ?? 'threads', ({ code, message }) => code + ' ' + message));
    }
    report(outcomes);`);
  const unthreaded = expect.stringContaining('a build without threads');
  expect(outcomes).toEqual([
    expect.stringMatching(/^WASM_LOAD .*absent\.wasm.*configure/),
    expect.stringMatching(/^WASM_LOAD .*another version/),
    expect.stringMatching(/^WASM_LOAD/),
    'threads',
    'threads',
    unthreaded,
    unthreaded,
  ]);
});

test.each([
  ['no quota', { '/proc/self/cgroup': '0::/\n', '/sys/fs/cgroup/cpu.max': 'max 100000\n' }, 4],
  ['half a core', { '/proc/self/cgroup': '0::/\n', '/sys/fs/cgroup/cpu.max': '50000 100000\n' }, 1],
  ["a parent's quota", { '/proc/self/cgroup': '0::/a/b\n', '/sys/fs/cgroup/a/cpu.max': '300000 100000\n' }, 3],
  [
    'a quota of the older kind',
    {
      '/proc/self/cgroup': '3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n',
      '/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us': '250000\n',
      '/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us': '100000\n',
    },
    2,
  ],
])(
  'on eight cores with %s, the default threads keep to it, and a count that is asked for does not',
  async (_, files, threads) => {
    const counts = await run(`
    const [fs, files] = [process.getBuiltinModule('fs'), ${JSON.stringify(files)}];
    const { readFileSync } = fs;
    fs.readFileSync = (path, ...rest) =>
      /^.(proc|sys)/.test(path) ? files[path.replace('//', '/')] ?? readFileSync('') : readFileSync(path, ...rest);
    process.getBuiltinModule('os').availableParallelism = () => 8;
    Object.defineProperty(process, 'platform', { value: 'linux' });
    report([(await Session.load(add)).threads, (await Session.load(add, { threads: 4 })).threads]);`);
    expect(counts).toEqual([threads, 4]);
  },
);

test('where Node gets no wasm memory at all, it is told the cure for an address-space limit', async () => {
  const outcome = await run(`
    WebAssembly.Memory = function () { throw new RangeError('could not allocate memory'); };
    report(await caught(Session.load(add)));`);
  expect(outcome).toMatch(/^OUT_OF_MEMORY .*ulimit -v.*--disable-wasm-trap-handler/);
});
