import { expect, test } from '@jest/globals';

import { findCircles, readImports } from '../../scripts/check-imports.js';

const circlesOf = (imports: Record<string, string[]>) => findCircles(new Map(Object.entries(imports)));

test('files that share an import make no circle', () => {
  expect(circlesOf({ 'js/a/x.ts': ['js/a/y.ts', 'js/z.ts'], 'js/a/y.ts': ['js/z.ts'] })).toEqual([]);
});

test('a circle of files is named', () => {
  expect(circlesOf({ 'js/a/x.ts': ['js/a/y.ts'], 'js/a/y.ts': ['js/a/x.ts'] })).toEqual([
    'Imports run in a circle: js/a/x.ts -> js/a/y.ts -> js/a/x.ts',
  ]);
});

test('so is one of folders, whose files make none', () => {
  expect(circlesOf({ 'js/a/x.ts': ['js/b/y.ts'], 'js/b/z.ts': ['js/a/w.ts'] })).toEqual([
    'Imports run in a circle: js/a -> js/b -> js/a',
  ]);
});

test('imports of types are read too', () => {
  expect(readImports(['js/runtime/glue.d.ts']).get('js/runtime/glue.ts')).toEqual(['js/ffi/bridge.ts']);
});
