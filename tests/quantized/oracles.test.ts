import { describe, expect, test } from '@jest/globals';
import { Session, type LoadOptions, type Tensor } from 'lanewise';

import { decode, numbers, readCases } from '../support/cases.js';

const MODES: { mode: string; options: LoadOptions; extraSteps: number }[] = [
  { mode: 'the reference backend', options: { backends: ['reference'] }, extraSteps: 0 },
  { mode: 'exactRounding', options: { backendOptions: { simd: { exactRounding: true } } }, extraSteps: 0 },
  { mode: 'the default backend', options: {}, extraSteps: 1 },
];

/** A step of a float output is 1/128 of its largest magnitude; with no steps, only float rounding is allowed for. */
function bound(expected: Tensor, steps: number, extraSteps: number): number {
  if (expected.type === 'bool') return 0;
  if (expected.type !== 'float32') return steps + extraSteps;
  return Math.max(...numbers(expected).map(Math.abs)) * Math.max(steps / 128, 1e-5);
}

describe.each([
  ['TensorFlow Lite', 'tflite_cases.json.gz'],
  ['ONNX Runtime', 'onnx_cases.json.gz'],
])('quantized operators match %s', (_oracle, file) => {
  const all = readCases(`quantized/${file}`);
  const cases = all.filter(({ refusal }) => !refusal);

  test.each(all.filter(({ refusal }) => refusal))('refuses $name', async ({ model, refusal }) => {
    await expect(Session.load(Buffer.from(model, 'base64'))).rejects.toMatchObject({
      code: 'MODEL_INVALID',
      message: expect.stringMatching(refusal ?? ''),
    });
  });

  describe.each(MODES)('with $mode', ({ options, extraSteps }) => {
    test.each(cases)('$name', async ({ model, runs, steps, operators }) => {
      const session = await Session.load(Buffer.from(model, 'base64'), { threads: 1, ...options });
      let feeds: Record<string, Tensor> = {};
      for (const run of runs) {
        feeds = Object.fromEntries(Object.entries(run.inputs).map(([name, npy]) => [name, decode(npy)]));
        const outputs = await session.run(feeds);
        for (const [name, npy] of Object.entries(run.outputs)) {
          const expected = decode(npy);
          expect([outputs[name].type, outputs[name].dims]).toEqual([expected.type, expected.dims]);
          const actual = numbers(outputs[name]);
          const errors = numbers(expected).map((value, i) => Math.abs(value - actual[i]));
          expect(Math.max(...errors)).toBeLessThanOrEqual(bound(expected, steps, extraSteps));
        }
      }
      // The reference backend names each kernel after its operator.
      if (options.backends) {
        const kernels = (await session.profile(feeds)).map((node) => node.kernel);
        expect(kernels).toEqual(expect.arrayContaining(operators));
      }
      session.dispose();
    });
  });
});
