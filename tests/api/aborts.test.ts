import { describe, expect, test } from '@jest/globals';
import { Session } from 'lanewise';

import { failure } from './failure.js';
import { addModel, row, sumModel } from './models.js';

const blockFor = (milliseconds: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);

describe.each([false, true])('a run that rejects leaves the state as it was (worker: %p)', (worker) => {
  const load = () => Session.load(sumModel, { worker, threads: 1, state: { sum: 'total' } });
  const add = async (session: Session, x: number, options = {}) =>
    -Number((await session.run({ x: row(x) }, options)).y.data[0]);

  test('when observe throws or aborts', async () => {
    using session = await load();
    const controller = new AbortController();
    const runs = [
      add(session, 1, { observe: () => undefined }),
      add(session, 10, { observe: () => JSON.parse('{') }),
      add(session, 100, {
        signal: controller.signal,
        observe: (name: string) => name === 'y' && controller.abort('no'),
      }),
      add(session, 1000),
    ];
    const outcomes = await Promise.all(runs.map((run) => run.catch((error: unknown) => error)));
    expect(outcomes).toEqual([1, failure('CALLBACK'), 'no', 1001]);
  });

  test('when it is aborted after a worker has had the time to finish', async () => {
    using session = await load();
    await add(session, 1);
    const controller = new AbortController();
    const aborted = add(session, 10, { signal: controller.signal });
    blockFor(100);
    controller.abort();
    await expect(aborted).rejects.toMatchObject({ name: 'AbortError' });
    expect(await add(session, 100, { signal: new AbortController().signal })).toBe(101);
    expect(await add(session, 0)).toBe(101);
  });

  test('at whichever moment the abort comes', async () => {
    using session = await load();
    let resolved = 0;
    for (let delay = 0; delay < 40; delay++) {
      const controller = new AbortController();
      const first = add(session, 0, { signal: new AbortController().signal });
      const second = add(session, 1, { signal: controller.signal }).then(
        () => resolved++,
        () => undefined,
      );
      if (worker) await first;
      for (let tick = 0; tick < delay; tick++) await (worker ? new Promise(setImmediate) : Promise.resolve());
      controller.abort();
      await Promise.all([first, second]);
      expect(await add(session, 0)).toBe(resolved);
    }
  });
});

describe('short runs with a signal let a timer abort them', () => {
  // Each takes a millisecond or more, so the count of those that ended does not depend on the machine's speed.
  const options = (signal: AbortSignal) => ({ signal, observe: () => void blockFor(1) });
  const abortSoon = (controller: AbortController) => setTimeout(() => controller.abort(), 20);

  test('when they are queued', async () => {
    using session = await Session.load(addModel, { threads: 1 });
    const controller = new AbortController();
    const runs = Array.from({ length: 1000 }, () => session.run({ x: row(1, 2, 3) }, options(controller.signal)));
    abortSoon(controller);
    const ended = (await Promise.allSettled(runs)).filter(({ status }) => status === 'fulfilled');
    expect(ended.length).toBeLessThan(60);
  });

  test('when each follows the last', async () => {
    using session = await Session.load(addModel, { threads: 1 });
    const controller = new AbortController();
    abortSoon(controller);
    const loop = async () => {
      for (let run = 0; run < 60; run++) await session.run({ x: row(1, 2, 3) }, options(controller.signal));
    };
    await expect(loop()).rejects.toMatchObject({ name: 'AbortError' });
  });
});
