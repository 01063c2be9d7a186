// Calls into an engine that no library can drive. It asks a loopback server for each call, and brings the last result.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';

import { serve } from './server.js';

export interface Connection {
  call(name: string, args: unknown[]): Promise<unknown>;
  close(): Promise<void>;
}

export interface Command {
  program: string;
  args: string[];
  env?: Record<string, string>;
}

interface Poll {
  body: Promise<string>;
  response: ServerResponse;
}

/** A module that answers calls to the exports of `module`. The expression `url` gives the address to poll. */
export const pollingScript = (module: string, url: string): string => `
  import * as exported from '${module}';
  for (let reply = {}; ; ) {
    const response = await fetch(${url}, { method: 'POST', body: JSON.stringify(reply) });
    const [name, args] = await response.json();
    try {
      reply = { result: await exported[name](...args) };
    } catch (error) {
      reply = { error: error + '\\n' + error.stack };
    }
  }`;

/** Starts the program that runs `pollingScript` against the address that `commandFor` gets. */
export async function connectPolling(commandFor: (url: string) => Command): Promise<Connection> {
  let arrive: (poll: Poll) => void;
  const server = await serve({
    headers: { 'Access-Control-Allow-Origin': '*' },
    intercept(request, response) {
      arrive({ body: text(request), response });
      return true;
    },
  });
  const { program, args, env } = commandFor(server.url);
  const child = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
    detached: true,
  });
  const stop = (): void => {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    if (child.pid && child.exitCode === null && !child.signalCode) process.kill(-child.pid, 'SIGTERM');
  };
  // In a group of its own, the program would outlive an interrupted caller.
  const interrupt = (signal: NodeJS.Signals): void => {
    stop();
    process.kill(process.pid, signal);
  };
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);
  let printed = '';
  child.stderr.on('data', (chunk) => (printed += String(chunk)));
  const ended = once(child, 'exit').then(() => undefined);
  const nextPoll = (): Promise<Poll | undefined> =>
    Promise.race([new Promise<Poll>((resolve) => (arrive = resolve)), ended]);

  let waiting = nextPoll();
  async function poll(): Promise<Poll> {
    const arrived = await waiting;
    if (!arrived) throw new Error(`${program} ended: ${printed}`);
    return arrived;
  }
  return {
    async call(name, values) {
      (await poll()).response.end(JSON.stringify([name, values]));
      waiting = nextPoll();
      const reply = JSON.parse(await (await poll()).body) as { result?: unknown; error?: string };
      if (reply.error) throw new Error(reply.error);
      return reply.result;
    },
    async close() {
      stop();
      await ended;
      child.stderr.destroy();
      await server.close();
    },
  };
}
