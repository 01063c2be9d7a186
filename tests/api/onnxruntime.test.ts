// The same calls go to onnxruntime-web and to its stand-in, and must give the same results.
import { createRequire } from 'node:module';

import { expect, test } from '@jest/globals';
import * as lanewise from 'lanewise/onnxruntime';

import { makeModel, node, port } from '../onnx/make-model.js';
import { runScript } from './script.js';
import { failure } from './failure.js';
import { addModel, externalModel } from './models.js';

const twoOutputs = makeModel({
  nodes: [node('Neg', 'x', 'minus'), node('Abs', 'x', 'size')],
  inputs: [port('x', 'float32', ['batch', 2])],
  outputs: [port('minus', 'float32', ['batch', 2]), port('size', 'float32', ['batch', 2])],
});

const CALLS = `
  const plain = (outputs) => Object.entries(outputs).map(([name, tensor]) =>
    [name, tensor.type, tensor.dims, [...tensor.data], tensor.size, tensor.location, tensor instanceof ort.Tensor]);
  const [model, external] = ${JSON.stringify([[...twoOutputs], [...externalModel(['w.bin'])]])}.map((bytes) => Uint8Array.from(bytes));
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(model, { executionProviders: ['wasm'], graphOptimizationLevel: 'all' });
  const x = new ort.Tensor(Float32Array.of(-1, 2, 3, -4), [4]);
  x.dims = [2, 2];
  const target = new ort.Tensor('float32', [0, 0, 0, 0], [2, 2]);
  const fixed = await ort.InferenceSession.create(Uint8Array.of(0, ...model).buffer, 1, model.length, { freeDimensionOverrides: { batch: 3 } });
  const weights = new Uint8Array(Float32Array.of(1, 2, 3).buffer);
  const withWeights = await ort.InferenceSession.create(external, { externalData: [{ path: 'w.bin', data: weights }] });
  const refuses = (promise) => promise.then(() => false, () => true);
  report([
    session.inputNames, session.outputNames, session.inputMetadata, session.outputMetadata, fixed.inputMetadata,
    plain(await session.run({ x })),
    plain(await session.run({ x }, ['size'])),
    plain(await session.run({ x }, { minus: null })),
    plain(await session.run({ x }, { logSeverityLevel: 3 })),
    (await session.run({ x }, { size: target })).size === target,
    plain(await withWeights.run({ x: new ort.Tensor('float32', [1, 1, 1], [1, 3]) })),
    plain({ ids: new ort.Tensor('int64', [1, 2]).reshape([1, 2]) }).join(), [...await x.getData()],
    await refuses(session.run({ x }, ['absent'])), await refuses(session.run({ x }, [])), await refuses(fixed.run({ x })),
    await session.release().then(() => refuses(session.run({ x }))),
  ]);`;

test('the stand-in answers as onnxruntime-web does', async () => {
  const [ours, theirs] = await Promise.all(
    ['lanewise/onnxruntime', 'onnxruntime-web'].map((name) => runScript(`import * as ort from '${name}';${CALLS}`)),
  );
  expect(ours).toEqual(theirs);
});

test("onnxruntime's own tensors serve as inputs and outputs, through a worker too", async () => {
  const { Tensor } = createRequire(import.meta.url)('onnxruntime-common');
  lanewise.env.wasm.proxy = true;
  const session = await lanewise.InferenceSession.create(addModel);
  const y = new Tensor('float32', [0, 0, 0], [1, 3]);
  await session.run({ x: new Tensor('float32', [1, 2, 3], [1, 3]) }, { y });
  expect([...y.data]).toEqual([11, 22, 33]);
  await expect(session.run({}, ['z'])).rejects.toThrow(failure('INVALID_ARGUMENT', 'no output "z"'));
  await session.release();
  expect(lanewise.env.versions).not.toHaveProperty('web');
});
