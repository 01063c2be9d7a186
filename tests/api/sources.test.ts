import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { type Progress, Session } from 'lanewise';

import { noise } from '../onnx/make-model.js';
import { describeWhen, needsShared, serve, type Server, sharedPath } from '../support/index.js';
import { failure } from './failure.js';
import { answerOf, bytesOf } from './model-server.js';
import { addModel, externalModel } from './models.js';

const folder = mkdtempSync(join(tmpdir(), 'lanewise sources é '));
let server: Server;
let stalled: Promise<unknown>;

function write(name: string, content: Uint8Array): string {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

function misbehave(path: string | undefined, response: ServerResponse): boolean {
  if (path !== '/drop' && path !== '/stall') return false;
  response.writeHead(200, { 'Content-Length': addModel.length }).write(addModel.subarray(0, 10));
  if (path === '/drop') setTimeout(() => response.destroy(), 20);
  else stalled = new Promise((resolve) => response.on('close', resolve));
  return true;
}

beforeAll(async () => {
  mkdirSync(join(folder, 'inner/deep'), { recursive: true });
  write('add.onnx', addModel);
  write('secret.bin', bytesOf(9, 9, 9));
  write('inner/a #1.bin', bytesOf(10, 20, 30));
  write('inner/deep/b.bin', bytesOf(100, 200, 300));
  write('inner/model.onnx', externalModel(['./a #1.bin', 'deep/b.bin']));
  server = await serve({ folders: { '/': folder }, intercept: ({ url }, response) => misbehave(url, response) });
});

afterAll(async () => {
  await server.close();
  rmSync(folder, { recursive: true });
});

describe.each([false, true])('with worker: %p', (worker) => {
  test('every kind of source gives the same model', async () => {
    const path = join(folder, 'add.onnx');
    const padded = Uint8Array.of(0, ...addModel, 0);
    const byteByByte = new ReadableStream({
      start(controller) {
        for (let i = 0; i < addModel.length; i++) controller.enqueue(addModel.subarray(i, i + 1));
        controller.close();
      },
    });
    const sources = [
      path,
      pathToFileURL(path),
      `${server.url}add.onnx`,
      new URL('add.onnx', server.url),
      readFileSync(path),
      padded.subarray(1, -1),
      addModel.slice().buffer,
      new Blob([addModel.slice()]),
      await fetch(`${server.url}add.onnx`),
      new Response(byteByByte),
    ];
    for (const source of sources) expect(await answerOf(source, { worker })).toEqual([11, 22, 33]);
  });

  test('weights are found beside a path or URL, or handed over', async () => {
    expect(await answerOf(join(folder, 'inner/model.onnx'), { worker })).toEqual([111, 222, 333]);
    const files = new Set<string>();
    const onProgress = ({ file }: Progress) => files.add(file.slice(server.url.length));
    expect(await answerOf(`${server.url}inner/model.onnx`, { worker, onProgress })).toEqual([111, 222, 333]);
    expect([...files].sort()).toEqual(['inner/a%20%231.bin', 'inner/deep/b.bin', 'inner/model.onnx']);
    const externalData = { 'a.bin': bytesOf(1, 1, 1), './b.bin': join(folder, 'secret.bin') };
    expect(await answerOf(externalModel(['./a.bin', 'b.bin']), { worker, externalData })).toEqual([11, 12, 13]);
  });

  test('an abort stops a download', async () => {
    const controller = new AbortController();
    const loading = Session.load(`${server.url}stall`, {
      worker,
      signal: controller.signal,
      onProgress: () => controller.abort(),
    });
    await expect(loading).rejects.toMatchObject({ name: 'AbortError' });
    await stalled;
  });
});

test('large weights arrive whole from a download in many pieces, with rising progress', async () => {
  const length = 1 << 18;
  const weights = noise([1, length]);
  write('large.bin', new Uint8Array(weights.data.buffer));
  write('large.onnx', externalModel(['large.bin'], length));
  const reports: Progress[] = [];
  using session = await Session.load(`${server.url}large.onnx`, { onProgress: (progress) => reports.push(progress) });
  const { y } = await session.run({ x: { type: 'float32', data: new Float32Array(length), dims: [1, length] } });
  expect(Buffer.from(y.data.buffer).equals(Buffer.from(weights.data.buffer))).toBe(true);
  const loaded = reports.filter(({ file }) => file.endsWith('.bin')).map((report) => report.loaded / report.total!);
  expect(loaded.length).toBeGreaterThan(1);
  expect(loaded).toEqual([...loaded.slice(0, -1).sort((a, b) => a - b), 1]);
});

describe('a source that fails', () => {
  test('is named, with the cause', async () => {
    const used = new Response('x');
    await used.text();
    const cases: [unknown, string, string][] = [
      [join(folder, 'absent.onnx'), 'FILE', 'absent.onnx": there is no such file'],
      [folder, 'FILE', 'it is a folder'],
      [`${server.url}absent.onnx`, 'NETWORK', `${server.url}absent.onnx: the server answered HTTP 404`],
      [await fetch(`${server.url}absent.onnx`), 'NETWORK', 'HTTP 404'],
      [`${server.url}drop`, 'NETWORK', 'dropped after 10 bytes'],
      [used, 'INVALID_ARGUMENT', 'already been read'],
      [42, 'INVALID_ARGUMENT', 'but got 42'],
      [{ symbol: addModel }, 'INVALID_ARGUMENT', '{ symbol, params }'],
      [new Uint8Array(0), 'MODEL_FORMAT', 'empty'],
      [Buffer.from('<!DOCTYPE html><p>Not found'), 'MODEL_FORMAT', 'HTML'],
      [addModel.subarray(0, 40), 'MODEL_INVALID', 'cut off'],
    ];
    for (const [source, code, message] of cases) {
      await expect(Session.load(source as never)).rejects.toThrow(failure(code, message));
    }
    await expect(answerOf(addModel, { onProgress: () => JSON.parse('{') })).rejects.toThrow(
      failure('CALLBACK', 'onProgress'),
    );
  });

  test('a missing weights file is named', async () => {
    const model = externalModel(['gone.bin']);
    for (const source of [write('inner/lost.onnx', model), `${server.url}inner/lost.onnx`, model]) {
      await expect(answerOf(source)).rejects.toThrow(failure('EXTERNAL_DATA', /"gone.bin".*externalData/));
    }
  });

  test("a weights file outside the model's folder is refused", async () => {
    symlinkSync(join(folder, 'secret.bin'), join(folder, 'inner/link.bin'));
    const locations = [
      '../secret.bin',
      'deep/../../secret.bin',
      '..\\secret.bin',
      join(folder, 'secret.bin'),
      `${server.url}secret.bin`,
    ];
    for (const location of [...locations, 'link.bin']) {
      const path = write('inner/escape.onnx', externalModel([location]));
      await expect(answerOf(path)).rejects.toThrow(failure('EXTERNAL_DATA', 'folder'));
      if (location === 'link.bin') continue;
      await expect(answerOf(`${server.url}inner/escape.onnx`)).rejects.toThrow(failure('EXTERNAL_DATA', 'folder'));
    }
    expect(server.requests).not.toContain('/secret.bin');
  });

  test('a cache that links both files into one other folder loads', async () => {
    mkdirSync(join(folder, 'snapshot'));
    symlinkSync(write('inner/blob', externalModel(['model.data'])), join(folder, 'snapshot/model.onnx'));
    symlinkSync(join(folder, 'inner/a #1.bin'), join(folder, 'snapshot/model.data'));
    expect(await answerOf(join(folder, 'snapshot/model.onnx'))).toEqual([11, 22, 33]);
  });
});

describeWhen([needsShared], 'an MXNet checkpoint', () => {
  const symbol = sharedPath('models/mxnet/mtcnn_pnet-symbol.json');
  const params = sharedPath('models/mxnet/mtcnn_pnet-0001.params');

  test('loads from a pair, or from a symbol file with one parameter file beside it', async () => {
    using pair = await Session.load({ symbol: readFileSync(symbol), params });
    using beside = await Session.load(symbol);
    expect([pair.format, pair.outputs]).toEqual(['mxnet', beside.outputs]);

    const copy = write('net-symbol.json', readFileSync(symbol));
    await expect(Session.load(copy)).rejects.toThrow(/params/);
    for (const epoch of ['0001', '0002']) copyFileSync(params, join(folder, `net-${epoch}.params`));
    await expect(Session.load(copy)).rejects.toThrow(failure('EXTERNAL_DATA', '"net-0001.params", "net-0002.params"'));
  });
});
