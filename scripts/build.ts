// Builds the package into dist/. --dev links only the plain module, without wasm-opt; --relaxed adds the other.
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { bundle } from './bundle.js';
import { BuildTree } from './cmake.js';
import { main } from './process.js';
import { findToolchain } from './toolchain/toolchain.js';

await main(async () => {
  const { values } = parseArgs({ options: { dev: { type: 'boolean' }, relaxed: { type: 'boolean' } } });
  const mode = values.dev ? 'dev' : 'release';
  const variants = values.dev && !values.relaxed ? ['plain'] : ['plain', 'relaxed'];
  const tree = BuildTree.wasm(findToolchain());
  tree.configure();
  tree.build(variants.map((variant) => `${mode}_${variant}`));
  await bundle({ folder: join(tree.folder, mode), variants, development: mode === 'dev' });
});
