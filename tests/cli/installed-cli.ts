import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

import { afterAll } from '@jest/globals';

import { installedPackage } from '../support/index.js';

/** The `lanewise` command of the installed tarball, and an empty folder to run it in. */
export function installedCli() {
  const program = join(installedPackage().folder, 'node_modules', '.bin', 'lanewise');
  const folder = mkdtempSync(join(tmpdir(), 'lanewise-cli-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const lanewise = (...args: string[]) =>
    spawnSync(program, args, { cwd: folder, encoding: 'utf8', maxBuffer: 1 << 26 });
  return {
    program,
    folder,
    lanewise,
    json: (...args: string[]) => JSON.parse(lanewise(...args, '--json').stdout),
    write(name: string, content: string | Uint8Array): string {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content);
      return name;
    },
  };
}
