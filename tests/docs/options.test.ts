import { spawnSync } from 'node:child_process';

import { expect, test } from '@jest/globals';

import { projectRoot } from '../support/index.js';

test('the table in docs/options.md is what the backends declare', () => {
  const args = ['--import', 'tsx', 'scripts/options-table.ts', '--check'];
  expect(spawnSync(process.execPath, args, { cwd: projectRoot, encoding: 'utf8' })).toMatchObject({
    stderr: '',
    status: 0,
  });
});
