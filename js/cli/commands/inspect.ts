import { inspect, LanewiseError, Session } from 'lanewise';

import { labelsOfModel } from '../../workbench/files/labels.js';
import { formatBytes, portRow } from '../../workbench/format.js';
import type { Arguments, Command } from '../command.js';
import { FILE_FLAGS, loadOptions, modelSource } from '../model.js';
import { print, printJson, table } from '../terminal.js';

const LONGEST_TEXT = 90;

const shorten = (text: string): string => (text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}...` : text);

/** Some faults, and a lack of memory, show only in a real load. */
async function findProblem(...load: Parameters<typeof Session.load>): Promise<string> {
  try {
    (await Session.load(...load)).dispose();
    return '';
  } catch (error) {
    if (error instanceof LanewiseError) return error.message;
    throw error;
  }
}

async function run(args: Arguments): Promise<boolean> {
  const [source, options] = [await modelSource(args), await loadOptions(args)];
  const model = await inspect(source, { signature: options.signature, onProgress: options.onProgress });
  const problem = model.problem || (await findProblem(source, { ...options, threads: 1 }));
  if (args.has('json')) {
    printJson({ ...model, problem });
    return !problem;
  }

  const section = (title: string, lines: string[]): string[] => (lines.length > 0 ? ['', title, ...lines] : []);
  const operators = model.operators.toSorted((a, b) => b.count - a.count || a.name.localeCompare(b.name));
  const metadata = Object.entries(model.metadata).map(([key, text]) => [key, shorten(text)]);
  const facts = [
    ['Format', model.format],
    ['Parameters', model.problem ? '' : model.parameters.toLocaleString('en')],
    ['Weights', model.problem ? '' : formatBytes(model.weightBytes)],
    ['Labels', String(labelsOfModel(model).length || '')],
    ['Signatures', model.signatures.join(', ')],
  ];
  print(
    args.operands[0],
    ...table(facts.filter(([, value]) => value)),
    ...section('Metadata', table(metadata)),
    ...section('Inputs', table(model.inputs.map(portRow))),
    ...section('Outputs', table(model.outputs.map(portRow))),
    ...section(
      'Operators',
      table(
        operators.map(({ name, count, supported }) => [String(count), name, supported ? '' : 'unsupported']),
        [0],
      ),
    ),
    '',
    ...(!problem ? ['Everything in it is supported.'] : `It does not load: ${problem}`.split('\n')),
  );
  return !problem;
}

export const inspectCommand: Command = {
  operands: 'MODEL',
  summary: "List a model's inputs, outputs, operators and weights, and all that is unsupported",
  flags: FILE_FLAGS,
  run,
};
