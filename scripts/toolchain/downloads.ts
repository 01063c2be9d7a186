// The toolchain's parts, for machines without conda.
import { join } from 'node:path';

import { findOnPath, run } from '../process.js';
import { cached } from './cache.js';

const github = (): string => process.env.LANEWISE_GITHUB ?? 'https://github.com';

/** Returns the folder that holds em++. */
export function installEmsdk(version: string): string {
  const emsdk = cached(`emsdk-${version}`, (folder) => {
    const repository = `${github()}/emscripten-core/emsdk.git`;
    run('git', [
      '-c',
      'advice.detachedHead=false',
      'clone',
      '-q',
      '--depth=1',
      '--branch',
      version,
      repository,
      folder,
    ]);
    for (const step of ['install', 'activate']) run(join(folder, 'emsdk'), [step, version]);
  });
  return join(emsdk, 'upstream', 'emscripten');
}

/** Returns the folders to add to the PATH for CMake and Ninja. Emscripten needs Python in any case. */
export function installBuildTools(): string[] {
  if (findOnPath('cmake') && findOnPath('ninja')) return [];
  const environment = cached('cmake-3.31', (folder) => {
    run('python3', ['-m', 'venv', folder]);
    run(join(folder, 'bin', 'pip'), ['install', '-q', 'cmake==3.31.6', 'ninja==1.13.0']);
  });
  return [join(environment, 'bin')];
}

export function fetchHeaders(env: NodeJS.ProcessEnv): string {
  return cached('fetched-headers-1', (folder) => {
    run('cmake', [`-DGITHUB=${github()}`, `-DFOLDER=${folder}`, '-P', 'cmake/fetch_headers.cmake'], { env });
  });
}
