import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { findOnPath, run } from '../process.js';
import { cached } from './cache.js';

const COMPILER = ['emscripten=4.0.9', 'cmake', 'ninja', 'nodejs=24'];
const LIBRARIES = ['xsimd=14.2.0', 'flatbuffers=25.12.19', 'nlohmann_json=3.12.0', 'dlpack=1.3', 'doctest=2.5.2'];
const HEADER_FOLDERS = ['xsimd', 'flatbuffers', 'nlohmann', 'dlpack', 'doctest'];

export function findConda(): string | undefined {
  return ['micromamba', 'mamba', 'conda'].map(findOnPath).find(Boolean);
}

/** Returns the prefix of an environment that holds `packages`. */
export function condaEnvironment(conda: string, name: string, packages: readonly string[]): string {
  return cached(name, (prefix) => {
    run(conda, ['create', '-q', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages]);
  });
}

export function installWithConda(conda: string): { prefix: string; binaryen: string; headers: string } {
  const prefix = condaEnvironment(conda, 'emscripten-4.0.9', [...COMPILER, ...LIBRARIES]);
  // That Emscripten package depends on binaryen 117, which lacks options that it passes at -O3.
  const binaryen = condaEnvironment(conda, 'binaryen-121', ['binaryen=121']);
  // The prefix's own include folder holds the host's headers too.
  const headers = cached('headers-1', (folder) => {
    mkdirSync(folder);
    for (const name of HEADER_FOLDERS) symlinkSync(join(prefix, 'include', name), join(folder, name));
  });
  return { prefix, binaryen, headers };
}
