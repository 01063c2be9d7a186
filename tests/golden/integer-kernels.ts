// Tests that an engine runs the dot product that its CPU has, and that the sums are right.
import { readFileSync } from 'node:fs';

import { expect, test } from '@jest/globals';
import { Tensor } from 'lanewise';

import { encodeBatch, miniLm } from '../../examples/embed.js';
import { makeModel, node, noise, port } from '../onnx/make-model.js';
import { needsHubFiles } from '../support/hub.js';
import { describeWhen, serve, type Engine } from '../support/index.js';
import type * as checks from './checks.js';

const MINILM = 'onnx/model_quantized.onnx';
const needsMiniLm = await needsHubFiles('Xenova/all-MiniLM-L6-v2', [MINILM, 'tokenizer.json', 'tokenizer_config.json']);

const plain = ({ type, data, dims }: Tensor): checks.PlainTensor => ({
  type: type as checks.PlainTensor['type'],
  values: Array.from(data as ArrayLike<number | bigint>, Number),
  dims: [...dims],
});

function filled(type: 'uint8' | 'int8', dims: number[], value: (index: number) => number): Tensor {
  return new Tensor(
    type,
    Array.from({ length: dims[0] * dims[1] }, (_, index) => value(index)),
    dims,
  );
}

async function withFile<Result>(file: Uint8Array, use: (url: string) => Promise<Result>): Promise<Result> {
  const server = await serve({ files: { '/model.onnx': file }, headers: { 'Access-Control-Allow-Origin': '*' } });
  return use(`${server.url}model.onnx`).finally(() => server.close());
}

function product(a: Tensor, b: Tensor): number[] {
  const [depth, columns] = b.dims;
  return Array.from({ length: a.dims[0] * columns }, (_, index) => {
    const [row, column] = [Math.floor(index / columns), index % columns];
    let sum = 0;
    for (let k = 0; k < depth; k++) sum += Number(a.data[row * depth + k]) * Number(b.data[k * columns + column]);
    return sum;
  });
}

export function testIntegerKernels(engine: () => Engine<typeof checks>, dot: RegExp): void {
  /** Checks the sums of `a` times `b`, and returns the kernel's name. */
  async function multiply(a: Tensor, b: Tensor, isConstant = true): Promise<string> {
    const model = makeModel({
      nodes: [node('MatMulInteger', 'a, b', 'y')],
      inputs: [port('a', 'uint8', a.dims), ...(isConstant ? [] : [port('b', 'int8', b.dims)])],
      outputs: [port('y', 'int32')],
      weights: isConstant ? { b } : {},
    });
    const feeds = { a: plain(a), ...(isConstant ? {} : { b: plain(b) }) };
    const { runs, kernel } = await withFile(model, (url) => engine().call('runRepeatedly', url, feeds));
    expect(runs).toEqual([product(a, b)]);
    return kernel;
  }

  test("a product takes its CPU's dot product", async () => {
    expect(await multiply(noise([23, 130], 'uint8', 0, 30), noise([130, 41], 'int8', -64, 65))).toMatch(dot);
    expect(await multiply(noise([1, 130], 'uint8', 0, 256), noise([130, 41], 'int8', -64, 65))).toMatch(dot);
  });

  test('activations that would overflow 16 bits give exact sums', async () => {
    const rows = filled('uint8', [10, 4096], (index) => (Math.floor(index / 4096) % 3 === 0 ? 0 : 255));
    expect(
      await multiply(
        rows,
        filled('int8', [4096, 32], () => -64),
      ),
    ).toMatch(dot);
  });

  test.each([true, false])('neighbouring weights of -128 give exact sums (constant: %p)', async (isConstant) => {
    const rows = filled('uint8', [131, 64], (index) => (index % 5 === 0 ? 255 : 0));
    await multiply(
      rows,
      filled('int8', [64, 17], (index) => (index % 7 === 0 ? 127 : -128)),
      isConstant,
    );
  });

  describeWhen([needsMiniLm], 'the quantized all-MiniLM-L6-v2', () => {
    test('takes that dot product too, and each layer gives the same bytes as with the 16-bit one', async () => {
      const tensors = await encodeBatch(['A cat sleeps on the sofa.', 'Rain is due.']);
      const feeds = Object.fromEntries(Object.entries(tensors).map(([name, tensor]) => [name, plain(tensor)]));
      const [own, wide] = await withFile(readFileSync(await miniLm(MINILM)), async (url) => [
        await engine().call('digestLayers', url, feeds, 'auto'),
        await engine().call('digestLayers', url, feeds, 'simd'),
      ]);
      expect(own.kernels).toEqual(Array(36).fill(expect.stringMatching(dot)));
      expect(wide.kernels).toEqual(Array(36).fill(expect.stringMatching(/_dot16/)));
      expect(Object.keys(own.digests).length).toBeGreaterThan(36);
      expect(own.digests).toEqual(wide.digests);
    });
  });
}
