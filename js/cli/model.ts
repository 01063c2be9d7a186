import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

import { listBackends, Session, type LoadOptions } from 'lanewise';

import { formatBytes } from '../workbench/format.js';
import { UsageError, type Arguments, type Flag } from './command.js';
import { note, progress } from './terminal.js';

type Source = Parameters<typeof Session.load>[0];

export const FILE_FLAGS: Record<string, Flag> = {
  params: { value: 'FILE', meaning: "An MXNet model's weights (default: the last epoch beside its symbol)" },
  signature: { value: 'NAME', meaning: "A TFLite model's signature" },
};

export const SESSION_FLAGS: Record<string, Flag> = {
  ...FILE_FLAGS,
  threads: { value: 'N', meaning: 'Threads (default: the cores, up to 4)' },
  option: { value: 'NAME=VALUE', repeats: true, meaning: 'A backend option; see below' },
  'memory-policy': { value: 'normal|minimize', meaning: 'Whether to spend memory for speed' },
};

export const BACKEND_FLAG: Record<string, Flag> = {
  backends: { value: 'A,B', meaning: 'The backends to try for each node (default: simd,reference)' },
};

async function findParams(symbol: string): Promise<string> {
  const prefix = basename(symbol).replace(/symbol\.json$/, '');
  const names = (await readdir(dirname(symbol))).filter((name) => name.replace(/\d+\.params$/, '') === prefix).sort();
  const last = names.at(-1);
  if (!last) throw new Error(`there is no ${prefix}NNNN.params beside ${symbol}. Name the weights with --params.`);
  if (names.length > 1) note(`using the weights in ${last}. --params picks others.`);
  return join(dirname(symbol), last);
}

/** The first operand. */
export async function modelSource(args: Arguments): Promise<Source> {
  const path = args.operands.at(0);
  if (!path) throw new UsageError('name a model file.');
  const params = args.text('params') ?? (path.endsWith('-symbol.json') ? await findParams(path) : undefined);
  return params ? { symbol: path, params } : path;
}

/** A value that does not read as its option's type stays a string, for the library to refuse. */
function parseValue(text: string, type: string | undefined): boolean | number | string {
  if (type === 'bool' && (text === 'true' || text === 'false')) return text === 'true';
  return (type === 'int' || type === 'float') && text.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
}

export async function loadOptions(args: Arguments): Promise<LoadOptions> {
  const backendOptions: Record<string, Record<string, unknown>> = {};
  for (const [key, text] of args.pairs('option')) {
    const [id, name] = key.includes('.') ? key.split('.') : ['simd', key];
    const declared = (await listBackends())
      .find((backend) => backend.id === id)
      ?.options.find((option) => option.name === name);
    backendOptions[id] = { ...backendOptions[id], [name]: parseValue(text, declared?.type) };
  }
  return {
    threads: args.count('threads'),
    backends: args.text('backends')?.split(','),
    memoryPolicy: args.choice('memory-policy', ['normal', 'minimize']),
    signature: args.text('signature'),
    backendOptions,
    onProgress: ({ loaded }) => progress(`Loading the model: ${formatBytes(loaded)}`),
  } as LoadOptions;
}

export function givenShapes(args: Arguments): Map<string, number[]> {
  return new Map(
    [...args.pairs('shape')].map(([name, text]) => {
      if (!/^\d+([,x]\d+)*$/.test(text)) throw new UsageError(`--shape takes dims such as 1,3,320,320, not "${text}".`);
      return [name, text.split(/[,x]/).map(Number)];
    }),
  );
}

/** Loads the model a second time if --shape overrules a size that it states. */
export async function loadShaped(source: Source, options: LoadOptions, args: Arguments): Promise<Session> {
  const session = await Session.load(source, options);
  const overruled = [...givenShapes(args)].filter(([name, given]) =>
    session.inputs
      .find((input) => input.name === name)
      ?.dims.some((size, axis) => typeof size === 'number' && size !== given[axis]),
  );
  if (overruled.length === 0) return session;
  session.dispose();
  return Session.load(source, { ...options, shapes: Object.fromEntries(overruled) });
}

export async function loadSession(args: Arguments): Promise<Session> {
  return loadShaped(await modelSource(args), await loadOptions(args), args);
}
