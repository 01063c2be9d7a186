// Prints a model's graph after the import and after each pass that changes it.
import { BuildTree } from './cmake.js';
import { fromCaller, GraphPrinter } from './graph-printer.js';
import { main } from './process.js';
import { findToolchain } from './toolchain/toolchain.js';

await main(async () => {
  if (process.argv.length !== 3) throw new Error('Name one model: npm run graph -- MODEL');
  const toolchain = findToolchain();
  const tree = BuildTree.wasm(toolchain);
  tree.configure();
  process.stdout.write(await new GraphPrinter(tree, toolchain).stages(fromCaller(process.argv[2])));
});
