import { readFileSync } from 'node:fs';

import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Session } from 'lanewise';

import { describeWhen, needsShared } from '../support/index.js';
import { difference } from './compare.js';
import { floats, ints, makeModel, port } from './make-model.js';
import { tensorOf } from './protos.js';
import { FOLDERS, listCases, runCase } from './suite.js';

const knownRefusals = JSON.parse(readFileSync(new URL('known-refusals.json', import.meta.url), 'utf8')) as object;
/** Both this and the list of known refusals move one way only. */
const LEAST_PASSED = { node: 1736, simple: 21, 'pytorch-converted': 82, 'pytorch-operator': 35, light: 9 };

describe('the comparison', () => {
  test('notices a wrong type, shape, integer, float or NaN, and allows rounding', () => {
    const half = (bits: number) => tensorOf('float16', [1], [bits]);
    expect(difference(ints(1), floats(1))).toBeDefined();
    expect(difference(floats(1), tensorOf('float32', [], [1]))).toBeDefined();
    expect(difference(ints(1, 3), ints(1, 2))).toBeDefined();
    expect(difference(floats(1.002), floats(1))).toBeDefined();
    expect(difference(floats(NaN), floats(1))).toBeDefined();
    expect(difference(floats(1), floats(Infinity))).toBeDefined();
    expect(difference(half(0x3c10), half(0x3c00))).toBeDefined();
    expect(difference(floats(1.0005, NaN, -Infinity), floats(1, NaN, -Infinity))).toBeUndefined();
  });
});

describeWhen([needsShared], "ONNX's backend tests", () => {
  // While this one lives, all the cases share one instance, so that damage by one would show in the next.
  let keeper: Session;
  beforeAll(async () => {
    keeper = await Session.load(makeModel({ nodes: [], inputs: [port('x', 'float32')], outputs: ['x'] }));
  });
  afterAll(() => {
    keeper.dispose();
  });

  // The light models are whole networks, on which the reference backend would take too long.
  const runs = FOLDERS.flatMap((folder) => [
    { folder, backends: ['simd', 'reference'] },
    ...(folder === 'light' ? [] : [{ folder, backends: ['reference'] }]),
  ]);

  test.each(runs)('$folder on $backends', async ({ folder, backends }) => {
    const refused: Record<string, string | undefined> = {};
    const wrong: string[] = [];
    let passed = 0;
    for (const name of listCases(folder)) {
      const { verdict, code, detail } = await runCase(name, backends);
      if (verdict === 'passed') passed++;
      if (verdict === 'refused') refused[name] = code;
      if (verdict === 'wrong') {
        wrong.push(`${name}: ${String(detail)}`);
      }
    }
    expect(wrong).toEqual([]);
    expect(refused).toEqual(
      Object.fromEntries(Object.entries(knownRefusals).filter(([name]) => name.startsWith(`${folder}/`))),
    );
    expect(passed).toBeGreaterThanOrEqual(LEAST_PASSED[folder]);
  });

  test.each([
    ['ranks', 1620],
    ['none', 1595],
  ] as const)(
    'with %s of the shapes known at load, a case passes or is refused as unsupported',
    async (shapes, least) => {
      const faults: string[] = [];
      let passed = 0;
      for (const name of FOLDERS.filter((folder) => folder !== 'light').flatMap(listCases)) {
        const { verdict, code, detail } = await runCase(name, ['simd', 'reference'], shapes);
        if (verdict === 'passed') passed++;
        if (verdict === 'wrong' || (code && !code.startsWith('UNSUPPORTED'))) faults.push(`${name}: ${String(detail)}`);
      }
      expect(faults).toEqual([]);
      expect(passed).toBeGreaterThanOrEqual(least);
    },
  );
});
