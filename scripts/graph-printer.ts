import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';

import type { BuildTree } from './cmake.js';
import type { Toolchain } from './toolchain/toolchain.js';

/** npm runs a script in the project's folder, wherever it was called from. */
export const fromCaller = (path: string): string => resolve(process.env.INIT_CWD ?? '.', path);

/** An MXNet symbol's weights are the latest NAME-NNNN.params beside NAME-symbol.json. */
function filesOf(model: string): string[] {
  if (!model.endsWith('-symbol.json')) return [model];
  const stem = basename(model, 'symbol.json');
  const params = readdirSync(dirname(model)).filter((name) => name.startsWith(stem) && name.endsWith('.params'));
  return [
    model,
    ...params
      .sort()
      .slice(-1)
      .map((name) => join(dirname(model), name)),
  ];
}

/** Builds and runs tools/print_graph.cpp. */
export class GraphPrinter {
  readonly #command: [node: string, script: string];

  constructor(tree: BuildTree, { node }: Toolchain) {
    tree.build(['print_graph']);
    this.#command = [node, join(tree.folder, 'print_graph.cjs')];
  }

  /** The graph after the import and after each pass that changes it. */
  stages(model: string): Promise<string> {
    return this.#run('stages', '', ...filesOf(model));
  }

  /** The last graph with its kernels, in a module that lacks these of the full profile's parts. */
  result(model: string, droppedParts: readonly number[]): Promise<string> {
    return this.#run('result', droppedParts.join(' '), ...filesOf(model));
  }

  async partCount(): Promise<number> {
    return Number(await this.#run('count'));
  }

  async #run(...args: string[]): Promise<string> {
    const [node, script] = this.#command;
    const { stdout } = await promisify(execFile)(node, [script, ...args], { maxBuffer: Infinity }).catch(
      (cause: Error & { stderr: string }) => {
        throw new Error(cause.stderr.trim() || cause.message, { cause });
      },
    );
    return stdout;
  }
}
