// Arrays that are detached, resized or overwritten between the call that hands them over and their use.
import { describe, expect, jest, test } from '@jest/globals';
import { getFunction, inspect, pixelsToTensor, registerOperator, Session, Tensor } from 'lanewise';

import { failure } from '../api/failure.js';
import { addModel, externalModel, row, sumModel } from '../api/models.js';
import { makeModel, node, port } from '../onnx/make-model.js';
import { hookModel } from './models.js';

type Spoiler = (array: ArrayBufferView) => void;

const detach: Spoiler = ({ buffer }) => void structuredClone(buffer, { transfer: [buffer as ArrayBuffer] });
const shrink: Spoiler = ({ buffer }) => (buffer as any).resize(0);
const grow: Spoiler = ({ buffer }) => (buffer as any).resize(1 << 20);

/** A copy that follows its buffer's size. */
function resizable<T extends Uint8Array | Float32Array>(array: T): T {
  const copy = new (array.constructor as any)(new (ArrayBuffer as any)(array.byteLength, { maxByteLength: 1 << 20 }));
  copy.set(array);
  return copy;
}

const resizableRow = (...values: number[]) => new Tensor(resizable(Float32Array.from(values)), [1, values.length]);

describe.each([false, true])('with worker: %p', (worker) => {
  const options = { worker, threads: 1 };

  test('inputs may go as soon as run has returned, though the run is still waiting', async () => {
    using session = await Session.load(addModel, options);
    const runs = [detach, shrink, grow].flatMap((spoil) =>
      [AbortSignal.any([]), undefined].map((signal) => {
        const x = resizableRow(1, 2, 3);
        const run = session.run({ x }, { signal });
        spoil(x.data);
        return run;
      }),
    );
    for (const { y } of await Promise.all(runs)) expect(y).toEqual(row(11, 22, 33));
  });

  test('an input that was spoilt before the call, or by the getter of the next, is refused', async () => {
    using session = await Session.load(sumModel, options);
    for (const spoil of [detach, shrink, grow]) {
      for (const isWaiting of [false, true]) {
        const earlier = isWaiting && session.run({ x: row(1), sum: row(1) }, { signal: AbortSignal.any([]) });
        const x = resizableRow(1);
        const feeds = {
          x,
          get sum() {
            spoil(x.data);
            return row(2);
          },
        };
        await expect(session.run(feeds)).rejects.toThrow(failure('INVALID_ARGUMENT', 'call for 1 elements'));
        await expect(session.run({ x, sum: row(2) })).rejects.toThrow(failure('INPUT_SHAPE', 'input "x"'));
        await earlier;
      }
    }
    expect((await session.run({ x: row(1), sum: row(2) })).total).toEqual(row(3));
  });

  test.each([detach, shrink])('bytes that go while they load are named as the cause (%p)', async (spoil) => {
    const refusal = failure('INVALID_ARGUMENT', 'detached or resized while it loaded');
    const [model, later, weights] = [resizable(addModel), resizable(addModel), resizable(new Uint8Array(12))];
    await expect(Session.load(model, { ...options, onProgress: () => spoil(model) })).rejects.toThrow(refusal);
    const loading = Session.load(later, options);
    spoil(later);
    await expect(loading).rejects.toThrow(refusal);
    const withWeights = Session.load(externalModel(['w']), { ...options, externalData: { w: weights } });
    spoil(weights);
    await expect(withWeights).rejects.toThrow(refusal);
    await expect(Session.load(later, options)).rejects.toThrow(failure('MODEL_FORMAT', 'empty'));
  });

  test('bytes may grow while they load, and go afterwards', async () => {
    const model = resizable(addModel);
    using session = await Session.load(model, { ...options, onProgress: () => grow(model) });
    detach(model);
    expect((await session.run({ x: row(1, 2, 3) })).y).toEqual(row(11, 22, 33));
  });
});

test('a stream that gives other things than bytes, and a detached DataView, are refused', async () => {
  const stream = new ReadableStream({ pull: (controller) => controller.enqueue('text') });
  await expect(inspect(new Response(stream))).rejects.toThrow(failure('INVALID_ARGUMENT', 'Uint8Arrays'));
  const view = new DataView(new ArrayBuffer(8));
  detach(view);
  await expect(inspect(view)).rejects.toThrow(failure('INVALID_ARGUMENT', 'detached'));
});

