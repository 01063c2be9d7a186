// npm run suite -- [PATTERN...] [--backend reference] [--shapes ranks|none]
// Prints each case that does not pass, and the totals.
import { parseArgs } from 'node:util';

import { main } from '../../scripts/process.js';
import { FOLDERS, listCases, runCase, type Shapes } from './suite.js';

await main(async () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      backend: { type: 'string', multiple: true, default: ['simd', 'reference'] },
      shapes: { type: 'string' },
    },
  });
  const wanted = new RegExp(positionals.join('|'));
  for (const folder of FOLDERS) {
    const totals: Record<string, number> = {};
    for (const name of listCases(folder).filter((name) => wanted.test(name))) {
      const { verdict, detail } = await runCase(name, values.backend, values.shapes as Shapes | undefined);
      totals[verdict] = (totals[verdict] ?? 0) + 1;
      if (verdict === 'refused' || verdict === 'wrong') console.log(`${verdict}: ${name}: ${String(detail)}`);
      if (verdict === 'wrong') process.exitCode = 1;
    }
    if (Object.keys(totals).length > 0) console.log(`${folder}: ${JSON.stringify(totals)}`);
  }
});
