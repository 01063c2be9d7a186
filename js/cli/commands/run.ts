import { mkdir, readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join, parse } from 'node:path';

import type { Session, Tensor } from 'lanewise';

import { UsageError, type Arguments, type Command } from '../command.js';
import { parseLabels } from '../../workbench/files/labels.js';
import { formatNpy } from '../../workbench/files/npy.js';
import { formatDims, formatNumber, formatTime } from '../../workbench/format.js';
import { INPUT_FLAGS, InputReader } from '../inputs.js';
import { BACKEND_FLAG, loadSession, SESSION_FLAGS } from '../model.js';
import { summarize, type OutputSummary } from '../../workbench/results/summary.js';
import { messageOf, note, print, printError, printJson, progress, table } from '../terminal.js';

const DEFAULT_TOP = 5;

interface Result {
  input: string;
  time: number;
  outputs: OutputSummary[];
  files: string[];
}

async function expandFolder(path: string): Promise<string[]> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const entries = await readdir(path, { withFileTypes: true });
  const files = entries.filter((entry) => !entry.isDirectory() && !entry.name.startsWith('.'));
  if (files.length === 0) throw new Error(`${path} holds no files.`);
  return files.map(({ name }) => join(path, name)).sort();
}

/** The operands of each run: a model with one input runs once for each file, and any other once. */
async function listRuns(session: Session, operands: string[]): Promise<string[][]> {
  if (operands.length === 0 && session.inputs.length > 0) throw new UsageError('name an input file or folder.');
  if (session.inputs.length !== 1) return [operands];
  return (await Promise.all(operands.map(expandFolder))).flat().map((file) => [file]);
}

/** Outputs are numbered, because a tensor's name must not choose where a file goes. */
async function writeOutputs(folder: string, input: string, tensors: Tensor[], taken: Set<string>): Promise<string[]> {
  const base = parse(input).name || 'run';
  let stem = base;
  for (let copy = 2; taken.has(stem.toLowerCase()); copy++) stem = `${base}-${copy}`;
  taken.add(stem.toLowerCase());
  await mkdir(folder, { recursive: true });
  const files = tensors.map((_, index) => join(folder, `${stem}.output_${index}.npy`));
  await Promise.all(files.map((file, index) => writeFile(file, formatNpy(tensors[index]))));
  return files;
}

function outputLines({ name, type, dims, top, values }: OutputSummary, alone: boolean): string[] {
  const heading = `  ${name}: ${type} ${formatDims(dims)}`;
  if (top) {
    const rows = top.map(({ index, label, score }) => [
      score.toFixed(4),
      label ? `${label} (class ${index})` : `class ${index}`,
    ]);
    return [...(alone ? [] : [heading]), ...table(rows, [0]).map((line) => (alone ? line : `  ${line}`))];
  }
  if (!values || values.first.length === 0) return [heading];
  const { first, min, mean, max } = values;
  const count = dims.reduce((product, size) => product * size, 1);
  const rest =
    count > first.length ? ` ... (min ${formatNumber(min)}, mean ${formatNumber(mean)}, max ${formatNumber(max)})` : '';
  return [heading, `    ${first.map((value) => formatNumber(value)).join(' ')}${rest}`];
}

function printResult({ input, time, outputs, files }: Result): void {
  const lines = outputs.flatMap((output) => outputLines(output, outputs.length === 1));
  print(`${input} (${formatTime(time)})`, ...lines, ...files.map((file) => `  wrote ${file}`));
}

async function run(args: Arguments): Promise<boolean> {
  const [labelsFile, folder, k] = [args.text('labels'), args.text('out'), args.count('top') ?? DEFAULT_TOP];
  using session = await loadSession(args);
  const labels = labelsFile ? parseLabels(await readFile(labelsFile, 'utf8')) : session.labels;
  const reader = new InputReader(session.inputs, args);
  const stems = new Set<string>();

  async function runOnce(operands: string[]): Promise<Result> {
    const feeds = await reader.read(operands);
    // What a recurrent model remembers of one file must not colour the next.
    session.reset();
    const start = performance.now();
    const tensors = await session.run(feeds);
    const time = performance.now() - start;
    const outputs = summarize(session.outputs, tensors, labels, k);
    for (const { assumed } of outputs) if (assumed) note(assumed);
    if (labelsFile && !outputs.some(({ top }) => top?.some(({ label }) => label !== undefined))) {
      note(`the ${labels.length} labels fit no output, and are not used.`);
    }
    const ordered = session.outputs.map(({ name }) => tensors[name]);
    const files = folder ? await writeOutputs(folder, operands.at(0) ?? '', ordered, stems) : [];
    return { input: operands.join(' '), time, outputs, files };
  }

  const runs = await listRuns(session, args.operands.slice(1));
  const results: (Result | { input: string; error: string })[] = [];
  for (const operands of runs) {
    const input = operands.join(' ');
    progress(`${results.length + 1} of ${runs.length}: ${input}`);
    try {
      const result = await runOnce(operands);
      if (!args.has('json')) printResult(result);
      results.push(result);
    } catch (error) {
      if (error instanceof UsageError) throw error;
      const message = messageOf(error);
      printError(runs.length === 1 || message.includes(input) ? message : `${input}: ${message}`);
      results.push({ input, error: message });
    }
  }
  if (args.has('json')) printJson(results);
  return results.every((result) => !('error' in result));
}

export const runCommand: Command = {
  operands: 'MODEL INPUT...',
  summary: 'Run a model on pictures, .npy files, .wav files or a folder of them',
  flags: {
    labels: { value: 'FILE', meaning: "The classes' names, one on each line (default: those in the model)" },
    top: { value: 'N', meaning: `How many classes to print (default: ${DEFAULT_TOP})` },
    out: { value: 'FOLDER', meaning: 'Write each output there, as INPUT.output_N.npy' },
    ...INPUT_FLAGS,
    ...SESSION_FLAGS,
    ...BACKEND_FLAG,
  },
  run,
};