test('one buffer may be moved to a worker as two inputs', async () => {
  using session = await Session.load(sumModel, { worker: true, threads: 1 });
  const x = row(4);
  expect((await session.run({ x, sum: x }, { transfer: true })).total).toEqual(row(8));
  await expect(session.run({ x, sum: x }, { transfer: true })).rejects.toThrow(failure('INPUT_SHAPE', 'detached'));
});

test.each([detach, shrink, grow])('an argument that a later one spoils is never copied (%p)', async (spoil) => {
  using echo = await getFunction('value.echo');
  const data = resizable(Float32Array.of(1, 2));
  const spoiler = {
    get now() {
      return spoil(data);
    },
  };
  expect(() => echo([data, spoiler])).toThrow(failure('INVALID_ARGUMENT', 'detached or resized'));
});

test('an array that lies about its length or class is never copied', async () => {
  using session = await Session.load(addModel, { threads: 1 });
  const lies = [
    Object.defineProperty(new Float32Array(1 << 20), 'length', { value: 3 }),
    Object.defineProperty(new Float32Array(1), 'length', { value: 3 }),
    Object.defineProperty(new BigInt64Array(3), Symbol.toStringTag, { value: 'Float32Array' }),
  ];
  for (const data of lies) {
    await expect(session.run({ x: new Tensor('float32', data, [1, 3]) })).rejects.toThrow(failure('INVALID_ARGUMENT'));
  }
  expect((await session.run({ x: row(1, 2, 3) })).y).toEqual(row(11, 22, 33));
});

test("an operator may detach its inputs and the run's, but not its result", async () => {
  const x = row(1, 2);
  let spoilsResult = false;
  registerOperator(
    'local.Detach',
    ([input]) => [input.dims],
    ([input]) => {
      const result = new Tensor(input.data.slice(), input.dims);
      for (const { data } of spoilsResult ? [result] : [input, x]) detach(data);
      return [result];
    },
  );
  using session = await Session.load(hookModel('local.Detach'), { threads: 1 });
  expect((await session.run({ x })).y).toEqual(row(1, 2));
  spoilsResult = true;
  await expect(session.run({ x: row(1) })).rejects.toThrow(failure('CALLBACK', 'detached'));
});

test('an output for which JavaScript has no room is OUT_OF_MEMORY, and the state stays as it was', async () => {
  const model = makeModel({
    inputs: [port('x', 'float32', [1, 3]), port('sum', 'float32', [1, 3])],
    nodes: [node('Add', 'sum, x', 'next'), node('Neg', 'next', 'y')],
    outputs: ['y', 'next'],
  });
  using session = await Session.load(model, { threads: 1, state: { sum: 'next' } });
  await session.run({ x: row(10, 20, 30) });
  // The heap's parts still take inputs, but are too long to be copied.
  const { subarray } = Float32Array.prototype;
  const parts = jest.spyOn(Float32Array.prototype, 'subarray').mockImplementation(function (
    this: Float32Array,
    ...range
  ) {
    const part = subarray.apply(this, range);
    return { length: 2 ** 50, set: part.set.bind(part) } as never;
  });
  await expect(session.run({ x: row(1, 2, 3) })).rejects.toThrow(failure('OUT_OF_MEMORY', 'JavaScript has no room'));
  parts.mockRestore();
  expect((await session.run({ x: row(1, 2, 3) })).y).toEqual(row(-11, -22, -33));
});

test('pixels that go before they are converted are refused', async () => {
  const data = new Uint8Array(12);
  const converting = pixelsToTensor({ data, width: 2, height: 2 });
  detach(data);
  await expect(converting).rejects.toThrow(failure('INVALID_ARGUMENT', 'detached'));
});

test('a name that is not UTF-8 ends where it ends, and its stray bytes read as Latin-1', async () => {
  const model = Buffer.from(
    makeModel({ nodes: [node('Neg', 'in###', 'y')], inputs: [port('in###', 'float32', [1, 1])], outputs: ['y'] }),
  );
  for (const [bytes, name] of [
    ['\xe2\x82\xac', 'in€'],
    ['\xe9t\xf0', 'inétð'],
    ['\xed\xa0\x80', 'in\xed\xa0\x80'],
  ]) {
    using session = await Session.load(Buffer.from(model.toString('latin1').replaceAll('###', bytes), 'latin1'));
    expect(session.runSync({ [name]: row(1) }).y).toEqual(row(-1));
  }
});
