// Every place where the library runs a user's code, against the worst that such code does.
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import {
  configure,
  cpuInfo,
  getFunction,
  InferenceSession,
  inspect,
  LanewiseError,
  type PackedFunction,
  pixelsToTensor,
  registerFunction,
  registerOperator,
  Session,
  Tensor,
} from 'lanewise';

import { failure } from '../api/failure.js';
import { addModel, ENDLESS, loopModel, row, sumModel } from '../api/models.js';
import { hookModel, loopingModel } from './models.js';

const feeds = { x: row(1, 2, 3) };
const pixels = { data: new Uint8Array(3), width: 1, height: 1 };
let healthy: Session;
let remote: Session;
let hooked: Session;
let apply: PackedFunction;
let hooks: { shapeRule?: () => unknown; compute?: (x: Tensor) => unknown } = {};

registerOperator(
  'local.Hook',
  ([x]) => (hooks.shapeRule?.(), [x.dims]),
  ([x]) => [(hooks.compute?.(x) as Tensor | undefined) ?? x],
);

beforeAll(async () => {
  healthy = await Session.load(addModel, { threads: 1 });
  remote = await Session.load(addModel, { threads: 1, worker: true });
  hooked = await Session.load(hookModel('local.Hook'), { threads: 1, memoryPolicy: 'minimize' });
  apply = await getFunction('function.apply');
});

afterEach(async () => {
  hooks = {};
  for (const session of [healthy, remote]) expect((await session.run(feeds)).y).toEqual(row(11, 22, 33));
  expect((await hooked.run(feeds)).y).toEqual(feeds.x);
});

afterAll(() => [healthy, remote, hooked, apply].forEach((held) => held.dispose()));

function revokedProxy(): object {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
}

function withGetter<T extends object>(target: T, key: PropertyKey, get: () => unknown): T {
  return Object.defineProperty(target, key, { get, enumerable: true });
}

const overflow = (): number => overflow() + 1;
const raise = (value: unknown) => (): never => {
  throw value;
};

describe('whatever is thrown becomes the cause of a LanewiseError', () => {
  const thrown = [
    new Error('plain'),
    undefined,
    null,
    Symbol('s'),
    1n,
    'half a pair \ud800, and \0',
    Object.create(null),
    revokedProxy(),
    withGetter({}, 'message', raise(revokedProxy())),
    withGetter({}, Symbol.toStringTag, overflow),
    new Error('long'.repeat(1 << 20)),
    new WebAssembly.RuntimeError('unreachable'),
    new (WebAssembly as any).Exception(new (WebAssembly as any).Tag({ parameters: [] }), []),
  ];
  const trap = (fail: () => never) => new Proxy({}, { ownKeys: fail, get: fail, getPrototypeOf: fail }) as never;

  test.each<[string, string, (fail: () => never) => unknown]>([
    ['an ffi function', 'CALLBACK', (fail) => apply(fail)],
    ["an ffi function's name", 'INVALID_ARGUMENT', (fail) => apply(withGetter(() => 0, 'name', fail))],
    ["an ffi function's result", 'INVALID_ARGUMENT', (fail) => apply(() => trap(fail))],
    ['an ffi argument', 'INVALID_ARGUMENT', (fail) => apply(apply, [withGetter({}, 'a', fail)])],
    ['a shape rule', 'CALLBACK', (fail) => ((hooks.shapeRule = fail), hooked.run({ x: row(1) }))],
    ['an operator', 'CALLBACK', (fail) => ((hooks.compute = fail), hooked.run(feeds))],
    ["an operator's result", 'CALLBACK', (fail) => ((hooks.compute = () => trap(fail)), hooked.run(feeds))],
    ['observe', 'CALLBACK', (observe) => healthy.runSync(feeds, { observe })],
    ['observe in slices', 'CALLBACK', (observe) => healthy.run(feeds, { observe, signal: AbortSignal.any([]) })],
    ['observe for a worker', 'CALLBACK', (observe) => remote.run(feeds, { observe })],
    ['onProgress', 'CALLBACK', (onProgress) => Session.load(addModel, { onProgress })],
    ['onProgress of a stream', 'CALLBACK', (onProgress) => inspect(new Blob([addModel.slice()]), { onProgress })],
    ['a stream', 'NETWORK', (pull) => Session.load(new Response(new ReadableStream({ pull })))],
    ['the source', 'INVALID_ARGUMENT', (fail) => Session.load(withGetter({ params: '' }, 'symbol', fail) as never)],
    ['load options', 'INVALID_OPTION', (fail) => Session.load(addModel, trap(fail))],
    ['externalData', 'INVALID_OPTION', (fail) => Session.load(addModel, { externalData: withGetter({}, 'a', fail) })],
    ['backendOptions', 'INVALID_OPTION', (fail) => Session.load(addModel, { backendOptions: { simd: trap(fail) } })],
    ['run options', 'INVALID_OPTION', (fail) => healthy.run(feeds, withGetter({}, 'timeout', fail))],
    ['the feeds', 'INVALID_ARGUMENT', (fail) => healthy.run(trap(fail))],
    ['a feed', 'INVALID_ARGUMENT', (fail) => remote.run(withGetter({}, 'x', fail))],
    ["a feed's data", 'INVALID_ARGUMENT', (fail) => healthy.runSync({ x: withGetter({ ...feeds.x }, 'data', fail) })],
    ['pixels', 'INVALID_ARGUMENT', (fail) => pixelsToTensor(trap(fail))],
    ['a region', 'INVALID_OPTION', (fail) => pixelsToTensor(pixels, { region: trap(fail) })],
    ['configure', 'INVALID_OPTION', (fail) => configure(trap(fail))],
    ["onnxruntime's options", 'INVALID_ARGUMENT', (fail) => InferenceSession.create(addModel, trap(fail))],
  ])('by %s', async (_, code, use) => {
    for (const value of thrown) {
      const error = await (async () => use(raise(value)))().then(raise(new Error('no failure')), (e: any) => e);
      expect(error instanceof LanewiseError && error.code).toBe(code);
      expect(error.message.length).toBeLessThan(11_000);
      expect(error.cause === value || error.cause.cause === value).toBe(true);
    }
  });

  test('a callback that fills the stack too', async () => {
    hooks.compute = overflow;
    await expect(hooked.run(feeds)).rejects.toThrow(failure('CALLBACK', 'call stack'));
  });
});

