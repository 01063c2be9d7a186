import { spawnSync } from 'node:child_process';

import { expect, test } from '@jest/globals';

import { compareApi, extendRecord } from '../../scripts/public-api/compare.js';
import { projectRoot } from '../support/index.js';

test('the public API is as recorded', () => {
  const args = ['--import', 'tsx', 'scripts/public-api.ts'];
  const { stderr, status } = spawnSync(process.execPath, args, { cwd: projectRoot, encoding: 'utf8' });
  expect(stderr).toBe('');
  expect(status).toBe(0);
});

test('recording settles an addition, but never a removal', () => {
  const [recorded, current] = [
    ['kept', 'lost'],
    ['added', 'kept'],
  ];
  const removal = expect.stringMatching(/removed or changed.*\n {2}lost$/);
  expect(compareApi(recorded, current)).toEqual([removal, expect.stringMatching(/api:record\n {2}added$/)]);
  expect(compareApi(extendRecord(recorded, current), current)).toEqual([removal]);
});
