import { describe, expect, test } from '@jest/globals';
import { registerOperator, Session } from 'lanewise';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { numbers } from '../support/cases.js';
import { caseNamed, floats, sourceOf, tensorsOf } from './fixtures.js';

interface Files {
  symbol: Buffer;
  params: Buffer;
}

interface SymbolNode {
  op: string;
  name: string;
  attrs?: Record<string, string>;
  inputs: number[][];
}

const face = caseNamed('mxnet_models', 'a face network from Module');
const faceFiles = sourceOf(face) as Files;
const gluonFiles = sourceOf(caseNamed('mxnet_models', "Gluon's blocks with float32 weights")) as Files;

function withNodes(files: Files, change: (node: SymbolNode) => object): Files {
  const symbol = JSON.parse(files.symbol.toString()) as { nodes: SymbolNode[] };
  return { ...files, symbol: Buffer.from(JSON.stringify({ ...symbol, nodes: symbol.nodes.map(change) })) };
}

async function expectFaceOutputs(source: Files | string): Promise<void> {
  const session = await Session.load(source, { threads: 1 });
  const outputs = await session.run(tensorsOf(face.runs[0].inputs));
  session.dispose();
  for (const [name, expected] of Object.entries(tensorsOf(face.runs[0].outputs))) {
    expect(numbers(outputs[name])).toEqual(numbers(expected).map((value) => expect.closeTo(value, 4)));
  }
}

const words = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);
const longs = (...values: number[]) => Buffer.from(BigInt64Array.from(values, BigInt).buffer);

/** A params file with the one array "arg:offset", whose header up to its device is given. */
function paramsWith(header: Buffer[], values: number[]): Buffer {
  const name = Buffer.from('arg:offset');
  const elements = Buffer.from(Float32Array.from(values).buffer);
  return Buffer.concat([longs(0x112, 0, 1), ...header, words(1, 0, 0), elements, longs(1, name.length), name]);
}

const OFFSET_PARAMS = paramsWith([words(1, 2)], [10, 20]);

function offsetSymbol(op: string, attrs: Record<string, string> = {}): Buffer {
  const variables = ['data', 'offset'].map((name) => ({ op: 'null', name, inputs: [] }));
  const node = { op, name: 'sum', attrs, inputs: [0, 1].map((input) => [input, 0, 0]) };
  return Buffer.from(JSON.stringify({ nodes: [...variables, node], heads: [[2, 0, 0]] }));
}

async function runOffset(files: Files): Promise<number[]> {
  const session = await Session.load(files, { threads: 1 });
  const outputs = await session.run({ data: floats([1, 2]) });
  session.dispose();
  return numbers(outputs.sum_output);
}

describe('an MXNet checkpoint', () => {
  test('asks for no label, and knows the channels of its input', async () => {
    const session = await Session.load(faceFiles, { threads: 1 });
    expect(session.inputs).toEqual([{ name: 'data', type: 'float32', dims: ['dim_0', 3, 'dim_2', 'dim_3'] }]);
    expect(session.outputs.map(({ name }) => name)).toEqual(['embedding_output', 'softmax_output']);
    session.dispose();
  });

  test('loads from the path of its symbol', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'lanewise-'));
    try {
      writeFileSync(join(folder, 'face-symbol.json'), faceFiles.symbol);
      writeFileSync(join(folder, 'face-0007.params'), faceFiles.params);
      await expectFaceOutputs(join(folder, 'face-symbol.json'));
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  test('loads with its attributes under "attr"', async () => {
    await expectFaceOutputs(withNodes(faceFiles, ({ attrs, ...node }) => ({ ...node, attr: attrs })));
  });

  test('loads in the first generation, whose BatchNorm does not list its statistics', async () => {
    const oldest = withNodes(faceFiles, ({ attrs, inputs, ...node }) => ({
      ...node,
      param: attrs ?? {},
      attr: { note: 'anything' },
      inputs: inputs.slice(0, 3).map((edge) => edge.slice(0, 2)),
    }));
    await expectFaceOutputs(oldest);
  });

  test.each(['utf8', 'utf16le'] as const)('loads as saved on Windows, in %s', async (encoding) => {
    const indented = JSON.stringify(JSON.parse(faceFiles.symbol.toString()), null, 2);
    const text = indented.replaceAll('\n', '\r\n').replaceAll('(3, 3)', '(3L, 3L)').replace('"stem"', '"stém"');
    await expectFaceOutputs({ ...faceFiles, symbol: Buffer.from(`\ufeff${text}`, encoding) });
  });

  test.each([
    ['no magic number', [words(1, 2)]],
    ['V1', [words(0xf993fac8, 1), longs(2)]],
    ['V2', [words(0xf993fac9, 0, 1), longs(2)]],
    ['V3', [words(0xf993faca, 0, 1), longs(2)]],
  ])('reads arrays whose header is of this generation: %s', async (_generation, header) => {
    const files = { symbol: offsetSymbol('elemwise_add'), params: paramsWith(header, [10, 20]) };
    expect(await runOffset(files)).toEqual([11, 22]);
  });

  test("calls a user's operator by the name that Python registered", async () => {
    registerOperator(
      'blend',
      ([input]) => [input.dims],
      ([a, b], { share }) => [(a.data as Float32Array).map((value, i) => value + Number(share) * Number(b.data[i]))],
    );
    const symbol = offsetSymbol('Custom', { op_type: 'blend', share: '0.5' });
    expect(await runOffset({ symbol, params: OFFSET_PARAMS })).toEqual([6, 12]);
  });
});

