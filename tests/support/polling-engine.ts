// Calls into an engine that no library can drive. It asks a loopback server for each call, and brings the last result.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';

import { serve, type ServeOptions } from '../../scripts/server.js';

export interface Connection {
  call(name: string, args: unknown[]): Promise<unknown>;
  close(): Promise<void>;
}

export interface Command {
  program: string;
  args: string[];
  env?: Record<string, string>;
}

/** A module that answers calls to the exports of `module`. The expression `base` gives the server's URL. */
export const pollingScript = (module: string, base: string): string => `
  import * as exported from '${module}';
  for (let reply = {}; ; ) {
    const response = await fetch(new URL('/next-call', ${base}), { method: 'POST', body: JSON.stringify(reply) });
    const [name, args] = await response.json();
    try {
      reply = { result: await exported[name](...args) };
    } catch (error) {
      reply = { error: error + '\\n' + error.stack };
    }
  }`;

/** Serves `site`, and starts the program that runs `pollingScript` against it. */
export async function connectPolling(site: ServeOptions, commandFor: (url: string) => Command): Promise<Connection> {
  let arrive: (poll: [body: Promise<string>, response: ServerResponse]) => void;
  const server = await serve({
    ...site,
    intercept(request, response) {
      if (request.url === '/next-call') arrive([text(request), response]);
      return request.url === '/next-call';
    },
  });
  const { program, args, env } = commandFor(server.url);
  const child = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
    detached: true,
  });
  let printed = '';
  child.stderr.on('data', (chunk) => (printed += chunk));
  const ended = once(child, 'exit');

  async function nextPoll() {
    const next = new Promise<Parameters<typeof arrive>[0]>((resolve) => (arrive = resolve));
    const poll = await Promise.race([next, ended.then(() => undefined)]);
    if (!poll) throw new Error(`${program} ended: ${printed}`);
    return { reply: JSON.parse(await poll[0]), response: poll[1] };
  }

  let waiting = nextPoll();
  // The first call reports a failure to start.
  waiting.catch(() => undefined);
  return {
    async call(name, values) {
      (await waiting).response.end(JSON.stringify([name, values]));
      const { reply } = await (waiting = nextPoll());
      if (reply.error) throw new Error(reply.error);
      return reply.result;
    },
    async close() {
      if (child.exitCode === null && !child.signalCode) process.kill(-child.pid!, 'SIGTERM');
      await ended;
      await server.close();
    },
  };
}
