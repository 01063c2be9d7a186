// Runs the README's code blocks and `npx lanewise` lines against the tarball. A "prints: TEXT" comment is checked.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { transformSync } from 'esbuild';

import { describeWhen, installedPackage, needsShared, projectRoot, sharedPath } from '../support/index.js';

const PAGES = ['README.md', 'docs/command-line.md', 'docs/pictures.md', 'docs/quantization.md'];
/** The examples name these folders' files by their base names. */
const SHARED_FOLDERS = ['inputs', 'models/onnx', 'models/tflite', 'models/mxnet'];

describeWhen([needsShared], 'the examples in the docs', () => {
  let folder: string;

  beforeAll(() => {
    folder = mkdtempSync(join(installedPackage().folder, 'docs-'));
    symlinkSync(join(projectRoot, 'examples'), join(folder, 'examples'));
    for (const shared of SHARED_FOLDERS) {
      for (const name of readdirSync(sharedPath(shared))) symlinkSync(sharedPath(shared, name), join(folder, name));
    }
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  function check(source: string, program: string, ...args: string[]): void {
    const { status, stdout, stderr } = spawnSync(program, args, { cwd: folder, encoding: 'utf8' });
    expect({ source, status, stderr }).toEqual({ source, status: 0, stderr: expect.any(String) });
    for (const [, text] of source.matchAll(/(?:\/\/|#) prints: (.*)/g)) expect(stdout).toContain(text);
  }

  test.each(PAGES)('%s', (page) => {
    const text = readFileSync(join(projectRoot, page), 'utf8');
    const scripts = [...text.matchAll(/^```[jt]s\n([^]*?)^```/gm)].map(([, source]) => source);
    const commands = text.match(/^npx lanewise (.*\\\n)*.*/gm) ?? [];
    expect(scripts.length + commands.length).toBeGreaterThan(0);
    for (const source of scripts) {
      check(
        source,
        process.execPath,
        '--input-type=module',
        '-e',
        transformSync(source, { loader: 'ts', target: 'node20' }).code,
      );
    }
    for (const command of commands) check(command, 'sh', '-c', command.replace('npx ', '../node_modules/.bin/'));
  });
});
