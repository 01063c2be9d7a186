// Checks published models against their golden outputs with dist/ as it stands, outside Jest.
//
//   npm run golden -- [PATTERN...] [--mode simd,exact,reference] [--threads N] [--profile] [--node24]
import { parseArgs } from 'node:util';

import { main, run } from '../../scripts/process.js';
import { serve } from '../../scripts/server.js';
import { sharedPath } from '../../scripts/shared.js';
import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import { exceeded, type Mode } from './bounds.js';
import { checkModel, type Report } from './checks.js';
import { arenaLimit, slowProducts } from './expectations.js';
import { readManifest } from './manifest.js';

function faults(report: Report): string[] {
  const slow = slowProducts(report);
  const { arena, live } = report.memory;
  return [
    ...exceeded(report.deviations).map(({ what, error, bound }) => `${what}: ${String(error)} > ${String(bound)}`),
    ...(slow.length > 0 ? [`${String(slow.length)} products on the reference backend, such as ${slow[0]}`] : []),
    ...(arena > arenaLimit(report) ? [`the arena is ${(arena / live).toFixed(2)} times the live tensors`] : []),
  ];
}

function printProfile({ profile }: Report): void {
  for (const { time, op, backend, kernel, dims, name } of profile) {
    const columns = [op.padEnd(20), `${backend}/${kernel}`.padEnd(36), dims.join('x').padEnd(16), name.slice(-40)];
    console.log(`${time.toFixed(3).padStart(10)} ms  ${columns.join(' ')}`);
  }
}

await main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      mode: { type: 'string', default: 'simd' },
      threads: { type: 'string', default: '1' },
      profile: { type: 'boolean' },
      node24: { type: 'boolean' },
    },
  });
  if (values.node24) {
    const args = process.argv.slice(1).filter((arg) => arg !== '--node24');
    run(findToolchain().node, ['--import', 'tsx', ...args], { stdio: 'inherit' });
    return;
  }
  const models = readManifest().filter(({ file }) => new RegExp(positionals.join('|')).test(file));
  if (models.length === 0) throw new Error(`No model matches ${positionals.join(' or ')}.`);

  const server = await serve({ folders: { '/': sharedPath('models') } });
  for (const model of models) {
    for (const mode of values.mode.split(',') as Mode[]) {
      let found: string[];
      try {
        const report = await checkModel(server.url, model, mode, Number(values.threads));
        if (values.profile) printProfile(report);
        found = faults(report);
      } catch (error) {
        found = [String(error)];
      }
      console.log([`${found.length > 0 ? 'FAIL' : 'ok  '} ${model.file} (${mode})`, ...found].join('\n       '));
      if (found.length > 0) process.exitCode = 1;
    }
  }
  await server.close();
});
