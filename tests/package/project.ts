import { type ChildProcess, type ChildProcessWithoutNullStreams, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stripVTControlCharacters, promisify } from 'node:util';

import { projectRoot } from '../../scripts/process.js';
import { installedPackage } from '../support/tarball.js';

export const fixture = (name: string): string => join(projectRoot, 'tests/package/fixtures', name);

// Jest's own settings would change how the tools behave.
const { NODE_ENV, NODE_OPTIONS, JEST_WORKER_ID, ...inherited } = process.env;
const env = { ...inherited, NEXT_TELEMETRY_DISABLED: '1', DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1', NO_COLOR: '1' };

/** A user's project, outside the checkout, so that it can find nothing but what it installs. */
export class Project {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), 'lanewise-project-')));
  readonly #servers: ChildProcess[] = [];

  /** Copies `source` and installs what its package.json names, with the tarball wherever it names Lanewise. */
  async install(source: string): Promise<void> {
    cpSync(source, this.folder, { recursive: true, filter: (path) => !path.endsWith('node_modules') });
    const tarball = `file:${installedPackage().tarball}`;
    const manifest = JSON.parse(readFileSync(this.path('package.json'), 'utf8'), (key, value) =>
      key === 'lanewise' || value === 'file:./lanewise.tgz' ? tarball : value,
    );
    this.write('package.json', JSON.stringify(manifest));
    await this.run('npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', '--ignore-scripts');
  }

  path(...parts: string[]): string {
    return join(this.folder, ...parts);
  }

  write(name: string, content: string | Uint8Array): void {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
  }

  /** Resolves to all that the program printed. */
  async run(program: string, ...args: string[]): Promise<string> {
    try {
      const { stdout, stderr } = await promisify(execFile)(program, args, { cwd: this.folder, env });
      return stdout + stderr;
    } catch (error: any) {
      throw new Error(`${error.message}\n${error.stdout}`);
    }
  }

  tool(name: string, ...args: string[]): Promise<string> {
    return this.run(this.path('node_modules/.bin', name), ...args);
  }

  /** Starts a program that runs until `remove` at the latest. */
  spawn(program: string, ...args: string[]): ChildProcessWithoutNullStreams {
    const child = spawn(program, args, { cwd: this.folder, env, detached: true });
    this.#servers.push(child);
    return child;
  }

  /** Spawns a program, and waits until it prints `ready`. */
  async start(ready: RegExp, program: string, ...args: string[]): Promise<ChildProcess> {
    const child = this.spawn(program, ...args);
    let printed = '';
    await new Promise<void>((resolve, reject) => {
      const listen = (text: Buffer) => ready.test((printed += stripVTControlCharacters(String(text)))) && resolve();
      child.stdout.on('data', listen);
      child.stderr.on('data', listen);
      child.on('error', reject).on('exit', () => reject(new Error(`${program} ended: ${printed}`)));
    });
    return child;
  }

  async remove(): Promise<void> {
    for (const child of this.#servers.filter(({ exitCode, signalCode }) => exitCode === null && !signalCode)) {
      process.kill(-child.pid!, 'SIGKILL');
      await once(child, 'exit');
    }
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

export async function freePort(): Promise<string> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return String(port);
}
