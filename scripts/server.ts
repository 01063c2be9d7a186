import { once } from 'node:events';
import { createReadStream, readFileSync, statSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname, join, posix } from 'node:path';

import { projectRoot } from './process.js';

export interface ServeOptions {
  /** Folders, by the URL prefix under which they appear, such as '/' or '/models/'. */
  folders?: Record<string, string>;
  /** Contents, by URL path. These come before the folders. */
  files?: Record<string, string | Uint8Array>;
  /** Whether to send the COOP and COEP headers that threads need. The default is true. */
  isolated?: boolean;
  headers?: Record<string, string>;
  /** Sees each request first, and returns true if it has answered. */
  intercept?: (request: IncomingMessage, response: ServerResponse) => boolean;
  /** The default is any free one. */
  port?: number;
}

export interface Server {
  /** With a trailing slash. */
  url: string;
  /** The paths asked for so far. */
  requests: string[];
  close(): Promise<void>;
}

const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };
const MEDIA_TYPES: Partial<Record<string, string>> = {
  '.css': 'text/css',
  '.html': 'text/html; charset=utf-8',
  '.jpg': 'image/jpeg',
  '.js': 'text/javascript',
  '.json': 'application/json',
  '.mjs': 'text/javascript',
  '.png': 'image/png',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
};

/** Tags a file's version, and answers for it if the client has that one already. */
function isUnchanged(version: string, response: ServerResponse): boolean {
  const tag = `"${version}"`;
  response.setHeader('ETag', tag);
  if (response.req.headers['if-none-match'] !== tag) return false;
  response.writeHead(304).end();
  return true;
}

function respond(path: string, response: ServerResponse, { files = {}, folders = {} }: ServeOptions): void {
  const name = path.endsWith('/') ? `${path}index.html` : path;
  response.setHeader('Content-Type', MEDIA_TYPES[extname(name)] ?? 'application/octet-stream');
  if (Object.hasOwn(files, path)) {
    response.end(files[path]);
    return;
  }
  for (const [prefix, folder] of Object.entries(folders).filter(([prefix]) => name.startsWith(prefix))) {
    const file = join(folder, name.slice(prefix.length));
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats?.isFile()) {
      if (isUnchanged(`${String(stats.size)}-${String(stats.mtimeMs)}`, response)) return;
      createReadStream(file).pipe(response.setHeader('Content-Length', stats.size));
      return;
    }
  }
  response.writeHead(404, { 'Content-Type': 'text/plain' }).end('Not found');
}

/** A static server on the loopback interface, for the tests, the benchmark and the demo. */
export async function serve(options: ServeOptions): Promise<Server> {
  const requests: string[] = [];
  const headers = { ...(options.isolated === false ? {} : ISOLATION), ...options.headers };
  const server = createServer((request, response) => {
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    try {
      const decoded = decodeURIComponent(new URL(request.url ?? '/', 'http://localhost').pathname);
      // Decoding can bring back a "..", which must not lead out of a folder.
      const path = posix.normalize(decoded.replaceAll('\\', '/'));
      requests.push(path);
      if (!options.intercept?.(request, response)) respond(path, response, options);
    } catch {
      response.writeHead(400).end();
    }
  });
  // A client that is busy computing would miss the closing of an idle connection, and then fail on it.
  server.keepAliveTimeout = 0;
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${String((server.address() as AddressInfo).port)}/`,
    requests,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** An empty page on which bare imports resolve as `imports` says. */
export function importMapPage(imports: Record<string, string>): string {
  const map = JSON.stringify({ imports });
  return `<!doctype html><link rel="icon" href="data:,"><script type="importmap">${map}</script>`;
}

type Export = string | { [condition: string]: Export | undefined };

/** The file that `import 'lanewise'` means in a browser, relative to the package. */
export function libraryEntry(): string {
  const manifest = JSON.parse(readFileSync(join(projectRoot, 'package.json'), 'utf8')) as { exports: Export };
  let entry: Export | undefined = manifest.exports;
  while (typeof entry === 'object') entry = entry['.'] ?? entry.browser ?? entry.import ?? entry.default;
  if (!entry) throw new Error('package.json exports no module for browsers.');
  return posix.normalize(entry);
}
