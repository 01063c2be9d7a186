import { spawnSync } from 'node:child_process';

import { expect, test } from '@jest/globals';

import { projectRoot } from '../support/index.js';

test("docs/operators.md lists the importers' operators", () => {
  const args = ['--import', 'tsx', 'scripts/operators-table.ts', '--check'];
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: projectRoot, encoding: 'utf8' });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
});
