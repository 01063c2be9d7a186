import { spawnSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';

import { findOnPath } from '../process.js';
import { condaEnvironment, findConda, installWithConda } from './conda.js';
import { fetchHeaders, installBuildTools, installEmsdk } from './downloads.js';

/** The one version that is accepted: scripts/bundle.ts and js/runtime rely on the form of its glue. */
const EMSCRIPTEN = '4.0.9';
const BINARYEN = 121;
const FIRST_RELAXED_NODE = 21;

export interface Toolchain {
  /** The folder that holds em++. */
  emscripten: string;
  /** The environment in which to run it, CMake and Ninja. */
  env: NodeJS.ProcessEnv;
  /** The header-only libraries. */
  headers: string;
  /** Node.js 24 from conda, or else the running one. */
  node: string;
  nodeHasRelaxedSimd: boolean;
}

function ask(program: string, argument: string): string {
  const { status, stdout } = spawnSync(program, [argument], { encoding: 'utf8' });
  return status === 0 ? stdout.trim() : '';
}

function findEmscripten(): string | undefined {
  const compiler = findOnPath('em++');
  if (!compiler || ask(compiler, '-dumpversion').split('-')[0] !== EMSCRIPTEN) return undefined;
  return ask(join(dirname(realpathSync(compiler)), 'em-config'), 'EMSCRIPTEN_ROOT') || undefined;
}

/** conda-forge's Emscripten comes with binaryen 117, which lacks options that it passes at -O3. */
function hasOldBinaryen(emscripten: string): boolean {
  const optimizer = join(ask(join(emscripten, 'em-config'), 'BINARYEN_ROOT'), 'bin', 'wasm-opt');
  return Number(/\d+/.exec(ask(optimizer, '--version'))?.[0]) < BINARYEN;
}

const withPath = (folders: string[]): NodeJS.ProcessEnv => ({
  ...process.env,
  PATH: [...folders, process.env.PATH].join(delimiter),
});

/** Takes the Emscripten on the PATH if it is of that version, or else conda's, or else emsdk's, and installs what is missing. */
export function findToolchain(): Toolchain {
  const [present, conda] = [findEmscripten(), findConda()];
  if (!conda) {
    const emscripten = present ?? installEmsdk(EMSCRIPTEN);
    const env = withPath(installBuildTools());
    const nodeHasRelaxedSimd = parseInt(process.versions.node) >= FIRST_RELAXED_NODE;
    return { emscripten, env, headers: fetchHeaders(env), node: process.execPath, nodeHasRelaxedSimd };
  }
  const { prefix, headers } = installWithConda(conda, present ? undefined : EMSCRIPTEN);
  const env = withPath([join(prefix, 'bin')]);
  if (!present || hasOldBinaryen(present)) {
    env.EM_BINARYEN_ROOT = condaEnvironment(conda, `binaryen-${BINARYEN}`, [`binaryen=${BINARYEN}`]);
  }
  const emscripten = present ?? join(prefix, 'lib', `emscripten-${EMSCRIPTEN}`);
  return { emscripten, env, headers, node: join(prefix, 'bin', 'node'), nodeHasRelaxedSimd: true };
}

/** The pinned version where conda can supply it, because versions format differently. */
export function findClangTool(name: 'clang' | 'clang-format' | 'clang-tidy'): string {
  const conda = findConda();
  return conda ? join(condaEnvironment(conda, 'clang-22', ['clang=22.1.0', 'clang-tools=22.1.0']), 'bin', name) : name;
}
