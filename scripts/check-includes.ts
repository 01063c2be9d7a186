// Holds the C++ sources to their layers: a folder includes only itself and the folders below it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { projectRoot } from './process.js';

/** From the bottom up. Folders on one level do not include each other. */
const LEVELS = [
  ['base'],
  ['ffi', 'platform', 'quant'],
  ['graph'],
  ['ops'],
  ['formats', 'passes'],
  ['backends'],
  ['profiles', 'runtime'],
  ['api'],
  ['bindings'],
];
const KERNELS_MAY_INCLUDE = ['base', 'platform', 'quant'];

const levelOf = (folder: string): number => LEVELS.findIndex((folders) => folders.includes(folder));

/** Both paths are relative to src/, as includes are. */
export function mayInclude(file: string, header: string): boolean {
  const [from, to] = [file.split('/')[0], header.split('/')[0]];
  if (header.includes('..')) return false;
  if (from === to || !header.includes('/')) return true;
  if (to === 'kernels') return file.startsWith('backends/simd/');
  if (from === 'kernels') return KERNELS_MAY_INCLUDE.includes(to);
  return levelOf(to) >= 0 && levelOf(to) < levelOf(from);
}

/** `files` are relative to the project. */
export function wrongIncludes(files: readonly string[]): string[] {
  return files.flatMap((file) =>
    [...readFileSync(join(projectRoot, file), 'utf8').matchAll(/^\s*#\s*include "([^"]+)"/gm)]
      .filter(([, header]) => !mayInclude(file.replace(/^src\//, ''), header))
      .map(([, header]) => `${file} may not include ${header}`),
  );
}
