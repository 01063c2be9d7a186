// The guides quote code that is compiled and run. A comment before each block names its file.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from '@jest/globals';

import { projectRoot } from '../support/index.js';

const read = (path: string): string => readFileSync(join(projectRoot, path), 'utf8');
const squeezed = (code: string): string => code.replace(/\s+/g, '');

test.each(['an-operator', 'a-kernel', 'a-fusion'])('every example of adding-%s.md is in the sources', (name) => {
  const blocks = [...read(`docs/adding-${name}.md`).matchAll(/^(?:<!-- (\S+) -->\n)?```(?:cpp|ts)\n([^]*?)^```/gm)];
  expect(blocks.length).toBeGreaterThan(0);
  const strays = blocks.flatMap(([, path, code]) =>
    code.split('\n\n').filter((part) => !path || !squeezed(read(path)).includes(squeezed(part))),
  );
  expect(strays).toEqual([]);
});
