import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from '@jest/globals';

import { entryPoints } from '../../scripts/bundle/entry-points.js';
import { projectRoot } from '../../scripts/process.js';

test('package.json has the entry points that `npm run exports` writes, in their order', () => {
  const { typesVersions, exports } = JSON.parse(readFileSync(join(projectRoot, 'package.json'), 'utf8'));
  expect(JSON.stringify({ typesVersions, exports }, null, 1)).toBe(JSON.stringify(entryPoints(), null, 1));
});
