import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { promisify } from 'node:util';

import { listBackends, listFunctions } from 'lanewise';

import { projectRoot } from '../process.js';
import { describeTypes } from './types.js';

/** The other packed functions serve the library, and may change. */
const PUBLIC_FUNCTIONS = /^(value|function)\./;

type Target = string | { [condition: string]: Target };

interface Manifest {
  name: string;
  exports: Record<string, Target>;
  bin: Record<string, string>;
}

function leavesOf(target: Target, conditions: string[] = []): [conditions: string[], file: string][] {
  if (typeof target === 'string') return [[conditions, target]];
  return Object.entries(target).flatMap(([condition, inner]) => leavesOf(inner, [...conditions, condition]));
}

function describeEntryPoints({ name, exports }: Manifest): string[] {
  const sources = new Map<string, string>();
  const facts = Object.entries(exports).flatMap(([subpath, target]) => {
    const specifier = posix.join(name, subpath);
    return leavesOf(target).map(([conditions, file]) => {
      const source = /^\.\/dist\/types\/(.*)\.d\.ts$/.exec(file)?.[1];
      if (source) sources.set(specifier, join(projectRoot, 'js', `${source}.ts`));
      return `entry ${specifier}: ${conditions.join(' ') || 'default'}`;
    });
  });
  return [...facts, ...describeTypes(sources)];
}

async function describeBackends(): Promise<string[]> {
  return (await listBackends()).flatMap(({ id, options }) => [
    `backend ${id}`,
    ...options.flatMap(({ name, type, choices }) =>
      [type, ...choices.map((choice) => `'${choice}'`)].map((fact) => `backend ${id}.${name}: ${fact}`),
    ),
  ]);
}

/** From the program's own help, which is made from the tables that parse its arguments. */
async function describeProgram(program: string, script: string): Promise<string[]> {
  const help = async (...args: string[]): Promise<string> =>
    (await promisify(execFile)(process.execPath, [join(projectRoot, script), ...args])).stdout;
  const facts = (await help('--version')).trim() ? [`command ${program} --version`] : [];
  for (const [, command] of (await help('--help')).matchAll(/^ +\S+ ([a-z]+)/gm)) {
    facts.push(`command ${program} ${command}`);
    for (const [, flag, value = ''] of (await help(command, '--help')).matchAll(/^ +(--\S+)(?: (\S+))?/gm)) {
      // Capitals only name a value, and may change.
      const choices = value.split('|').map((choice) => (/[A-Z]/.test(choice) ? 'VALUE' : choice));
      facts.push(...choices.map((choice) => `command ${program} ${command} ${flag} ${choice}`.trim()));
    }
  }
  return facts;
}

/** All that users may rely on, sorted: the types from js/, and the rest from dist/ as it stands. */
export async function publicFacts(): Promise<string[]> {
  const manifest = JSON.parse(readFileSync(join(projectRoot, 'package.json'), 'utf8')) as Manifest;
  const programs = await Promise.all(Object.entries(manifest.bin).map((bin) => describeProgram(...bin)));
  const functions = (await listFunctions())
    .filter((name) => PUBLIC_FUNCTIONS.test(name))
    .map((name) => `function ${name}`);
  const facts = [...describeEntryPoints(manifest), ...(await describeBackends()), ...functions, ...programs.flat()];
  return [...new Set(facts)].sort();
}
