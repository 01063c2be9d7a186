// Rewrites the table of backend options in docs/options.md from the backends' declarations. --check only compares.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { listBackends } from 'lanewise';

import { main, projectRoot } from './process.js';

const TABLE = /(?<=<!-- npm run docs:options -->\n\n)(\|.*\n)*/;

await main(async () => {
  const code = (value: unknown): string => `\`${typeof value === 'string' ? `'${value}'` : String(value)}\``;
  const rows = (await listBackends()).flatMap(({ id, options }) =>
    options.map(({ name, type, choices, default: initial, meaning }) => [
      id,
      `\`${name}\``,
      choices.map(code).join(', ') || type,
      code(initial),
      meaning,
    ]),
  );
  const table = [['Backend', 'Option', 'Values', 'Default', 'Meaning'], Array<string>(5).fill('---'), ...rows];

  const file = join(projectRoot, 'docs', 'options.md');
  const page = readFileSync(file, 'utf8');
  if (!TABLE.test(page)) throw new Error('docs/options.md has lost its marker.');
  const updated = page.replace(TABLE, () => table.map((row) => `| ${row.join(' | ')} |\n`).join(''));
  if (!process.argv.includes('--check')) writeFileSync(file, updated);
  else if (updated !== page) throw new Error('docs/options.md is out of date. Run: npm run docs:options');
});
