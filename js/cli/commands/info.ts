import { cpuInfo, listBackends, memoryInfo } from 'lanewise';

import { formatBytes } from '../../workbench/format.js';
import type { Arguments, Command } from '../command.js';
import { print, printJson, table } from '../terminal.js';

export async function backendOptionLines(): Promise<string[]> {
  const rows = (await listBackends()).flatMap(({ id, options }) =>
    options.map(({ name, type, choices, default: initial, meaning }) => [
      `${id}.${name}`,
      `${meaning} (${choices.length > 0 ? choices.join(', ') : type}; default: ${JSON.stringify(initial)})`,
    ]),
  );
  return ['Backend options', ...table(rows)];
}

async function run(args: Arguments): Promise<boolean> {
  const [cpu, memory, backends] = await Promise.all([cpuInfo(), memoryInfo(), listBackends()]);
  if (args.has('json')) {
    printJson({ node: process.versions.node, cpu, memory, backends });
    return true;
  }
  print(
    'This machine',
    ...table([
      ['Node.js', process.versions.node],
      ['CPU model', cpu.model],
      ['Relaxed SIMD', cpu.relaxedSimd ? 'yes' : 'no; Node.js 22 and later have it, and run faster'],
      ['Cores', String(cpu.cores)],
      ['Threads', String(cpu.threads)],
      ['Memory', `${formatBytes(memory.inUse)} in use, of at most ${formatBytes(memory.ceiling)}`],
      ['Backends', backends.map(({ id }) => id).join(', ')],
    ]),
    '',
    ...(await backendOptionLines()),
  );
  return true;
}

export const infoCommand: Command = {
  operands: '',
  summary: 'Show the CPU model, threads, memory and every backend option',
  flags: {},
  run,
};
