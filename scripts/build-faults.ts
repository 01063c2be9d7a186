// Links the module whose allocations fail on demand, for tests/robustness/allocation-failures.test.ts.
import { BuildTree } from './cmake.js';
import { main } from './process.js';
import { findToolchain } from './toolchain/toolchain.js';

await main(() => {
  const tree = BuildTree.wasm(findToolchain());
  tree.configure();
  tree.build(['faults']);
});
