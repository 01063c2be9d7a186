import { describe, expect, test } from '@jest/globals';
import { inspect, listOperators, Session, type LoadOptions, type Tensor } from 'lanewise';

import { decode, numbers, readCases, type Case } from '../support/cases.js';
import { sourceOf, tensorsOf } from './fixtures.js';

const BACKENDS: { backend: string; options: LoadOptions }[] = [
  { backend: 'reference', options: { backends: ['reference'] } },
  { backend: 'default', options: {} },
];

/** Floats may differ by the order of their sums. `steps` is for integers that the default backend rounds once. */
function expectClose(actual: Tensor, expected: Tensor, steps: number): void {
  expect([actual.type, actual.dims]).toEqual([expected.type, expected.dims]);
  const wanted = numbers(expected);
  const largest = Math.max(0, ...wanted.map(Math.abs));
  const bound = expected.type === 'float32' ? largest * 2e-5 : steps;
  expect(numbers(actual).map((value, i) => (Math.abs(value - wanted[i]) <= bound ? wanted[i] : value))).toEqual(wanted);
}

async function expectRuns(session: Session, { runs, steps }: Case): Promise<void> {
  for (const run of runs) {
    const outputs = await session.run(tensorsOf(run.inputs));
    expect(Object.keys(outputs).sort()).toEqual(Object.keys(run.outputs).sort());
    for (const [name, npy] of Object.entries(run.outputs)) expectClose(outputs[name], decode(npy), steps);
  }
}

describe.each([
  // tflite.test.ts checks the random operators' distributions, and tflite-strings.test.ts the hash tables.
  {
    format: 'tflite',
    elsewhere: [
      'HASHTABLE',
      'HASHTABLE_FIND',
      'HASHTABLE_IMPORT',
      'HASHTABLE_LOOKUP',
      'HASHTABLE_SIZE',
      'MULTINOMIAL',
      'RANDOM_STANDARD_NORMAL',
      'RANDOM_UNIFORM',
    ],
  },
  { format: 'mxnet', elsewhere: [] },
] as const)('$format matches its oracle', ({ format, elsewhere }) => {
  const cases = ['operators', 'models', ...(format === 'tflite' ? ['lists'] : [])].flatMap((kind) =>
    readCases(`formats/${format}_${kind}.json.gz`),
  );

  describe.each(BACKENDS)('on the $backend backend', ({ options }) => {
    test.each(cases)('$name', async (entry) => {
      const session = await Session.load(sourceOf(entry), { threads: 1, signature: entry.signature, ...options });
      await expectRuns(session, entry);
      // Later runs depend on the state that earlier ones left.
      if (entry.runs.length > 1) {
        session.reset();
        await expectRuns(session, entry);
      }
      session.dispose();
    });
  });

  test('for every operator that it supports', async () => {
    const untested = new Set((await listOperators())[format]);
    expect(untested.size).toBeGreaterThan(100);
    for (const entry of cases) {
      for (const { name } of (await inspect(sourceOf(entry), { signature: entry.signature })).operators)
        untested.delete(name);
    }
    expect([...untested].sort()).toEqual(elsewhere);
  });
});
