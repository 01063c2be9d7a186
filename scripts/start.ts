// With no arguments, recognises the sample digit. With some, it is `lanewise run`.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

import { projectRoot } from './process.js';

const args = process.argv.slice(2);
const { status } =
  args.length > 0
    ? spawnSync(process.execPath, [join(projectRoot, 'dist', 'cli.js'), 'run', ...args], {
        stdio: 'inherit',
        // npm moves to the project's folder, but the user's paths start from where they typed.
        cwd: process.env.INIT_CWD,
      })
    : spawnSync(process.execPath, ['--import', 'tsx', 'examples/digit/recognize.ts'], {
        stdio: 'inherit',
        cwd: projectRoot,
      });
process.exitCode = status ?? 1;
