// Deaths, traps and growth, in each engine. scenarios.ts acts them out.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

import { afterAll, beforeAll, expect, test } from '@jest/globals';

import { addModel, loopModel, squareModel } from '../api/models.js';
import { describeWhen, type Engine, needsChromium, openEngine, projectRoot } from '../support/index.js';
import { hookModel } from './models.js';
import type * as Scenarios from './scenarios.js';

const needsTwoCores = { met: availableParallelism() > 1, what: 'two cores' };
const kit: Scenarios.Kit = {
  models: { add: [...addModel], loop: [...loopModel], square: [...squareModel], hook: [...hookModel('local.Hook')] },
  threadScript: readFileSync(join(projectRoot, 'dist/lanewise-thread.js'), 'utf8'),
};

for (const name of ['node', 'chromium'] as const) {
  describeWhen(name === 'node' ? [needsTwoCores] : [needsTwoCores, needsChromium], `in ${name}`, () => {
    let engine: Engine<typeof Scenarios>;
    beforeAll(async () => void (engine = await openEngine(name, new URL('./scenarios.ts', import.meta.url))));
    afterAll(() => engine.close());

    test('callbacks that throw, enter again or dispose, and detached bytes, end in errors', async () => {
      const here = ['CALLBACK', 'BUSY', 'DISPOSED', 'INVALID_ARGUMENT'];
      const outcomes = [...here, ...here.with(1, 'UNSUPPORTED')];
      expect(await engine.call('misbehaveInCallbacks', kit)).toEqual({ outcomes, isHealthy: true });
    });

    test("a session's worker may die at any moment", async () => {
      expect(await engine.call('killSessionWorker', kit)).toEqual({
        outcomes: {
          start: ['WORKER'],
          load: ['WORKER'],
          run: ['WORKER', 'WORKER', 'WORKER', 'fine'],
          idle: ['WORKER', 'fine'],
        },
        isHealthy: true,
      });
    });

    test('an idle thread is not missed, and is replaced where its death is heard of', async () => {
      const started = name === 'node' ? 2 : 1;
      expect(await engine.call('killIdleThread', kit)).toEqual({ answers: [true, true], started });
    });

    test.each([
      ['traps', false, 'INTERNAL'],
      ['dies unheard', true, 'WORKER'],
    ])('a thread that %s in a tile costs the instance, and the next one works', async (_, isSilent, outcome) => {
      const seen = await engine.call('killBusyThread', kit, isSilent);
      expect(seen).toEqual({ outcome, later: [outcome, 'fine'], isHealthy: true });
    });

    test('a trap under a callback ends the outer run too', async () => {
      expect(await engine.call('trapUnderCallback', kit)).toEqual({ outcome: 'INTERNAL', calls: 1, isHealthy: true });
    });

    test("the end of JavaScript's stack gives no wrong answer", async () => {
      const outcome = expect.stringMatching(/^(INTERNAL|fine)$/);
      expect(await engine.call('fillStack', kit)).toEqual({ outcome, wrong: 0, isHealthy: true });
    });

    test.each([
      [0, true],
      [0, false],
      [2 ** 31, true],
      [2 ** 31, false],
    ])('the memory may grow at any moment, from %d bytes (shared: %p)', async (floor, isShared) => {
      expect(await engine.call('growMemory', kit, floor, isShared)).toEqual({
        answers: [true, true, true, true],
        threads: isShared ? 2 : 1,
        grewOften: true,
        isHigh: true,
      });
    });
  });
}
