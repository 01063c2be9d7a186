// A server of model files that can be changed, and made to misbehave, between and during loads.
import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';

import { type LoadOptions, type ModelSource, Session } from 'lanewise';

import { serve } from '../support/index.js';
import { row } from './models.js';

export interface ModelServer {
  url: string;
  /** By path and query, or else by path. */
  files: Record<string, Uint8Array | string>;
  /** Sees each request first, and returns true if it has answered. */
  intercept?: (request: IncomingMessage, response: ServerResponse) => boolean;
  validator: 'etag' | 'date' | 'none';
  /** Ends a connection after this many bytes of a body. */
  dropAfter?: number;
  /** Milliseconds before that end. A browser discards what a page has not read by then. */
  dropDelay?: number;
  requests: { method?: string; url?: string; headers: IncomingHttpHeaders }[];
  /** Of all the files' bodies. */
  sent: number;
  /** For another server to pass a request on. */
  answer(request: IncomingMessage, response: ServerResponse): true;
  close(): Promise<void>;
}

function answer(state: ModelServer, { url = '', method, headers }: IncomingMessage, response: ServerResponse): void {
  const file = state.files[url] ?? state.files[url.split('?')[0]];
  if (file === undefined) return void response.writeHead(404).end();
  let body = Buffer.from(file);
  const hash = createHash('sha1').update(body).digest();
  const version =
    state.validator === 'etag' ? `"${hash.toString('hex')}"` : new Date(hash.readUInt32BE() * 250).toUTCString();
  if (state.validator !== 'none') response.setHeader(state.validator === 'etag' ? 'ETag' : 'Last-Modified', version);
  // As Express does, it takes "no-cache" as a wish for the whole file.
  const isUnchanged = (headers['if-none-match'] ?? headers['if-modified-since']) === version;
  if (isUnchanged && headers['cache-control'] !== 'no-cache') return void response.writeHead(304).end();
  const start = Number(/^bytes=(\d+)-$/.exec(headers.range ?? '')?.[1]);
  if (start >= 0 && (headers['if-range'] ?? version) === version) {
    response.setHeader('Content-Range', `bytes ${start}-${body.length - 1}/${body.length}`).statusCode = 206;
    body = body.subarray(start);
  }
  response.setHeader('Content-Length', body.length);
  if (method === 'HEAD') return void response.end();
  const part = body.subarray(0, state.dropAfter);
  state.sent += part.length;
  if (part.length === body.length) response.end(body);
  else response.write(part, () => setTimeout(() => response.destroy(), state.dropDelay ?? 50));
}

export async function serveModels(files: ModelServer['files'], headers?: Record<string, string>): Promise<ModelServer> {
  const intercept: ModelServer['answer'] = (request, response) => {
    state.requests.push({ method: request.method, url: request.url, headers: request.headers });
    if (!state.intercept?.(request, response)) answer(state, request, response);
    return true;
  };
  const server = await serve({ headers, intercept });
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= server.close());
  const state: ModelServer = {
    url: server.url,
    files,
    validator: 'etag',
    requests: [],
    sent: 0,
    answer: intercept,
    close,
  };
  return state;
}

export const bytesOf = (...values: number[]): Uint8Array => new Uint8Array(Float32Array.from(values).buffer);

/** What a model of tests/api/models.ts makes of [1, 2, 3]. */
export async function answerOf(source: ModelSource, options?: LoadOptions): Promise<number[]> {
  using session = await Session.load(source, { threads: 1, ...options });
  return [...((await session.run({ x: row(1, 2, 3) })).y.data as Float32Array)];
}
