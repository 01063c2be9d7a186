// The routes that a machine without conda takes. GitHub is stood in for by a folder, filled from the real toolchain.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

import { afterAll, beforeAll, expect, test } from '@jest/globals';

import { findToolchain, type Toolchain } from '../../scripts/toolchain/toolchain.js';
import { projectRoot } from '../support/index.js';

const ARCHIVES = [
  ['xtensor-stack/xsimd', '14.2.0', 'include/xsimd'],
  ['google/flatbuffers', 'v25.12.19', 'include/flatbuffers'],
  ['nlohmann/json', 'v3.12.0', 'include/nlohmann'],
  ['dmlc/dlpack', 'v1.3', 'include/dlpack'],
  ['doctest/doctest', 'v2.5.2', 'doctest'],
];
const HEADERS = [
  'xsimd/xsimd.hpp',
  'flatbuffers/flatbuffers.h',
  'nlohmann/json.hpp',
  'dlpack/dlpack.h',
  'doctest/doctest.h',
];
const PROGRAMS = ['git', 'cmake', 'ninja', 'python3', 'ln', 'mkdir', 'dirname', 'sh'];

const real = findToolchain();
const root = mkdtempSync(join(tmpdir(), 'lanewise-toolchain-'));
const [github, bin] = [join(root, 'github'), join(root, 'bin')];

function standInEmsdk() {
  const repository = join(github, 'emscripten-core', 'emsdk.git');
  mkdirSync(repository, { recursive: true });
  const script = `#!/bin/sh
    cd "$(dirname "$0")" && echo "$@" >> calls
    if [ "$1" = install ]; then mkdir upstream && ln -s '${real.emscripten}' upstream/emscripten; fi`;
  writeFileSync(join(repository, 'emsdk'), script, { mode: 0o755 });
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];
  for (const command of ['init -q', 'add emsdk', 'commit -qm emsdk', 'tag 4.0.9']) {
    execFileSync('git', [...identity, ...command.split(' ')], { cwd: repository, stdio: 'pipe' });
  }
}

function standInArchives() {
  for (const [repository, tag, folder] of ARCHIVES) {
    const tags = join(github, repository, 'archive', 'refs', 'tags');
    const source = join(real.headers, folder.replace('include/', ''));
    cpSync(source, join(tags, 'source', folder), { recursive: true, dereference: true });
    execFileSync('tar', ['czf', `${tag}.tar.gz`, 'source'], { cwd: tags });
  }
}

function find(cache: string, path: string[], mirror = github) {
  const script = `import { findToolchain } from './scripts/toolchain/toolchain.js';
    console.log(JSON.stringify(findToolchain()));`;
  const env = {
    PATH: path.join(delimiter),
    HOME: root,
    LANEWISE_CACHE: join(root, cache),
    LANEWISE_GITHUB: `file://${mirror}`,
  };
  const args = ['--import', 'tsx', '--input-type=module', '-e', script];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: projectRoot, env, encoding: 'utf8' });
  return { stderr, toolchain: status === 0 ? (JSON.parse(stdout) as Toolchain) : undefined };
}

beforeAll(() => {
  standInEmsdk();
  standInArchives();
  mkdirSync(bin);
  for (const program of PROGRAMS) {
    const candidates = real.env.PATH!.split(delimiter).map((folder) => join(folder, program));
    symlinkSync(
      candidates.find((path) => existsSync(path))!,
      join(bin, program),
    );
  }
});
afterAll(() => rmSync(root, { recursive: true, force: true }));

test('with no Emscripten and no conda, emsdk and the headers are fetched once, and compile', () => {
  const { toolchain } = find('emsdk', [bin]);
  const emsdk = join(root, 'emsdk', 'emsdk-4.0.9');
  expect(toolchain?.emscripten).toBe(join(emsdk, 'upstream', 'emscripten'));
  expect(find('emsdk', [bin], join(root, 'unreachable')).toolchain?.headers).toBe(toolchain!.headers);
  expect(readFileSync(join(emsdk, 'calls'), 'utf8')).toBe('install 4.0.9\nactivate 4.0.9\n');

  const [source, object] = [join(root, 'all.cpp'), join(root, 'all.o')];
  writeFileSync(source, HEADERS.map((header) => `#include <${header}>\n`).join(''));
  const args = ['-std=c++20', '-msimd128', '-isystem', toolchain!.headers, '-c', source, '-o', object];
  execFileSync(join(toolchain!.emscripten, 'em++'), args, { env: toolchain!.env });
  expect(readFileSync(object).toString('latin1', 0, 4)).toBe('\0asm');
});

test('the known Emscripten on the PATH is used, and no other version is', () => {
  expect(find('present', [real.emscripten, bin]).toolchain?.emscripten).toBe(real.emscripten);

  const old = join(root, 'old', 'em++');
  mkdirSync(dirname(old));
  symlinkSync(join(real.emscripten, 'em-config'), join(dirname(old), 'em-config'));
  for (const version of ['3.1.6', '4.0.10', '4.0.90']) {
    writeFileSync(old, `#!/bin/sh\necho ${version}\n`, { mode: 0o755 });
    expect(find('present', [dirname(old), bin]).toolchain?.emscripten).toContain('emsdk-4.0.9');
  }
});

test('a failed download names its URL, and the next try starts afresh', () => {
  const failed = find('retry', [real.emscripten, bin], join(root, 'unreachable'));
  expect(failed.toolchain).toBeUndefined();
  expect(failed.stderr).toContain('unreachable/xtensor-stack/xsimd');
  expect(existsSync(join(find('retry', [real.emscripten, bin]).toolchain!.headers, HEADERS[0]))).toBe(true);
});
