// Compiles the given C++ files, or all of src/, and links nothing. --relaxed picks the kernels' relaxed objects.
import { relative, resolve } from 'node:path';
import { parseArgs } from 'node:util';

import { BuildTree } from './cmake.js';
import { main, projectRoot } from './process.js';
import { findToolchain } from './toolchain/toolchain.js';

function targetOf(source: string, variant: string): string {
  if (source.startsWith('src/kernels/') || source === 'src/platform/cpu_probe.cpp') return `kernels_${variant}`;
  if (source.startsWith('tests/cpp/kernels/') && source.endsWith('_test.cpp')) return `tests_${variant}`;
  if (source.startsWith('tests/')) return 'test_cases';
  return source.startsWith('bindings/') ? 'bindings' : 'core';
}

await main(() => {
  const { values, positionals } = parseArgs({ options: { relaxed: { type: 'boolean' } }, allowPositionals: true });
  const variant = values.relaxed ? 'relaxed' : 'plain';
  const sources = positionals.map((path) => relative(projectRoot, resolve(path)));
  const objects = sources.map((source) => `CMakeFiles/${targetOf(source, variant)}.dir/${source}.o`);
  const tree = BuildTree.wasm(findToolchain());
  tree.configure(sources.some((source) => source.startsWith('tests/')) ? { LANEWISE_TESTS: '' } : {});
  tree.build(objects.length > 0 ? objects : ['core', `kernels_${variant}`]);
});
