// Rewrites the lists of docs/operators.md from the importers' tables. --check only compares.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { listOperators } from 'lanewise';

import { main, projectRoot } from './process.js';

const MARKER = '<!-- npm run docs:operators writes all that follows -->\n';

/** A row for each initial of the names without a domain, and one for each domain. */
function section(title: string, names: readonly string[]): string {
  const rows = new Map<string, string[]>();
  for (const name of names.toSorted((a, b) => a.localeCompare(b, 'en'))) {
    const dot = name.lastIndexOf('.');
    const group = dot < 0 ? name.replace(/^_+/, '')[0].toUpperCase() : `\`${name.slice(0, dot)}\``;
    rows.set(group, [...(rows.get(group) ?? []), `\`${name.slice(dot + 1)}\``]);
  }
  const lines = [...rows.keys()].sort().map((group) => `| ${group} | ${(rows.get(group) ?? []).join(' ')} |\n`);
  return `\n## ${title}: ${String(names.length)} operators\n\n| Initial or domain | Operators |\n| --- | --- |\n${lines.join('')}`;
}

await main(async () => {
  const { onnx, tflite, mxnet } = await listOperators();
  const file = join(projectRoot, 'docs', 'operators.md');
  const page = readFileSync(file, 'utf8');
  if (!page.includes(MARKER)) throw new Error('docs/operators.md has lost its marker.');
  const lists = [section('ONNX', onnx), section('TFLite', tflite), section('MXNet', mxnet)];
  const updated = page.slice(0, page.indexOf(MARKER)) + MARKER + lists.join('');
  if (!process.argv.includes('--check')) writeFileSync(file, updated);
  else if (updated !== page) throw new Error('docs/operators.md is out of date. Run: npm run docs:operators');
});
