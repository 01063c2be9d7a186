import type { LoadOptions, Session, Tensor, TensorType } from 'lanewise';

import { numbersOf } from '../../workbench/elements.js';
import { formatDims, formatNumber, plural } from '../../workbench/format.js';
import type { Feeds } from '../../workbench/job.js';
import { outputsOf } from '../../workbench/results/output.js';
import type { Arguments, Command } from '../command.js';
import { INPUT_FLAGS, InputReader } from '../inputs.js';
import { loadOptions, loadShaped, modelSource, SESSION_FLAGS } from '../model.js';
import { print, printJson, progress, table } from '../terminal.js';

const DEFAULT_TOLERANCE = 1e-3;

interface Comparison {
  name: string;
  type: string;
  dims: readonly number[];
  /** For floats, as a share of the reference's largest magnitude. Infinite if types or dims differ, or at a NaN. */
  difference: number;
  agrees: boolean;
}

function compareTensors(name: string, actual: Tensor, expected: Tensor, tolerance: number): Comparison {
  const { type, dims } = expected;
  if (actual.type !== type || actual.dims.join() !== dims.join()) {
    return { name, type, dims, difference: Infinity, agrees: false };
  }
  if ((type as TensorType) === 'string') {
    const agrees = JSON.stringify(actual.data) === JSON.stringify(expected.data);
    return { name, type, dims, difference: agrees ? 0 : Infinity, agrees };
  }
  const got = numbersOf(actual);
  let [largest, error] = [0, 0];
  numbersOf(expected).forEach((wanted, index) => {
    if (Number.isFinite(wanted)) largest = Math.max(largest, Math.abs(wanted));
    if (got[index] === wanted || Object.is(got[index], wanted)) return;
    error = Math.max(error, Math.abs(got[index] - wanted) || Infinity);
  });
  const isFloat = type.startsWith('float');
  const difference = isFloat && error > 0 ? error / largest : error;
  return { name, type, dims, difference, agrees: difference <= (isFloat ? tolerance : 0) };
}

/** Shows `visit` each named tensor of one run. One that a loop computes again has its number after its name. */
async function observeRun(session: Session, feeds: Feeds, visit: (key: string, tensor: Tensor) => void): Promise<void> {
  const counts = new Map<string, number>();
  const observe = (name: string, tensor: Tensor): void => {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    visit(count > 1 ? `${name} #${count}` : name, tensor);
  };
  const outputs = await session.run(feeds, { observe });
  for (const { port, tensor } of outputsOf(session.outputs, outputs)) {
    if (!counts.has(port.name)) visit(port.name, tensor as Tensor);
  }
}

async function run(args: Arguments): Promise<boolean> {
  const tolerance = args.numbers('tolerance')?.[0] ?? DEFAULT_TOLERANCE;
  const [source, options] = [await modelSource(args), await loadOptions(args)];
  // By default each integer layer may be a step off, which would hide where a real fault begins.
  const simd = { exactRounding: true, ...options.backendOptions?.simd };
  const tunedOptions: LoadOptions = { ...options, backendOptions: { ...options.backendOptions, simd } };
  using tuned = await loadShaped(source, tunedOptions, args);
  using reference = await loadShaped(source, { ...options, backends: ['reference'], backendOptions: {} }, args);
  const { feeds } = await new InputReader(tuned, args).runOrInvent(args.operands.slice(1));
  tuned.reset();

  const computed = new Map<string, Tensor>();
  await observeRun(tuned, feeds, (key, tensor) => computed.set(key, tensor));
  const tensors: Comparison[] = [];
  await observeRun(reference, feeds, (key, expected) => {
    const actual = computed.get(key);
    if (!actual) return;
    progress(`The reference backend: ${tensors.length + 1} of ${computed.size}`);
    tensors.push(compareTensors(key, actual, expected, tolerance));
  });

  const first = tensors.find(({ agrees }) => !agrees);
  if (args.has('json')) {
    printJson({ tolerance, firstDifference: first?.name ?? null, tensors });
    return !first;
  }
  const rows = tensors.map(({ name, type, dims, difference, agrees }) => [
    formatNumber(difference, 2),
    agrees ? '' : 'differs',
    type,
    formatDims(dims),
    name,
  ]);
  for (const line of table([['Difference', '', 'Type', 'Dims', 'Tensor'], ...rows], [0])) print(line);
  print(
    '',
    first
      ? `The backends first part at "${first.name}".`
      : `The backends agree on all ${plural(tensors.length, 'tensor')} that both compute.`,
  );
  return !first;
}

export const compareCommand: Command = {
  operands: 'MODEL [INPUT...]',
  summary: 'Compare the SIMD backend with the reference backend, layer by layer',
  flags: {
    tolerance: {
      value: 'T',
      meaning: `For floats, as a share of a tensor's largest magnitude (default: ${DEFAULT_TOLERANCE})`,
    },
    ...INPUT_FLAGS,
    ...SESSION_FLAGS,
  },
  run,
};
