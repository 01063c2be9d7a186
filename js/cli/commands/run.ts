import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';

import type { Session } from 'lanewise';

import { labelsOfModel, parseLabels, type Labels } from '../../workbench/files/labels.js';
import { decodeText } from '../../workbench/files/text.js';
import type { FirstRun } from '../../workbench/first-run.js';
import { formatSeconds, formatTime, messageOf } from '../../workbench/format.js';
import { DEFAULT_RATE } from '../../workbench/inputs/sound.js';
import { DEFAULT_THRESHOLD } from '../../workbench/results/boxes.js';
import { outputsOf } from '../../workbench/results/output.js';
import {
  DEFAULT_TOP,
  summarize,
  usesLabels,
  type Context,
  type OutputSummary,
} from '../../workbench/results/summary.js';
import { runRows, runWindows, tableOf, windowsOf, type Part } from '../../workbench/series.js';
import { UsageError, type Arguments, type Command } from '../command.js';
import { INPUT_FLAGS, InputReader, noteResizing, shapeFlags, startJob } from '../inputs.js';
import { BACKEND_FLAG, loadSession, SESSION_FLAGS } from '../model.js';
import { contentsOfRun, contentsOfSeries, OutputFolder, type Contents } from '../output-files.js';
import { outputLines, reportOf, seriesLines } from '../output-lines.js';
import { reading } from '../reading.js';
import { hasReader, note, print, printError, printJson, progress } from '../terminal.js';

/** What came of one file, in each form that may be asked for. */
interface Result {
  time: number;
  summaries: OutputSummary[];
  lines(): string[];
  report(): object;
  contents(): Contents | Promise<Contents>;
}

async function expandFolder(path: string): Promise<string[]> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const entries = await readdir(path, { withFileTypes: true });
  const files = entries.filter((entry) => !entry.isDirectory() && !entry.name.startsWith('.'));
  if (files.length === 0) throw new Error(`${path} holds no files.`);
  return files.map(({ name }) => join(path, name)).sort();
}

/** The operands of each run. A model with several inputs runs once, or once for each file of its first operand. */
async function listRuns(session: Session, operands: string[]): Promise<string[][]> {
  if (operands.length === 0 && session.inputs.length > 0) throw new UsageError('name an input file or folder.');
  if (operands.length === 0) return [[]];
  if (session.inputs.length !== 1) return (await expandFolder(operands[0])).map((file) => [file, ...operands.slice(1)]);
  return (await Promise.all(operands.map(expandFolder))).flat().map((file) => [file]);
}

async function readLabels(session: Session, path: string | undefined): Promise<Labels> {
  return path ? reading(path, async () => parseLabels(decodeText(await readFile(path)), path)) : labelsOfModel(session);
}

function resultOfRun(first: FirstRun, context: Context, statedRate: number | undefined): Result {
  const windows = windowsOf(first.job);
  const { samples, rate = statedRate ?? DEFAULT_RATE } = windows?.sound ?? {};
  if (windows && samples && samples.length > windows.length) {
    const taken = `${windows.length} samples (${formatSeconds(windows.length / rate)})`;
    if (first.resized) {
      throw new Error(
        `${first.resized.because} It takes ${taken} at a time: add --windows ${shapeFlags(first.resized.sizes)}.`,
      );
    }
    note(`the model takes ${taken}, so a longer sound is cut. --windows runs all of it.`);
  } else if (windows && samples?.length !== windows.length) {
    note(`the model takes ${windows.length} samples, so a shorter sound is padded with silence.`);
  }
  const outputs = outputsOf(first.job.session.outputs, first.tensors);
  const summaries = summarize(outputs, { ...context, scene: first.view?.scene, samples: windows?.length });
  return {
    time: first.time,
    summaries,
    lines: () => outputLines(summaries),
    report: () => ({ outputs: summaries.map(reportOf) }),
    contents() {
      if (!windows && !statedRate && summaries.some(({ kind }) => kind === 'sound')) {
        note(`sound is written at ${rate} Hz. If it plays too slowly, give the model's rate with --rate.`);
      }
      return contentsOfRun(first.view, summaries, rate);
    },
  };
}

