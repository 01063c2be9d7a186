// Compares the public API with its record. --record first adds to the record what is new.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { main, projectRoot } from './process.js';
import { compareApi, extendRecord, RECORD } from './public-api/compare.js';
import { publicFacts } from './public-api/facts.js';

await main(async () => {
  const { record } = parseArgs({ options: { record: { type: 'boolean' } } }).values;
  const file = join(projectRoot, RECORD);
  const current = await publicFacts();
  let recorded = readFileSync(file, 'utf8').split(/\r?\n/).filter(Boolean);
  if (record) {
    recorded = extendRecord(recorded, current);
    writeFileSync(file, `${recorded.join('\n')}\n`);
  }
  const problems = compareApi(recorded, current);
  if (problems.length > 0) throw new Error(problems.join('\n'));
});
