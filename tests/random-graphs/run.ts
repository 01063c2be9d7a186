// Checks random graphs with dist/ as it stands.
//
//   npm run random-graphs -- [--count 1000] [--seed FIRST] [--threads MOST] [--node24] [--kernels] [--json] [--show] [--save FOLDER]
import { mkdirSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { cpuInfo } from 'lanewise';

import { main, run } from '../../scripts/process.js';
import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import { Checker } from './check.js';
import { describeGraph } from './describe.js';
import { generate } from './generate.js';

export interface Summary {
  cpuModel: string;
  failures: string[];
  counts: Record<string, number>;
}

await main(async () => {
  const { values } = parseArgs({
    options: {
      count: { type: 'string', default: '1000' },
      seed: { type: 'string', default: '0' },
      threads: { type: 'string', default: '5' },
      node24: { type: 'boolean' },
      kernels: { type: 'boolean' },
      json: { type: 'boolean' },
      show: { type: 'boolean' },
      save: { type: 'string' },
    },
  });
  if (values.node24) {
    const args = process.argv.slice(1).filter((arg) => arg !== '--node24');
    run(findToolchain().node, ['--import', 'tsx', ...args], { stdio: 'inherit' });
    return;
  }
  const [first, count] = [Number(values.seed), Number(values.count)];
  if (!Number.isInteger(first) || !Number.isInteger(count)) throw new Error('--seed and --count take whole numbers.');

  // Sessions get at most a thread for each core, and how work is cut up depends on the count.
  os.availableParallelism = () => Number(values.threads);
  const checker = await Checker.open(Number(values.threads));
  checker.listsKernels = values.kernels ?? false;
  const failures: string[] = [];
  for (let seed = first; seed < first + count; seed++) {
    const graph = generate(seed);
    if (values.show) console.log(describeGraph(graph));
    if (values.save) {
      mkdirSync(values.save, { recursive: true });
      writeFileSync(join(values.save, `${seed}.onnx`), graph.model);
    }
    await checker.check(graph, seed).catch((error: Error) => {
      const culprit = /: (v\d+): /.exec(error.message)?.[1];
      const maker = graph.draft.flatNodes.find(({ output }) => output!.includes(culprit!));
      failures.push(`seed ${seed}: ${maker ? `${maker.opType}: ` : ''}${error.message}`);
      if (!values.json) console.log(failures.at(-1));
    });
  }
  const summary: Summary = { cpuModel: (await cpuInfo()).model, failures, counts: checker.counts };
  checker.close();
  if (values.json) return console.log(JSON.stringify(summary));
  for (const what of Object.keys(summary.counts).sort())
    console.log(`${String(summary.counts[what]).padStart(8)}  ${what}`);
  console.log(
    `${failures.length} of ${count} graphs failed on ${summary.cpuModel}, in ${process.uptime().toFixed(0)} s.`,
  );
  if (failures.length > 0) process.exitCode = 1;
});
