// Weights of gigabytes, in sparse files. LANEWISE_LARGE=1 adds the slower ways to load them.
import { closeSync, ftruncateSync, mkdtempSync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { configure, memoryInfo, Session } from 'lanewise';

import { failure } from '../api/failure.js';
import { externalModel } from '../api/models.js';
import { makeModel, node, port } from '../onnx/make-model.js';
import { serve, type Server } from '../support/index.js';

const [ROWS, COLUMNS] = [16384, 4096];
const MATRIX_BYTES = ROWS * COLUMNS * 4;
const folder = mkdtempSync(join(tmpdir(), 'lanewise-large-'));
let server: Server;

jest.setTimeout(400_000);

/** y = the sum of the matrices' last rows, half of which are picked by a product. Matrix i has (i + 1) * column there. */
function writeModel(name: string, matrices: number): void {
  const file = openSync(join(folder, `${name}.bin`), 'w');
  ftruncateSync(file, matrices * MATRIX_BYTES);
  const weights = Array.from({ length: matrices }, (_, i) => {
    const lastRow = Float32Array.from({ length: COLUMNS }, (_, column) => (i + 1) * column);
    writeSync(file, lastRow, 0, lastRow.byteLength, (i + 1) * MATRIX_BYTES - lastRow.byteLength);
    const place = { location: `${name}.bin`, offset: String(i * MATRIX_BYTES) };
    const externalData = Object.entries(place).map(([key, value]) => ({ key, value }));
    return [`w${i}`, { dataType: 1, dims: [ROWS, COLUMNS], dataLocation: 1, externalData }] as const;
  });
  closeSync(file);
  const picks = weights.map(([w], i) =>
    i % 2 ? node('MatMul', `x, ${w}`, `r${i}`) : node('Gather', `${w}, at`, `r${i}`),
  );
  const model = makeModel({
    nodes: [...picks, node('Sum', weights.map((_, i) => `r${i}`).join(), 'y')],
    inputs: [port('x', 'float32', [1, ROWS]), port('at', 'int64', [1])],
    outputs: ['y'],
    weights: Object.fromEntries(weights) as never,
  });
  writeFileSync(join(folder, `${name}.onnx`), model);
}

beforeAll(async () => {
  writeModel('fits', 10);
  writeModel('too-large', 20);
  server = await serve({ folders: { '/': folder } });
});

afterAll(async () => {
  await server.close();
  rmSync(folder, { recursive: true });
});

const ways = [
  ['path', false],
  ...(process.env.LANEWISE_LARGE
    ? [
        ['path', true],
        ['URL', false],
        ['URL', true],
      ]
    : []),
];

test.each(ways as [string, boolean][])(
  '2.5 GB of weights give the answer, from a %s (worker: %p)',
  async (way, worker) => {
    using session = await Session.load(`${way === 'URL' ? server.url : `${folder}/`}fits.onnx`, { threads: 2, worker });
    const x = { type: 'float32', data: new Float32Array(ROWS).fill(1, -1), dims: [1, ROWS] };
    const { y } = await session.run({ x, at: [ROWS - 1] });
    expect([...y.data]).toEqual(Array.from({ length: COLUMNS }, (_, column) => 55 * column));
    expect(session.memory().weights).toBeGreaterThanOrEqual(10 * MATRIX_BYTES);
  },
);

describe('5 GB is refused before the memory is spent', () => {
  const refusal = failure('LIMIT_EXCEEDED', /\d{10}/);
  beforeAll(() => configure({ wasm: undefined }));

  test.each([false, true])('as weights or as the model, from a path or a URL (worker: %p)', async (worker) => {
    for (const base of [`${folder}/`, server.url]) {
      await expect(Session.load(`${base}too-large.onnx`, { worker })).rejects.toThrow(refusal);
    }
    expect(server.requests).not.toContain('/too-large.bin');
    for (const base of [`${folder}/`, server.url]) {
      await expect(Session.load(`${base}too-large.bin`, { worker })).rejects.toThrow(refusal);
    }
    server.requests.length = 0;
    expect((await memoryInfo()).reserved).toBeLessThan(64 << 20);
  });

  test('as two downloads that each would fit', async () => {
    let loaded = 0;
    const externalData = { a: `${server.url}fits.bin`, b: `${server.url}fits.bin` };
    const onProgress = (progress: { loaded: number }) => (loaded = Math.max(loaded, progress.loaded));
    await expect(Session.load(externalModel(['a', 'b']), { externalData, onProgress })).rejects.toThrow(refusal);
    expect(loaded).toBeLessThan(MATRIX_BYTES);
  });

  test('as a Blob, or as a stream without end', async () => {
    const piece = new Uint8Array(64 << 20);
    await expect(Session.load(new Blob(Array(63).fill(new Blob([piece]))))).rejects.toThrow(refusal);
    const endless = new ReadableStream({ pull: (controller) => controller.enqueue(piece) });
    await expect(Session.load(new Response(endless))).rejects.toThrow(refusal);
  });
});
