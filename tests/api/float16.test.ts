import { expect, test } from '@jest/globals';
import { Tensor } from 'lanewise';

import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import { makeModel, node, port } from '../onnx/make-model.js';
import { describeWhen, needsNode24 } from '../support/index.js';
import { literal, runScript } from './script.js';

const negate = makeModel({
  nodes: [node('Neg', 'x', 'y')],
  inputs: [port('x', 'float16', [2])],
  outputs: [port('y', 'float16', [2])],
});

test('plain numbers become float16 in any engine', () => {
  const { data } = new Tensor('float16', [1.5, -2, 65504, 1e9, 2 ** -24]);
  expect([...new Uint16Array(data.buffer)]).toEqual([0x3e00, 0xc000, 0x7bff, 0x7c00, 1]);
});

describeWhen([needsNode24()], 'where the engine has Float16Array', () => {
  const run = (source: string) =>
    runScript(`const model = ${literal(negate)};${source}`, { node: findToolchain().node });

  test('plain numbers round as it does, at every float16 and every tie', async () => {
    const mismatches = await run(`import { Tensor } from 'lanewise';
      const all = [...new Float16Array(Uint16Array.from({ length: 0x7c00 }, (_, i) => i).buffer), 65536];
      const ties = all.slice(1).map((value, i) => (value + all[i]) / 2);
      const sizes = [...all, ...ties.flatMap((tie) => [tie, tie * (1 + 2 ** -50), tie * (1 - 2 ** -50)]), Infinity, NaN];
      const numbers = sizes.flatMap((size) => [size, -size]);
      const { data } = new Tensor('float16', numbers);
      report(numbers.filter((value, i) => !Object.is(data[i], Math.f16round(value))));`);
    expect(mismatches).toEqual([]);
  });

  test('a tensor keeps it, on every way into a session, and the outputs are bits', async () => {
    const outcomes = await run(`import { Session, Tensor, topK } from 'lanewise';
      const halves = Float16Array.of(0, 0, -2).subarray(1);
      const x = new Tensor('float16', halves).reshape([2]);
      x.data[0] = 1.5;
      const [local, remote] = [await Session.load(model), await Session.load(model, { worker: true })];
      const { signal } = new AbortController();
      const outputs = await Promise.all([
        local.run({ x }, { signal }),
        local.run({ x }),
        remote.run({ x }),
        remote.run({ x: new Tensor('float16', [1.5, -2]) }, { transfer: true }),
      ]);
      report([x.data === halves, topK(x, 1), ...outputs.map(({ y }) => [y.data.constructor.name, ...y.data])]);`);
    expect(outcomes).toEqual([true, [{ index: 0, score: 1.5 }], ...Array(4).fill(['Uint16Array', 0xbe00, 0x4000])]);
  });

  test('the stand-in answers as onnxruntime-web does', async () => {
    const calls = `ort.env.wasm.numThreads = 1;
      const session = await ort.InferenceSession.create(model);
      const x = new ort.Tensor('float16', new Float16Array(2), [2]);
      x.data.set([1.5, -3]);
      const { y } = await session.run({ x });
      const again = (await session.run({ x: y })).y;
      const filled = (await session.run({ x }, { y: new ort.Tensor('float16', new Float16Array(2), [2]) })).y;
      const tensors = [x, y, y.reshape([1, 2]), again, new ort.Tensor('float16', [0.1, 3]), filled];
      report(tensors.map(({ data }) => [data.constructor.name, ...data]));`;
    const [ours, theirs] = await Promise.all(
      ['lanewise/onnxruntime', 'onnxruntime-web'].map((name) => run(`import * as ort from '${name}';${calls}`)),
    );
    expect(ours.slice(0, -1)).toEqual(theirs.slice(0, -1));
    expect(ours.at(-1)).toEqual(['Float16Array', -1.5, 3]);
  });
});