describe('an MXNet checkpoint that cannot run', () => {
  const changed = (name: string, attrs: Record<string, string>) =>
    withNodes(faceFiles, (node) => (node.name === name ? { ...node, attrs: { ...node.attrs, ...attrs } } : node));
  const looping = withNodes(faceFiles, (node) => (node.name === 'fc' ? { ...node, inputs: [[99, 0, 0]] } : node));
  const sparse = paramsWith([words(0xf993fac9, 1)], []);
  const huge = paramsWith([words(0xf993fac9, 0, 2), longs(2 ** 32, 2 ** 32)], []);

  test.each<[string, Files | Buffer, string, RegExp]>([
    [
      "another network's params",
      { ...faceFiles, params: gluonFiles.params },
      'MODEL_INVALID',
      /lacks the weight "stem_weight"/,
    ],
    [
      "another network's params, for Gluon",
      { ...gluonFiles, params: faceFiles.params },
      'MODEL_INVALID',
      /lacks the weight "conv\d+_weight"/,
    ],
    [
      'a weight of another size',
      changed('stem', { num_filter: '8' }),
      'MODEL_INVALID',
      /"stem_weight" has dims \[4, 3, 3, 3\].*needs \[8, /,
    ],
    ['no params', faceFiles.symbol, 'INVALID_ARGUMENT', /\{ symbol, params \}/],
    ['swapped files', { symbol: faceFiles.params, params: faceFiles.symbol }, 'MODEL_FORMAT', /parameter file/],
    ['params of another kind', { ...faceFiles, params: Buffer.from('<html>') }, 'MODEL_FORMAT', /starts with "<html>"/],
    [
      'cut-off params',
      { ...faceFiles, params: faceFiles.params.subarray(0, 500) },
      'MODEL_INVALID',
      /params file.*cut off/,
    ],
    [
      'a cut-off symbol',
      { ...faceFiles, symbol: faceFiles.symbol.subarray(0, 500) },
      'MODEL_INVALID',
      /symbol file.*cut off/,
    ],
    ['other JSON', Buffer.from('{"model_type": "bert"}'), 'MODEL_FORMAT', /it is JSON, but/],
    ['an input that does not exist', looping, 'MODEL_INVALID', /no output of an earlier node/],
    ['an unknown attribute', changed('stem', { novelty: '1' }), 'UNSUPPORTED', /"stem".*attribute "novelty"/],
    ['a malformed attribute', changed('stem', { pad: 'wide' }), 'MODEL_INVALID', /"stem".*pad is "wide"/],
    [
      'an unknown operator',
      { symbol: offsetSymbol('Correlation'), params: OFFSET_PARAMS },
      'UNSUPPORTED_OPERATOR',
      /"Correlation".*registerOperator/,
    ],
    ['a sparse array', { ...faceFiles, params: sparse }, 'UNSUPPORTED', /sparse.*tostype/],
    ['an array past the limit', { ...faceFiles, params: huge }, 'LIMIT_EXCEEDED', /array 0 of the params file/],
  ])('says why: %s', async (_cause, source, code, message) => {
    await expect(Session.load(source)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  });
});
