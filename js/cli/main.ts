#!/usr/bin/env node
import { LanewiseError } from 'lanewise';

import manifest from '../../package.json' with { type: 'json' };
import { messageOf } from '../workbench/format.js';
import { Arguments, COMMON_FLAGS, UsageError, type Command } from './command.js';
import { benchCommand } from './commands/bench.js';
import { compareCommand } from './commands/compare.js';
import { backendOptionLines, infoCommand } from './commands/info.js';
import { inspectCommand } from './commands/inspect.js';
import { runCommand } from './commands/run.js';
import { outliveReaders, print, printError, printJson, table } from './terminal.js';

const COMMANDS = new Map<string, Command>([
  ['inspect', inspectCommand],
  ['run', runCommand],
  ['bench', benchCommand],
  ['compare', compareCommand],
  ['info', infoCommand],
]);

function printOverview(): void {
  const rows = [...COMMANDS].map(([name, { operands, summary }]) => [`lanewise ${name} ${operands}`, summary]);
  print('Runs ONNX, TFLite and MXNet models.', '', ...table(rows), '', '"lanewise COMMAND --help" lists its options.');
}

async function printHelp(name: string, { operands, summary, flags }: Command): Promise<void> {
  const rows = Object.entries({ ...flags, ...COMMON_FLAGS }).map(([flag, { value = '', meaning }]) => [
    `--${flag} ${value}`,
    meaning,
  ]);
  print(`lanewise ${name} ${operands}`, '', `${summary}.`, '', 'Options', ...table(rows));
  if ('option' in flags) print('', ...(await backendOptionLines()));
}

async function dispatch([name = '--help', ...rest]: string[]): Promise<boolean> {
  const command = COMMANDS.get(name);
  if (command) {
    const args = new Arguments(rest, { ...command.flags, ...COMMON_FLAGS });
    if (!args.has('help')) {
      const extra = command.operands.includes('...') ? undefined : args.operands.at(command.operands ? 1 : 0);
      if (extra !== undefined) throw new UsageError(`${name} has no use for "${extra}".`);
      return command.run(args);
    }
    await printHelp(name, command);
  } else if (['--help', '-h', 'help'].includes(name)) {
    printOverview();
  } else if (name === '--version') {
    print(manifest.version);
  } else {
    throw new UsageError(`there is no command "${name}". The commands are ${[...COMMANDS.keys()].join(', ')}.`);
  }
  return true;
}

outliveReaders();

try {
  process.exitCode = (await dispatch(process.argv.slice(2))) ? 0 : 1;
} catch (error) {
  const isUsage = error instanceof UsageError;
  const code = error instanceof LanewiseError ? error.code : undefined;
  printError(`${code ? `[${code}] ` : ''}${messageOf(error)}${isUsage ? '\nSee "lanewise --help".' : ''}`);
  if (process.argv.includes('--json')) printJson({ error: messageOf(error), code });
  process.exitCode = isUsage ? 2 : 1;
}
