import { inspect } from 'node:util';

import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { type FetchFunction, Session } from 'lanewise';

import { failure } from './failure.js';
import { answerOf, bytesOf, type ModelServer, serveModels } from './model-server.js';
import { addModel, externalModel } from './models.js';
import { runScript } from './script.js';

const PAGE = `<!DOCTYPE html>\n<html><body>${'Welcome to our site. '.repeat(9)}</body></html>`;
let server: ModelServer;
let other: ModelServer;

const redirect = (from: string, to: string): void => {
  server.intercept = ({ url }, response) => url === from && Boolean(response.writeHead(302, { Location: to }).end());
};

beforeEach(async () => {
  const files = () => ({ '/add.onnx': addModel, '/m.onnx': externalModel(['w.bin']), '/w.bin': bytesOf(10, 20, 30) });
  [server, other] = await Promise.all([serveModels(files()), serveModels(files())]);
});

afterEach(async () => {
  await Promise.all([server.close(), other.close()]);
});

describe('what comes in place of weights', () => {
  test.each([
    ['a page', PAGE, 'application/octet-stream'],
    ['a page with a byte-order mark', `\ufeff\r\n  <html lang="fr">déjà vu</html>`, 'text/plain'],
    ['a page in UTF-16', Buffer.from(`\ufeff${PAGE}`, 'utf16le'), 'text/html'],
    ['a fragment', '<h1>Please log in first</h1>', 'text/html'],
    ['an error in JSON', '{"error": "no such file"}', 'application/json'],
    ['an error in words', 'The file was not found', 'text/plain'],
    ['a pointer of Git LFS', 'version https://git-lfs.github.com/spec/v1\n', 'text/plain'],
  ])('%s is refused', async (_, body, type) => {
    server.intercept = ({ url }, response) =>
      url === '/w.bin' && Boolean(response.writeHead(200, { 'Content-Type': type }).end(body));
    const refusal = failure('EXTERNAL_DATA', /"w.bin".*(web page|LFS)/);
    await expect(answerOf(`${server.url}m.onnx`)).rejects.toThrow(refusal);
    const externalData = { 'w.bin': `${server.url}w.bin` };
    await expect(answerOf(externalModel(['w.bin']), { externalData })).rejects.toThrow(refusal);
  });

  test('real weights load whatever the server calls them, even if they start as a tag does', async () => {
    const weights = bytesOf(1, 20, 30);
    weights.set(Buffer.from('<a'));
    server.intercept = ({ url }, response) =>
      url === '/w.bin' && Boolean(response.writeHead(200, { 'Content-Type': 'text/html' }).end(weights));
    expect(await answerOf(`${server.url}m.onnx`)).toEqual([expect.closeTo(2), 22, 33]);
  });
});

describe.each([false, true])('weights beside a URL (worker: %p)', (worker) => {
  test("get the model's query", async () => {
    server.files['/w.bin?rev=1'] = bytesOf(100, 200, 300);
    expect(await answerOf(`${server.url}m.onnx?rev=1#top`, { worker })).toEqual([101, 202, 303]);
  });

  test('are looked for beside the given URL, and then beside the final one', async () => {
    redirect('/latest/m.onnx', `${other.url}m.onnx?v=2`);
    other.files['/w.bin?v=2'] = bytesOf(2, 2, 2);
    server.files['/latest/w.bin'] = bytesOf(1, 1, 1);
    expect(await answerOf(`${server.url}latest/m.onnx`, { worker })).toEqual([2, 3, 4]);
    server.files['/latest/w.bin'] = PAGE;
    expect(await answerOf(`${server.url}latest/m.onnx`, { worker })).toEqual([3, 4, 5]);
  });

  test("are fetched with a Request's headers, or by the user's function", async () => {
    server.intercept = ({ headers }, response) =>
      headers.authorization !== 'Bearer key' && Boolean(response.writeHead(401).end());
    const [url, headers] = [`${server.url}m.onnx`, { Authorization: 'Bearer key' }];
    const withKey: FetchFunction = (input, init) => fetch(input, { ...init, headers: { ...init.headers, ...headers } });
    await expect(answerOf(url, { worker })).rejects.toThrow(failure('NETWORK', /HTTP 401.*credentials/));
    expect(await answerOf(new Request(url, { headers }), { worker })).toEqual([11, 22, 33]);
    expect(await answerOf(url, { worker, fetch: withKey })).toEqual([11, 22, 33]);

    redirect('/away/m.onnx', `${other.url}m.onnx`);
    await answerOf(new Request(`${server.url}away/m.onnx`, { headers }), { worker });
    await answerOf(`${server.url}away/m.onnx`, { worker, fetch: withKey });
    expect(other.requests.map((request) => request.headers.authorization)).toEqual(Array(4).fill(undefined));
  });
});

