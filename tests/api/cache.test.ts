import { createHash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { inspect } from 'lanewise';

import { failure } from './failure.js';
import { answerOf, bytesOf, type ModelServer, serveModels } from './model-server.js';
import { addModel, externalModel } from './models.js';
import { runScript } from './script.js';

const [OLD, NEW] = [
  { '/m.onnx': externalModel(['a.bin', 'b.bin']), '/a.bin': bytesOf(10, 20, 30), '/b.bin': bytesOf(100, 200, 300) },
  { '/m.onnx': externalModel(['b.bin', 'a.bin']), '/a.bin': bytesOf(40, 50, 60), '/b.bin': bytesOf(400, 500, 600) },
];
const [OLD_ANSWER, NEW_ANSWER] = [
  [111, 222, 333],
  [441, 552, 663],
];
let server: ModelServer;
let cache: string;
let url: string;

const stored = () => readdirSync(cache).map((name) => join(cache, name));
const failWith = (status: number, path = '/'): void => {
  server.intercept = (request, response) => request.url!.startsWith(path) && Boolean(response.writeHead(status).end());
};

beforeEach(async () => {
  server = await serveModels({ ...OLD });
  url = `${server.url}m.onnx`;
  cache = mkdtempSync(join(tmpdir(), 'lanewise cache '));
});

afterEach(async () => {
  await server.close();
  rmSync(cache, { recursive: true });
});

test.each([
  ['etag', false],
  ['etag', true],
  ['date', false],
] as const)('files are downloaded once, and again when they change (%s, worker: %p)', async (validator, worker) => {
  server.validator = validator;
  expect(await answerOf(url, { cache, worker })).toEqual(OLD_ANSWER);
  server.sent = 0;
  expect([await answerOf(url, { cache, worker }), server.sent]).toEqual([OLD_ANSWER, 0]);
  server.files['/a.bin'] = bytesOf(0, 0, 0);
  expect([await answerOf(url, { cache, worker }), server.sent]).toEqual([[101, 202, 303], 12]);
  expect(stored()).toHaveLength(4);
  await server.close();
  expect(await answerOf(url, { cache, worker })).toEqual([101, 202, 303]);
});

test('without validators the files are downloaded each time, and kept for an outage', async () => {
  server.validator = 'none';
  await answerOf(url, { cache });
  server.files = NEW;
  expect(await answerOf(url, { cache })).toEqual(NEW_ANSWER);
  failWith(503);
  expect(await answerOf(url, { cache })).toEqual(NEW_ANSWER);
});

test('a login page counts as an outage, and a refusal does not', async () => {
  await answerOf(url, { cache });
  server.intercept = (_, response) => Boolean(response.end('<!doctype html><title>Hotel</title>'));
  expect(await answerOf(url, { cache })).toEqual(OLD_ANSWER);
  failWith(403);
  await expect(answerOf(url, { cache })).rejects.toThrow(failure('NETWORK', 'HTTP 403'));
});

test('an update that breaks off, is no model or is only inspected leaves the old set whole', async () => {
  await answerOf(url, { cache });
  server.files = NEW;
  failWith(503, '/b.bin');
  expect(await answerOf(url, { cache })).toEqual(OLD_ANSWER);
  server.intercept = undefined;
  await inspect(url, { cache });
  server.files = { '/m.onnx': addModel.subarray(0, 40) };
  await expect(answerOf(url, { cache })).rejects.toThrow(failure('MODEL_INVALID'));
  await server.close();
  expect([await answerOf(url, { cache }), stored().length]).toEqual([OLD_ANSWER, 4]);
});

test('a set that the server replaced halfway is not kept', async () => {
  server.intercept = (request) => Boolean(request.url !== '/m.onnx' && void (server.files = NEW));
  await answerOf(url, { cache });
  expect(stored()).toEqual([]);
});

test('validators count only for the path that gave them', async () => {
  let target = '/one.onnx';
  Object.assign(server.files, { '/one.onnx': externalModel(['a.bin']), '/two.onnx': externalModel(['b.bin']) });
  server.intercept = ({ url: path, headers }, response) => {
    if (path === '/latest.onnx') return Boolean(response.writeHead(302, { Location: target }).end());
    if (!path?.endsWith('.onnx')) return false;
    return Boolean(response.writeHead(headers['if-none-match'] ? 304 : 200, { ETag: '"1"' }).end(server.files[path]));
  };
  expect(await answerOf(`${server.url}latest.onnx`, { cache })).toEqual([11, 22, 33]);
  target = '/two.onnx';
  expect(await answerOf(`${server.url}latest.onnx`, { cache })).toEqual([101, 202, 303]);
});

test('a file that is missing, cut off or altered is fetched again, and never used', async () => {
  const flip = (path: string) =>
    writeFileSync(
      path,
      readFileSync(path).map((byte, i) => (i === 3 ? byte ^ 1 : byte)),
    );
  await answerOf(url, { cache });
  for (const damage of [rmSync, (path: string) => truncateSync(path, 8), flip]) {
    for (const path of stored()) {
      damage(path);
      failWith(503);
      await expect(answerOf(url, { cache })).rejects.toThrow(failure('NETWORK', 'HTTP 503'));
      Object.assign(server, { intercept: undefined, sent: 0 });
      expect(await answerOf(url, { cache })).toEqual(OLD_ANSWER);
      expect(server.sent).toBeGreaterThan(0);
    }
  }
});

test('loaders at once all get their answer, and leave one whole set', async () => {
  const answers = await Promise.all(Array.from({ length: 6 }, () => answerOf(url, { cache })));
  expect(answers).toEqual(Array(6).fill(OLD_ANSWER));
  await server.close();
  expect([await answerOf(url, { cache }), stored().length]).toEqual([OLD_ANSWER, 4]);
});

test('a model loads where nothing can be stored', async () => {
  writeFileSync(join(cache, 'file'), '');
  expect(await answerOf(url, { cache: join(cache, 'file', 'folder') })).toEqual(OLD_ANSWER);
});

test('no credential is stored, a new signature finds the same files, and another revision does not', async () => {
  const signed = (rest: string) =>
    `${url.replace('//', '//ann:s3cret@')}?X-Amz-Date=${rest}&X-Amz-Signature=s3cret${rest}`;
  await answerOf(signed('1'), { cache });
  await answerOf(new Request(`${url}?token=s3cret`, { headers: { 'X-Key': 's3cret' } }), { cache });
  for (const path of stored()) expect(path + readFileSync(path, 'latin1')).not.toMatch(/s3cret|Basic/);
  failWith(503);
  expect(await answerOf(signed('2'), { cache })).toEqual(OLD_ANSWER);
  await expect(answerOf(`${signed('2')}&rev=2`, { cache })).rejects.toThrow(failure('NETWORK'));
});

test("`true` means the user's cache folder, in which no URL chooses a name", async () => {
  const path = '..%2F..%2Fm.onnx?../../x';
  server.files[`/${path}`] = addModel;
  await runScript(`import { Session } from 'lanewise';
    process.env.XDG_CACHE_HOME = ${JSON.stringify(cache)};
    report((await Session.load(${JSON.stringify(server.url + path)}, { cache: true })).format);`);
  const names = readdirSync(cache, { recursive: true, encoding: 'utf8' }).map((name) =>
    name.replace(/[\da-f]{64}/g, 'HASH'),
  );
  expect(names.sort()).toEqual([
    'lanewise',
    'lanewise/models',
    'lanewise/models/HASH-HASH',
    'lanewise/models/HASH.json',
  ]);
});

// Written from docs/loading.md. Users have such caches, so this test must pass unchanged in every later release.
test('a cache in the first layout opens', async () => {
  const hash = (content: string | Uint8Array) => createHash('sha256').update(content).digest('hex');
  const key = hash(`${url}?rev=1`);
  const large = Buffer.concat([OLD['/b.bin'], Buffer.alloc(2 ** 22)]);
  const entry = (role: string, path: string, content: Uint8Array) => {
    const pieces = content.length > 2 ** 22 ? [content.subarray(0, 2 ** 22), content.subarray(2 ** 22)] : [content];
    const digest = hash(pieces.map(hash).join(''));
    writeFileSync(join(cache, `${key}-${digest}`), content);
    return { role, size: content.length, digest, place: hash(path), etag: '"7"' };
  };
  const files = [
    entry(`url:${key}`, '/m.onnx', OLD['/m.onnx']),
    entry('weights:a.bin', '/a.bin', OLD['/a.bin']),
    entry('weights:b.bin', '/b.bin', large),
  ];
  writeFileSync(join(cache, `${key}.json`), JSON.stringify({ version: 1, files }));
  server.intercept = ({ headers }, response) =>
    Boolean(response.writeHead(headers['if-none-match'] === '"7"' ? 304 : 404).end());
  expect(await answerOf(`${url}?rev=1&access_token=abc`, { cache })).toEqual(OLD_ANSWER);
  await server.close();
  expect(await answerOf(`${url}?rev=1`, { cache })).toEqual(OLD_ANSWER);
});
