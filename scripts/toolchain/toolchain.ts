import { delimiter, join } from 'node:path';

import { condaEnvironment, findConda, installWithConda } from './conda.js';

export interface Toolchain {
  /** The folder that holds em++. */
  emscripten: string;
  /** The environment in which to run it, CMake and Ninja. */
  env: NodeJS.ProcessEnv;
  /** The header-only libraries. */
  headers: string;
  /** A Node.js that has relaxed SIMD. */
  node: string;
}

export function findToolchain(): Toolchain {
  const conda = findConda();
  if (!conda) throw new Error('The build needs micromamba, mamba or conda on the PATH.');
  const { prefix, binaryen, headers } = installWithConda(conda);
  return {
    emscripten: join(prefix, 'lib', 'emscripten-4.0.9'),
    env: { ...process.env, PATH: [join(prefix, 'bin'), process.env.PATH].join(delimiter), EM_BINARYEN_ROOT: binaryen },
    headers,
    node: join(prefix, 'bin', 'node'),
  };
}

/** The pinned version where conda can supply it, because versions format differently. */
export function findClangTool(name: 'clang-format' | 'clang-tidy'): string {
  const conda = findConda();
  return conda ? join(condaEnvironment(conda, 'clang-tools-22', ['clang-tools=22.1.0']), 'bin', name) : name;
}
