import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Session } from 'lanewise';

import { serve, type Server } from '../support/index.js';
import { floats, makeModel, node, port } from './make-model.js';

const WEIGHTS = new Uint8Array(Float32Array.of(-1, 10, 20, 3, 4).buffer);

/** Computes x * [3, 4] + [10, 20]. */
function modelWithWeightsIn(location: string): Uint8Array {
  const stored = (offset: number) => ({
    dataType: 1,
    dims: [2],
    dataLocation: 1,
    externalData: Object.entries({ location, offset: String(offset), length: '8' }).map(([key, value]) => ({
      key,
      value,
    })),
  });
  return makeModel({
    nodes: [node('Mul', 'x, scale', 'a'), node('Add', 'a, shift', 'y')],
    inputs: [port('x', 'float32', [2])],
    weights: { shift: stored(4), scale: stored(12) },
    outputs: ['y'],
  });
}

async function expectWorks(loading: Promise<Session>): Promise<void> {
  const session = await loading;
  expect([...(await session.run({ x: floats(1, 2) })).y.data]).toEqual([13, 28]);
  session.dispose();
}

let root: string;
let server: Server;
let models = 0;

beforeAll(async () => {
  root = mkdtempSync(join(tmpdir(), 'lanewise-external-'));
  mkdirSync(join(root, 'model', 'parts'), { recursive: true });
  for (const path of ['outside.bin', 'model/weights.bin', 'model/parts/a b#1%.bin'])
    writeFileSync(join(root, path), WEIGHTS);
  writeFileSync(join(root, 'model', 'short.bin'), WEIGHTS.subarray(0, 16));
  server = await serve({ folders: { '/': root } });
});

afterAll(async () => {
  await server.close();
  rmSync(root, { recursive: true });
});

describe.each(['path', 'URL'])('a model loaded by %s', (way) => {
  function load(location: string): Promise<Session> {
    const name = `model/${String(models++)}.onnx`;
    writeFileSync(join(root, name), modelWithWeightsIn(location));
    return Session.load(way === 'path' ? join(root, name) : new URL(name, server.url));
  }

  test.each(['weights.bin', './weights.bin', 'parts/a b#1%.bin'])('finds %s beside it', (location) =>
    expectWorks(load(location)),
  );

  test.each([
    ['absent.bin', /"absent\.bin"/],
    ['short.bin', /"short\.bin" has 16 bytes.*offset 12/],
  ])('names the file %s', (location, message) =>
    expect(load(location)).rejects.toMatchObject({ code: 'EXTERNAL_DATA', message: expect.stringMatching(message) }),
  );

  test('refuses a location outside its folder', async () => {
    const absolute = [join(root, 'outside.bin'), '/outside.bin', new URL('outside.bin', server.url).href];
    for (const location of [
      '../outside.bin',
      'parts/../../outside.bin',
      '..\\outside.bin',
      '%2e%2e/outside.bin',
      ...absolute,
    ]) {
      await expect(load(location)).rejects.toMatchObject({ code: 'EXTERNAL_DATA' });
    }
    expect(
      server.requests.filter((request) => request.endsWith('/outside.bin') && !request.includes('/model/')),
    ).toEqual([]);
  });
});

describe('a model loaded from bytes', () => {
  const model = modelWithWeightsIn('weights.bin');

  test('takes its weights from externalData', () =>
    expectWorks(Session.load(model, { externalData: { 'weights.bin': WEIGHTS } })));

  test('without them, names the file and the option', () =>
    expect(Session.load(model)).rejects.toMatchObject({
      code: 'EXTERNAL_DATA',
      message: expect.stringMatching(/"weights\.bin".*externalData/),
    }));
});