test('a redirected Response without its weights points to the cures', async () => {
  redirect('/m.onnx', `${other.url}m.onnx`);
  delete other.files['/w.bin'];
  await expect(answerOf(await fetch(`${server.url}m.onnx`))).rejects.toThrow(
    failure('EXTERNAL_DATA', /pass the URL itself.*externalData/),
  );
});

test("a Request's signal and method count, and the user's function is checked", async () => {
  const url = `${server.url}add.onnx`;
  await expect(answerOf(new Request(url, { signal: AbortSignal.abort('enough') }))).rejects.toBe('enough');
  await expect(answerOf(new Request(url, { method: 'POST' }))).rejects.toThrow(failure('INVALID_ARGUMENT', 'GET'));
  await expect(answerOf(url, { fetch: () => 7 as never })).rejects.toThrow(failure('CALLBACK', 'gave 7'));
});

test("a URL's password is sent as a header, and no error holds it or the query", async () => {
  const secured = (base: string, path: string) =>
    `${base.replace('//', '//ann:s3cret%21@')}${path}?token=s3cret#s3cret`;
  expect(await answerOf(secured(server.url, 'm.onnx'))).toEqual([11, 22, 33]);
  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual(
    Array(2).fill(`Basic ${btoa('ann:s3cret!')}`),
  );

  delete server.files['/w.bin'];
  await other.close();
  const chatty = (url: string) => Promise.reject(new Error(`no luck with ${url}`));
  const loads = [
    () => Session.load(secured(server.url, 'absent.onnx')),
    () => Session.load(secured(server.url, 'm.onnx')),
    () => Session.load(secured(other.url, 'm.onnx')),
    () => Session.load(secured('http://127.0.0.1:port/', 'm.onnx')),
    () => Session.load(secured(server.url, 'm.onnx'), { fetch: chatty }),
  ];
  for (const load of loads) {
    const printed = inspect(await load().catch((error: unknown) => error), { depth: 9 });
    expect(printed).toMatch(/could not download http:\/\/127\.0\.0\.1:\w+\/\w+\.(onnx|bin): /);
    expect(printed).not.toContain('s3cret');
  }
  const wasm = JSON.stringify(secured(server.url, 'absent.wasm'));
  const printed = await runScript(`import { configure, cpuInfo } from 'lanewise';
    import { inspect } from 'node:util';
    configure({ wasm: ${wasm} });
    await cpuInfo().catch((error) => report(inspect(error, { depth: 9 })));`);
  expect(printed).toMatch(/absent\.wasm.*404/);
  expect(printed).not.toContain('s3cret');
});

describe('a dropped connection', () => {
  test.each(['etag', 'date'] as const)('resumes by range, as often as it gets on (%s)', async (validator) => {
    Object.assign(server, { validator, dropAfter: 20 });
    expect(await answerOf(`${server.url}add.onnx`)).toEqual([11, 22, 33]);
    expect([server.sent, server.requests.length]).toEqual([addModel.length, Math.ceil(addModel.length / 20)]);
  });

  test.each([true, false])('starts again if the file has changed (the server heeds If-Range: %p)', async (heeds) => {
    server.intercept = ({ url, headers }) => {
      server.dropAfter = url === '/w.bin' && server.requests.length === 2 ? 4 : undefined;
      if (headers.range) server.files['/w.bin'] = bytesOf(40, 50, 60);
      if (!heeds) delete headers['if-range'];
      return false;
    };
    expect(await answerOf(`${server.url}m.onnx`)).toEqual([41, 52, 63]);
  });

  test('is an error where nothing shows that the file is still the same', async () => {
    Object.assign(server, { validator: 'none', dropAfter: 20 });
    await expect(answerOf(`${server.url}add.onnx`)).rejects.toThrow(failure('NETWORK', 'dropped after 20 bytes'));
    expect(server.requests).toHaveLength(1);
  });
});

test("silence is an error, but time in which the caller's own thread was busy does not count", async () => {
  // A busy thread finds its timers overdue, and fires each once.
  const outcomes = await runScript(`import { inspect } from 'lanewise';
    const timers = new Set();
    globalThis.setTimeout = (action) => (timers.add(action), action);
    globalThis.clearTimeout = (action) => timers.delete(action);
    const turn = () => new Promise(setImmediate);
    async function load(overdueRounds) {
      let send;
      const loading = inspect(new Response(new ReadableStream({ start: (controller) => (send = controller) })));
      const outcome = loading.then(({ format }) => format, ({ message }) => message);
      for (let round = 0; round < overdueRounds; round++) {
        await turn();
        for (const action of [...timers]) timers.delete(action) && action();
      }
      await turn();
      try {
        send.enqueue(Uint8Array.of(${addModel.join()}));
        send.close();
      } catch {}
      return outcome;
    }
    report([await load(3), await load(31)]);`);
  expect(outcomes).toEqual(['onnx', expect.stringContaining('sent nothing for 30 seconds')]);
});
