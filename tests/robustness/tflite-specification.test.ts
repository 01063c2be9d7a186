// The cases of make_tflite_corners.py, against TensorFlow's interpreter.
import { expect, test } from '@jest/globals';

import { tensorsOf } from '../formats/fixtures.js';
import { difference } from '../onnx/compare.js';
import { BACKEND_ORDERS, runOnce } from '../onnx/oracle.js';
import { decode, readCases } from '../support/cases.js';

const cases = readCases('robustness/tflite_corners.json.gz');

test.each(cases.filter(({ refusal }) => !refusal))('$name', async ({ model, runs: [run] }) => {
  for (const backends of BACKEND_ORDERS) {
    const outputs = await runOnce(Buffer.from(model, 'base64'), tensorsOf(run.inputs), backends);
    expect(Object.keys(outputs)).toEqual(Object.keys(run.outputs));
    for (const [name, npy] of Object.entries(run.outputs)) {
      expect(difference(outputs[name], decode(npy))).toBeUndefined();
    }
  }
});

test.each(cases.filter(({ refusal }) => refusal))('a small file with $name is refused', async ({ model, refusal }) => {
  await expect(runOnce(Buffer.from(model, 'base64'), {})).rejects.toMatchObject({
    code: 'LIMIT_EXCEEDED',
    message: expect.stringMatching(refusal ?? ''),
  });
});
