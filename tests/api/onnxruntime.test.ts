// The same calls go to onnxruntime-web and to its stand-in, and must give the same results.
import { createRequire } from 'node:module';

import { expect, test } from '@jest/globals';
import * as lanewise from 'lanewise/onnxruntime';

import { makeModel, node, port, sequenceOf } from '../onnx/make-model.js';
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

/** Each is an expression, whose value or failure must be the same for both. */
const ITEMS = [
  'Object.keys(ort).sort()',
  'Object.keys(ort.default).filter((name) => name !== "default").sort()',
  '["fromImage", "fromTexture", "fromGpuBuffer", "fromMLTensor", "fromPinnedBuffer"].map((name) => typeof ort.Tensor[name])',
  '["toDataURL", "toImageData", "getData", "dispose", "reshape"].map((name) => typeof floats[name])',
  '["run", "release", "startProfiling", "endProfiling"].map((name) => typeof session[name])',
  'typeof ort.LoraAdapter.create',
  '[ort.TRACE("CPU", "a"), ort.TRACE_FUNC_BEGIN(), ort.TRACE_FUNC_END(), ort.TRACE_EVENT_BEGIN(), ort.TRACE_EVENT_END()]',
  ...['[true, false]', '["a", ""]', '[]', '[1]', 'Uint8ClampedArray.of(1)', 'Int8Array.of(1)', 'Uint16Array.of(1)']
    .concat([
      'BigUint64Array.of(1n)',
      'Float64Array.of(1, 2), [2, 1]',
      'Float32Array.of(1), [2]',
      '"string", ["a"], []',
    ])
    .concat(['"string", "a"', '"bool", [true]', '"int64", [1, 2n]', '"uint8", Float32Array.of(1)', '"real", [1]'])
    .map((args) => `new ort.Tensor(${args})`),
  'ort.Tensor.fromPinnedBuffer("int32", Int32Array.of(1, 2), [2, 1])',
  '[floats.cpuData === floats.data, floats.reshape([2, 1]), await floats.getData(), floats.location]',
  '(({ type, dims, size, cpuData }) => [type, dims, size, cpuData])(structuredClone(floats))',
  '[ort.env.logLevel, (ort.env.logLevel = "fatal"), ort.env.logLevel, ort.env.wasm.proxy ?? false]',
  'ort.env.logLevel = "loud"',
  'session.run({ x: floats }, { terminate: true })',
  'session.run({ x: floats }, ["size"], { terminate: true })',
  'session.run({ x: floats }, ["size"], { terminate: false })',
  ...[1.5, 0.5, -1, 0, NaN].map(
    (count) => `(ort.env.wasm.numThreads = ${count}, (await ort.InferenceSession.create(model)).run({ x: floats }))`,
  ),
  '(await ort.InferenceSession.create(model, { intraOpNumThreads: -1 })).inputNames',
  '[texts.inputMetadata, await texts.run({ x: new ort.Tensor(["é", ""]) })]',
  '(await ort.InferenceSession.create(sequenceModel)).outputMetadata',
];

test("each item of onnxruntime-common's API answers as it does there", async () => {
  const models = [
    twoOutputs,
    makeModel({
      nodes: [node('Concat', 'x, x', 'y', { axis: 0 })],
      inputs: [port('x', 'string', ['n'])],
      outputs: [port('y', 'string')],
    }),
    makeModel({
      nodes: [node('SequenceConstruct', 'x', 'y')],
      inputs: [port('x', 'float32')],
      outputs: [sequenceOf(port('y', 'float32'))],
    }),
  ];
  const program = `
    const [model, textModel, sequenceModel] = ${JSON.stringify(models.map((bytes) => [...bytes]))}.map((bytes) => Uint8Array.from(bytes));
    ort.env.wasm.numThreads = 1;
    const [session, texts] = [await ort.InferenceSession.create(model, { logSeverityLevel: 4 }), await ort.InferenceSession.create(textModel)];
    const floats = new ort.Tensor('float32', [1, -2], [1, 2]);
    const plain = (value) => JSON.stringify(value, (_, part) =>
      part instanceof ort.Tensor ? [part.type, part.dims, part.size, part.data] :
      ArrayBuffer.isView(part) ? part.constructor.name + part.join() : part);
    const outcomes = [];
    for (const item of [${ITEMS.map((item) => `async () => ${item}`).join()}]) outcomes.push(await item().then(plain, () => 'fails'));
    report(outcomes);`;
  const [ours, theirs] = await Promise.all(
    ['lanewise/onnxruntime', 'onnxruntime-web'].map(async (name) => {
      const outcomes = await runScript(`import * as ort from '${name}';${program}`);
      return Object.fromEntries(ITEMS.map((item, i) => [item, outcomes[i]]));
    }),
  );
  expect(ours).toEqual(theirs);
  expect(Object.values(theirs).filter((outcome) => outcome === 'fails')).toHaveLength(9);
});
