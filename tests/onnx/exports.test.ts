// Files that exporters and optimisers really wrote, against ONNX Runtime's stored outputs.
import { describe, expect, test } from '@jest/globals';
import { inspect, Session } from 'lanewise';

import { decode, readCases } from '../support/cases.js';
import { sourceOf, tensorsOf } from '../formats/fixtures.js';
import { asStored } from '../support/npy-values.js';
import { valueDifference } from './compare.js';
import { BACKEND_ORDERS, runOnce } from './oracle.js';
import { keepRuntime } from './random-nodes.js';

keepRuntime();

const savedByRuntime = readCases('onnx/ort_files.json.gz');

describe.each([
  ['scikit-learn, LightGBM and XGBoost', readCases('ml/exports.json.gz')],
  ["ONNX Runtime's optimiser", savedByRuntime.filter(({ refusal }) => !refusal)],
])('from %s', (_, cases) => {
  test.each(cases)('$name', async ({ model, runs }) => {
    for (const backends of BACKEND_ORDERS) {
      for (const run of runs) {
        const outputs = await runOnce(Buffer.from(model, 'base64'), tensorsOf(run.inputs), backends);
        expect(Object.keys(outputs)).toEqual(Object.keys(run.outputs));
        for (const [name, npy] of Object.entries(run.outputs)) {
          expect([name, valueDifference(asStored(outputs[name]), decode(npy))]).toEqual([name, undefined]);
        }
      }
    }
  });
});

test.each(savedByRuntime.filter(({ refusal }) => refusal))('$name is refused with the cure', async (entry) => {
  await expect(Session.load(sourceOf(entry))).rejects.toMatchObject({
    code: 'UNSUPPORTED_OPERATOR',
    message: expect.stringMatching(`${entry.refusal ?? ''}.*ORT_ENABLE_EXTENDED`),
  });
});

describe('an .ort file', () => {
  const file = Buffer.from(savedByRuntime[0].model, 'base64');

  test('tells its ports and its metadata', async () => {
    const { inputs, metadata, operators } = await inspect(file);
    expect(inputs).toMatchObject([{ name: 'x', type: 'float32', dims: ['n', 8, 6, 6] }]);
    expect(metadata).toEqual({ names: 'cat, dog' });
    expect(operators.map(({ name }) => name)).toContain('com.microsoft.FusedConv');
  });

  test('that is cut off is refused', async () => {
    for (let length = 8; length < file.length; length += 499) {
      await expect(Session.load(file.subarray(0, length))).rejects.toMatchObject({ code: 'MODEL_INVALID' });
    }
  });
});
