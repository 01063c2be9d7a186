import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { findOnPath, run } from '../process.js';
import { cached } from './cache.js';

const TOOLS = ['cmake', 'ninja', 'nodejs=24'];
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

/** CMake, Ninja, Node.js 24 and the header libraries; and Emscripten, if a version is given. */
export function installWithConda(conda: string, emscripten?: string): { prefix: string; headers: string } {
  const prefix = emscripten
    ? condaEnvironment(conda, `emscripten-${emscripten}`, [`emscripten=${emscripten}`, ...TOOLS, ...LIBRARIES])
    : condaEnvironment(conda, 'tools-1', [...TOOLS, ...LIBRARIES]);
  // The prefix's own include folder holds the host's headers too.
  const headers = cached('headers-1', (folder) => {
    mkdirSync(folder);
    for (const name of HEADER_FOLDERS) symlinkSync(join(prefix, 'include', name), join(folder, name));
  });
  return { prefix, headers };
}
