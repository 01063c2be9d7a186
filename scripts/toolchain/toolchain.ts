import { delimiter, join } from 'node:path';

import { findConda, installWithConda } from './conda.js';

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
