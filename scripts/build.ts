// Builds the package into dist/.
//
//   build.ts [--dev [--relaxed]] [--for MODEL... --out FOLDER]
//
// --dev links only the plain modules, without wasm-opt; --relaxed adds the others.
// --for also links modules that hold only what those models need, into FOLDER.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { bundle, writeWasmFiles } from './bundle.js';
import { BuildTree } from './cmake.js';
import { writeCustomProfile } from './custom-profile.js';
import { fromCaller, GraphPrinter } from './graph-printer.js';
import { main } from './process.js';
import { findToolchain } from './toolchain/toolchain.js';

await main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      dev: { type: 'boolean' },
      relaxed: { type: 'boolean' },
      for: { type: 'boolean' },
      out: { type: 'string' },
    },
  });
  const { out } = values;
  if (values.for ? !out || positionals.length === 0 : !!out || positionals.length > 0) {
    throw new Error('Modules for given models are linked with: npm run build -- --for MODEL... --out FOLDER');
  }
  const mode = values.dev ? 'dev' : 'release';
  const instructionSets = values.dev && !values.relaxed ? ['plain'] : ['plain', 'relaxed'];
  const variants = [...instructionSets, ...instructionSets.map((name) => `full-${name}`)];
  const toolchain = findToolchain();
  const tree = BuildTree.wasm(toolchain);
  tree.configure();
  tree.build(variants.map((variant) => `${mode}_${variant}`));
  const buildId = await bundle({ folder: join(tree.folder, mode), variants, development: mode === 'dev' });
  if (!out) return;

  await writeCustomProfile(new GraphPrinter(tree, toolchain), positionals.map(fromCaller), tree.folder);
  tree.build(instructionSets.map((name) => `${mode}_custom-${name}`));
  mkdirSync(fromCaller(out), { recursive: true });
  for (const name of instructionSets) {
    writeWasmFiles(
      fromCaller(out),
      readFileSync(join(tree.folder, mode, `lanewise-custom-${name}.wasm`)),
      buildId,
      name,
    );
  }
  console.error(`Serve ${out} beside this build of the package, and name it with configure({ wasm }).`);
});