describe('a callback in an endless loop', () => {
  test.each([false, true])('ends it by throwing, and is not called again (worker: %p)', async (worker) => {
    using session = await Session.load(loopModel, { worker, threads: 1 });
    let calls = 0;
    const observe = () => raise(new Error(`call ${++calls}`))();
    await expect(session.run(ENDLESS, { observe })).rejects.toThrow(failure('CALLBACK', 'call 1'));
    expect([(await session.run({ n: [3] })).y.data[0], calls]).toEqual([3, 1]);
  });

  test.each([false, true])('ends it by disposing of the session (worker: %p)', async (worker) => {
    const session = await Session.load(loopModel, { worker, threads: 1 });
    await expect(session.run(ENDLESS, { observe: () => session.dispose() })).rejects.toThrow(failure('DISPOSED'));
  });

  test.each([false, true])('ends it by aborting (worker: %p)', async (worker) => {
    using session = await Session.load(loopModel, { worker, threads: 1 });
    const controller = new AbortController();
    const run = session.run(ENDLESS, { signal: controller.signal, observe: () => controller.abort() });
    await expect(run).rejects.toMatchObject({ name: 'AbortError' });
    expect((await session.run({ n: [3] })).y.data[0]).toBe(3);
  });

  test.each(['shapeRule', 'compute'])("ends it by disposing of the session in an operator's %s", async (part) => {
    const session = await Session.load(loopingModel('local.Hook'), { threads: 1 });
    hooks = { [part]: () => session.dispose() };
    const runs = [session.run(ENDLESS, { signal: AbortSignal.any([]) }), session.run(ENDLESS)];
    for (const run of runs) await expect(run).rejects.toThrow(failure('DISPOSED'));
  });
});