async function resultOfSeries(first: FirstRun, series: AsyncIterable<Part>): Promise<Result> {
  const [table, parts, start] = [tableOf(first.job), [] as Part[], performance.now()];
  for await (const part of series) {
    if (parts.push(part) % 100 === 0) progress(`${table ? 'Row' : 'Window'} ${parts.length}`);
  }
  return {
    time: performance.now() - start,
    summaries: parts[0].outputs,
    lines: () => seriesLines(parts),
    report: () => ({
      [table ? 'rows' : 'windows']: parts.map(({ outputs, ...place }) => ({
        ...place,
        outputs: outputs.map(reportOf),
      })),
    }),
    contents: () => contentsOfSeries(parts, table),
  };
}

async function run(args: Arguments): Promise<boolean> {
  const [labelsFile, out, hop] = [args.text('labels'), args.text('out'), args.count('hop')];
  const settings = { top: args.count('top'), threshold: args.numbers('threshold')?.[0] };
  using session = await loadSession(args);
  const context = { ...settings, format: session.format, labels: await readLabels(session, labelsFile) };
  const reader = new InputReader(session, args);
  const folder = out ? new OutputFolder(out) : undefined;

  async function runFiles(operands: string[]): Promise<Result> {
    const first = await startJob(await reader.read(operands));
    const [table, windows] = [tableOf(first.job), (args.has('windows') || hop) && windowsOf(first.job)];
    if (table) return resultOfSeries(first, runRows(first, table, context));
    const result = windows
      ? await resultOfSeries(first, runWindows(first, windows, context, { hop }))
      : resultOfRun(first, context, reader.statedRate);
    noteResizing(first);
    return result;
  }

  const runs = await listRuns(session, args.operands.slice(1));
  const reports: object[] = [];
  let failed = false;
  for (const [at, operands] of runs.entries()) {
    if (!hasReader() && !folder) break;
    const input = operands.join(' ');
    progress(`${at + 1} of ${runs.length}: ${input}`);
    try {
      const result = await runFiles(operands);
      for (const summary of result.summaries) if ('assumed' in summary && summary.assumed) note(summary.assumed);
      if (labelsFile && !result.summaries.some(usesLabels))
        note(`the ${context.labels.length} labels fit no output, and are not used.`);
      const files = folder ? await folder.write(operands.at(0) ?? '', await result.contents()) : [];
      if (args.has('json')) reports.push({ input, time: result.time, ...result.report(), files });
      else
        print([`${input} (${formatTime(result.time)})`, ...result.lines(), ...files.map((file) => `  wrote ${file}`)]);
    } catch (error) {
      if (error instanceof UsageError) throw error;
      const message = messageOf(error);
      printError(runs.length === 1 || message.includes(input) ? message : `${input}: ${message}`);
      reports.push({ input, error: message });
      failed = true;
    }
  }
  if (args.has('json')) printJson(reports);
  return !failed;
}

export const runCommand: Command = {
  operands: 'MODEL INPUT...',
  summary: 'Run a model on pictures, sounds, tables, arrays or a folder of them',
  flags: {
    labels: { value: 'FILE', meaning: "The classes' names, as lines, JSON, YAML or CSV (default: those in the model)" },
    top: { value: 'N', meaning: `How many classes to print (default: ${DEFAULT_TOP})` },
    threshold: { value: 'SCORE', meaning: `The least score of a detector's box (default: ${DEFAULT_THRESHOLD})` },
    windows: { meaning: 'Run all of a long sound, window by window' },
    hop: { value: 'SAMPLES', meaning: "The step from one window to the next (default: a window's length)" },
    out: { value: 'FOLDER', meaning: 'Write each output there as .npy, and as .png, .wav or .csv where it is one' },
    ...INPUT_FLAGS,
    ...SESSION_FLAGS,
    ...BACKEND_FLAG,
  },
  run,
};
