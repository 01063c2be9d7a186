import { spawnSync, type SpawnSyncOptions } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const projectRoot = fileURLToPath(new URL('..', import.meta.url));

/** Runs a program to its end. Its output goes to stderr, which leaves stdout to the caller's own result. */
export function run(program: string, args: readonly string[], options: SpawnSyncOptions = {}): void {
  const { error, status, signal } = spawnSync(program, args, { cwd: projectRoot, stdio: [0, 2, 2], ...options });
  if (error) throw error;
  if (status !== 0) throw new Error(`${basename(program)} failed (${signal ?? `exit status ${String(status)}`}).`);
}

export function findOnPath(program: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}

/** Runs a script's body, and reports a failure in one line. */
export async function main(body: () => Promise<void> | void): Promise<void> {
  try {
    await body();
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
