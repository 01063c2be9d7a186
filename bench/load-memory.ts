// npx tsx bench/load-memory.ts [MODEL...]: the most memory that loading from a path takes, beside the model's size.
// Without a model it makes one of 300 MB. Each is loaded in a process of its own.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { memoryInfo, Session, Tensor } from 'lanewise';

import { main } from '../scripts/process.js';
import { makeModel, node, port } from '../tests/onnx/make-model.js';

const MEASURE = '--measure';
const [LAYERS, WIDTH] = [18, 2048];

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed()} MB`;

function layersOfProducts(): Uint8Array {
  const matrix = new Tensor('float32', new Float32Array(WIDTH * WIDTH).fill(1 / WIDTH), [WIDTH, WIDTH]);
  const layers = Array.from({ length: LAYERS }, (_, index) => String(index));
  return makeModel({
    nodes: layers.map((layer, index) => node('MatMul', `x${layer}, w${layer}`, `x${String(index + 1)}`)),
    inputs: [port('x0', 'float32', [1, WIDTH])],
    weights: Object.fromEntries(layers.map((layer) => [`w${layer}`, matrix])),
    outputs: [`x${String(LAYERS)}`],
  });
}

async function measure(path: string): Promise<void> {
  const size = [path, `${path}.data`, `${path}_data`]
    .filter(existsSync)
    .reduce((sum, file) => sum + statSync(file).size, 0);
  // The runtime's own start is no part of the model's cost.
  const nothing = makeModel({ nodes: [], inputs: [port('x', 'float32')], outputs: ['x'] });
  const empty = await Session.load(nothing, { threads: 1 });
  const before = process.memoryUsage.rss();
  const session = await Session.load(path, { threads: 1 });
  const peak = process.resourceUsage().maxRSS * 1024 - before;
  const { reserved } = await memoryInfo();
  session.dispose();
  empty.dispose();
  console.log(
    `${path}: ${megabytes(size)}; resident memory rose by ${megabytes(peak)} (${(peak / size).toFixed(2)} times);`,
    `the wasm memory is ${megabytes(reserved)} (${(reserved / size).toFixed(2)} times)`,
  );
}

await main(async () => {
  const paths = process.argv.slice(2);
  if (paths[0] === MEASURE) return measure(paths[1]);
  const folder = mkdtempSync(join(tmpdir(), 'lanewise-load-'));
  if (paths.length === 0) {
    paths.push(join(folder, 'products.onnx'));
    writeFileSync(paths[0], layersOfProducts());
  }
  for (const path of paths) {
    // Through a shell, as a child that Node starts itself inherits this process's peak.
    const command = [process.execPath, ...process.execArgv, fileURLToPath(import.meta.url), MEASURE, path];
    spawnSync('sh', ['-c', '"$@"; true', 'sh', ...command], { stdio: 'inherit' });
  }
  rmSync(folder, { recursive: true });
});
