import { describe, expect, test } from '@jest/globals';
import { Session, type Outputs } from 'lanewise';

import { describeBothModules } from '../support/both-modules.js';
import { Checker } from './check.js';
import { generate } from './generate.js';
import type { Summary } from './run.js';

const COUNT = 250;

describeBothModules((run, isNode24) => {
  test(`${COUNT} random graphs give the reference backend's and ONNX Runtime's answers`, () => {
    const seed = String(isNode24 ? COUNT : 0);
    const { failures, counts, cpuModel } = run<Summary>(
      'tests/random-graphs/run.ts',
      '--json',
      '--count',
      String(COUNT),
      '--seed',
      seed,
    );
    expect(failures).toEqual([]);
    if (isNode24) expect(cpuModel).toMatch(/^relaxed/);
    expect(counts['graphs that ONNX Runtime confirms']).toBeGreaterThan(0.95 * COUNT);
    expect(counts['sessions seen to share their work']).toBeGreaterThan(0);
    expect(counts['outputs: empty']).toBeGreaterThan(0);
    expect(counts['outputs: loose']).toBeLessThan(0.1 * counts['outputs: bounded']);
  });
});

test('a seed always gives the same graph and inputs', () => {
  expect(generate(7).model).toEqual(generate(7).model);
  expect(generate(7).nonFinite).toEqual(generate(7).nonFinite);
  expect(generate(7).model).not.toEqual(generate(8).model);
});

describe('the check catches a backend', () => {
  /** Changes one output of a session, given what that output was in the run before. */
  type Fault = (data: Float32Array, before: Float32Array | undefined, threads: number | undefined) => void;

  const FAULTS: [string, Fault, RegExp][] = [
    [
      'whose last element is off by a hundredth',
      (data) => (data[data.length - 1] *= 1.01),
      /run \d, against the reference/,
    ],
    ['that loses NaN', (data) => data.set(data.map((x) => (Number.isNaN(x) ? 0 : x))), /non-finite run/],
    [
      'whose last bit depends on the threads',
      (data, _, threads) => (new Int32Array(data.buffer)[0] ^= Number(threads !== 1)),
      /dirty heap/,
    ],
    [
      'that keeps something of the run before',
      (data, before) => (new Int32Array(data.buffer)[0] ^= Number(before?.some(Number.isNaN) ?? 0)),
      /after junk|dirty heap/,
    ],
  ];

  test.each(FAULTS)('%s', async (_, fault, message) => {
    const checker = await Checker.open(2, async (model, options) => {
      const session = await Session.load(model, options);
      const runSync = session.runSync.bind(session);
      let before: Outputs = {};
      session.runSync = (feeds) => {
        const outputs = runSync(feeds);
        for (const [name, { type, data }] of Object.entries(outputs)) {
          if (type === 'float32') fault(data as Float32Array, before[name]?.data as Float32Array, options?.threads);
        }
        return (before = outputs);
      };
      return session;
    });
    const messages: string[] = [];
    for (let seed = 0; seed < 12; seed++) {
      await checker.check(generate(seed), seed).catch((error: Error) => messages.push(error.message));
    }
    checker.close();
    expect(messages).toContainEqual(expect.stringMatching(message));
  });
});
