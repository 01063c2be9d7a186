// Builds and runs the C++ tests.
//
//   test-cpp.ts [PATTERN...] [--relaxed | --sanitize address,undefined] [--case WILDCARD]
//
// A pattern is a regular expression over the paths of the *_test.cpp files; only those that match are built.
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { BuildTree } from './cmake.js';
import { main, run } from './process.js';
import { findToolchain } from './toolchain/toolchain.js';

await main(() => {
  const { values, positionals } = parseArgs({
    options: { relaxed: { type: 'boolean' }, sanitize: { type: 'string' }, case: { type: 'string' } },
    allowPositionals: true,
  });
  const toolchain = findToolchain();
  const tree = values.sanitize ? BuildTree.native(toolchain, values.sanitize) : BuildTree.wasm(toolchain);
  const target = values.relaxed ? 'tests_relaxed' : 'tests_plain';
  tree.configure({ LANEWISE_TESTS: positionals.join('|') });
  tree.build([target]);

  const program = join(tree.folder, target);
  const args = ['--no-intro', ...(values.case ? [`--test-case=${values.case}`] : [])];
  if (values.sanitize) run(program, args, { stdio: 'inherit' });
  else run(toolchain.node, [`${program}.cjs`, ...args], { stdio: 'inherit' });
});
