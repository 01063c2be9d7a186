// Checks the sources.
//
//   lint.ts [PATH...] [--fix] [--only includes,format,types,eslint,tidy]
//
// With paths, only the files under them. --fix lets the formatters and ESLint rewrite.
import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { parseArgs, promisify } from 'node:util';

import { wrongIncludes } from './check-includes.js';
import { main, projectRoot, run } from './process.js';
import { findClangTool, findToolchain } from './toolchain/toolchain.js';

const COMMON_HEADERS = 'algorithm cmath deque functional memory optional span string variant vector'.split(' ');

function listFiles(paths: readonly string[]): string[] {
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...paths];
  const files = execFileSync('git', args, { cwd: projectRoot, encoding: 'utf8' }).split('\0');
  return files.filter((file) => file && existsSync(join(projectRoot, file)));
}

function runOn(files: readonly string[], program: string, ...args: string[]): void {
  if (files.length > 0) run(program, [...args, ...files]);
}

const nodeTool = (name: string): string => join(projectRoot, 'node_modules', '.bin', name);

/** Parsing the standard library takes as long as checking a file, so it is done once. Returns the flags that use it. */
function precompileHeaders(flags: readonly string[]): string[] {
  const header = join(projectRoot, 'build', 'lint.h');
  mkdirSync(dirname(header), { recursive: true });
  writeFileSync(header, COMMON_HEADERS.map((name) => `#include <${name}>\n`).join(''));
  run(findClangTool('clang'), [...flags, '-fpch-instantiate-templates', '-xc++-header', header, '-o', `${header}.pch`]);
  return ['-include-pch', `${header}.pch`];
}

/** Parses as the relaxed wasm build does. */
async function tidy(sources: readonly string[]): Promise<void> {
  const { emscripten, env, headers } = findToolchain();
  const clangTidy = findClangTool('clang-tidy');
  const target = ['-sSHARED_MEMORY', '-fwasm-exceptions', '-msimd128', '-mrelaxed-simd'];
  const ask = (program: string, ...args: string[]): string =>
    execFileSync(program, args, { env, encoding: 'utf8' }).trim();
  const llvm = ask(join(emscripten, 'em-config'), 'LLVM_ROOT');
  const flags = [
    ...ask(join(emscripten, 'em++'), '--cflags', ...target).split(' '),
    `-resource-dir=${ask(join(llvm, 'clang'), '-print-resource-dir')}`,
    ...[
      '-std=c++20',
      '-msimd128',
      '-mrelaxed-simd',
      '-Isrc',
      '-Itests/cpp',
      '-Wall',
      '-Wextra',
      '-Wno-missing-field-initializers',
    ],
    ...[headers, 'node_modules/protozero/include'].flatMap((folder) => ['-isystem', folder]),
  ];
  flags.push(...precompileHeaders(flags), '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS', '-DDOCTEST_CONFIG_NO_MULTITHREADING');
  const queue = [...sources];
  let failures = 0;
  const work = async (): Promise<void> => {
    for (let source = queue.pop(); source; source = queue.pop()) {
      const args = ['--quiet', '--checks=clang-diagnostic-*', source, '--', ...flags];
      await promisify(execFile)(clangTidy, args, { cwd: projectRoot }).catch((error: Error & { stdout: string }) => {
        console.error(error.stdout || error.message);
        failures++;
      });
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  if (failures > 0) throw new Error(`clang-tidy found faults in ${String(failures)} files.`);
}

await main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { fix: { type: 'boolean' }, only: { type: 'string' } },
  });
  const files = listFiles(positionals);
  const matching = (pattern: RegExp): string[] => files.filter((file) => pattern.test(file));
  const typescript = matching(/\.ts$/);

  const checks: Record<string, () => Promise<void> | void> = {
    async includes() {
      const wrong = wrongIncludes(matching(/^(src|bindings)\/.*\.(cpp|h)$/));
      if (typescript.some((file) => file.startsWith('js/'))) {
        // Loading TypeScript takes a second.
        const { findCircles, readImports } = await import('./check-imports.js');
        wrong.push(...findCircles(readImports(listFiles(['js']).filter((file) => file.endsWith('.ts')))));
      }
      if (wrong.length > 0) throw new Error(wrong.join('\n'));
    },
    format() {
      runOn(matching(/\.(cpp|h)$/), findClangTool('clang-format'), ...(values.fix ? ['-i'] : ['--dry-run', '-Werror']));
      runOn(
        matching(/\.([cm]?js|ts|css|html)$/),
        nodeTool('prettier'),
        '--log-level=warn',
        values.fix ? '--write' : '--check',
      );
    },
    types() {
      if (typescript.length > 0) run(nodeTool('tsc'), ['-p', 'tsconfig.lint.json']);
    },
    eslint() {
      runOn(typescript, nodeTool('eslint'), '--max-warnings=0', '--no-warn-ignored', ...(values.fix ? ['--fix'] : []));
    },
    tidy: () => tidy(matching(/\.cpp$/)),
  };

  for (const name of values.only?.split(',') ?? Object.keys(checks)) {
    if (!Object.hasOwn(checks, name)) throw new Error(`The checks are ${Object.keys(checks).join(', ')}.`);
    await main(checks[name]);
  }
});