describe('entering again', () => {
  test("a session's own callback is refused, and the run goes on if it copes", async () => {
    using session = await Session.load(sumModel, { state: { sum: 'total' }, threads: 1 });
    const x = row(1);
    const inner: Promise<unknown>[] = [];
    const entries = [() => session.run({ x }), () => session.runSync({ x }), () => session.profile({ x })];
    const observe = () => {
      for (const enter of [...entries, () => session.reset()]) inner.push((async () => enter())().catch((e) => e.code));
    };
    await session.run({ x }, { observe });
    await session.run({ x }, { observe, signal: AbortSignal.any([]) });
    expect(new Set(await Promise.all(inner))).toEqual(new Set(['BUSY']));
    expect(session.runSync({ x }).y.data[0]).toBe(-3);
  });

  test("another session's inputs do not count against the memoryLimit of the one that calls it", async () => {
    using small = await Session.load(hookModel('local.Hook'), { threads: 1, memoryLimit: 1 << 16 });
    hooks.compute = () => void healthy.runSync({ x: new Tensor(new Float32Array(3 << 16), [1 << 16, 3]) });
    expect((await small.run(feeds)).y).toEqual(feeds.x);
  });

  test('a getter of the feeds may run, dispose of or abort the session', async () => {
    for (const worker of [false, true]) {
      const session = await Session.load(addModel, { worker, threads: 1 });
      const after = (action: () => unknown) => withGetter({}, 'x', () => (action(), feeds.x));
      expect((await session.run(after(() => session.run({ x: row(0, 0, 0) })))).y).toEqual(row(11, 22, 33));
      const controller = new AbortController();
      const aborting = after(() => controller.abort());
      await expect(session.run(aborting, { signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
      await expect(session.run(after(() => session.dispose()))).rejects.toThrow(failure('DISPOSED'));
    }
  });

  test('a getter that disposes of an earlier argument, or of the function', async () => {
    const [create, run] = await Promise.all(['session.create', 'session.run'].map(getFunction));
    const session = create(addModel, {}) as { dispose(): void };
    const disposing = (held: typeof session) => withGetter({}, 'timeout', () => held.dispose());
    expect(() => run(session, [feeds.x], disposing(session))).toThrow(failure('DISPOSED'));
    expect(() => create(addModel, disposing(create))).toThrow(failure('DISPOSED'));
  });

  test('functions that call each other without JavaScript between them', () => {
    expect(apply(...Array(100).fill(apply), () => 7)).toBe(7);
    expect(() => apply(...Array(20_000).fill(apply), () => 7)).toThrow(failure('LIMIT_EXCEEDED', 'nested'));
  });
});

describe('values that change as they are read', () => {
  test('an option is read once, and may be a proxy even for a worker', async () => {
    let reads = 0;
    const options = { worker: true, backends: new Proxy(['reference'], {}), dims: new Proxy({ rows: 1 }, {}) };
    using session = await Session.load(
      addModel,
      withGetter(options, 'threads', () => (reads++ ? 'many' : 1)),
    );
    expect([session.threads, session.inputs[0].dims, reads]).toEqual([1, [1, 3], 1]);
  });

  test('an array whose length changes', () => {
    let length = 2;
    const shrinking = new Proxy([1, 2], { get: (items, key) => (key === 'length' ? length-- : items[key as never]) });
    expect(apply((...args: unknown[]) => args, shrinking, 'next')).toEqual([[1, 2], 'next']);
  });

  test('a few arrays that stand for very many items', () => {
    const wide = Array(1 << 21);
    for (const value of [Array(2 ** 32 - 1), [wide, wide, wide]]) {
      expect(() => apply(apply, value)).toThrow(failure('LIMIT_EXCEEDED', 'typed arrays'));
    }
  });
});

describe('a function that was given to configure', () => {
  afterEach(() => configure({ wasm: undefined, workers: undefined }));

  test.each([
    ['wasm', 'WASM_LOAD'],
    ['workers', 'WORKER'],
  ])('for the %s may throw or enter again', async (setting, code) => {
    configure({ [setting]: raise(revokedProxy()) });
    await expect(Session.load(addModel, { worker: true })).rejects.toThrow(failure(code, 'configure'));
    const inner: Promise<unknown>[] = [];
    const enter = () => (inner.push(Session.load(addModel, { worker: true }).catch((error) => error)), 'absent');
    configure({ [setting]: enter });
    await expect(Session.load(addModel, { worker: true })).rejects.toThrow(failure(code));
    expect(await Promise.all(inner)).toContainEqual(expect.objectContaining({ name: 'LanewiseError' }));
    expect(inner.length).toBeLessThan(3);
  });
});

test("registering over the library's own functions leaves it working, in the next instance too", async () => {
  for (const name of ['platform.cpu', 'registry.names']) await registerFunction(name, () => 0, { override: true });
  configure({ wasm: undefined });
  expect((await cpuInfo()).cores).toBeGreaterThan(0);
});
