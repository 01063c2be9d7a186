import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

import { projectRoot } from '../support/index.js';

export interface ScriptOptions {
  node?: string;
  cwd?: string;
  commonJs?: boolean;
}

/** Runs a program in a process of its own, which must end by itself. Resolves to what it gave to `report`. */
export async function runScript(source: string, options: ScriptOptions = {}): Promise<any> {
  const { node = process.execPath, cwd = projectRoot, commonJs = false } = options;
  const program = `const report = (value) => console.log(JSON.stringify(value));\n${source}`;
  const args = ['--expose-gc', `--input-type=${commonJs ? 'commonjs' : 'module'}`, '-e', program];
  const { stdout } = await promisify(execFile)(node, args, { cwd, timeout: 100_000 });
  return JSON.parse(stdout.trim().split('\n').at(-1)!);
}

/** An expression that gives these bytes. */
export function literal(bytes: Uint8Array): string {
  return `Uint8Array.of(${bytes.join()})`;
}
