import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { extname } from 'node:path';

import { pictureShape, type PixelOptions, type Port, type Session } from 'lanewise';

import { kindOfFile } from '../workbench/files/kinds.js';
import { parseNpy } from '../workbench/files/npy.js';
import { parseNpz } from '../workbench/files/npz.js';
import { decodeText } from '../workbench/files/text.js';
import { parseWav, resample } from '../workbench/files/wav.js';
import { GuessError, runFirst, type FirstRun } from '../workbench/first-run.js';
import { formatDims } from '../workbench/format.js';
import { fitTensor, fitText, matchArrays, parseNumbers, takesText } from '../workbench/inputs/fit-tensor.js';
import { describeNormalization, IMAGENET } from '../workbench/inputs/picture.js';
import type { Sizes } from '../workbench/inputs/sizes.js';
import { DEFAULT_RATE, isRateInput, rateOfModel, windowLength } from '../workbench/inputs/sound.js';
import { parseTable } from '../workbench/inputs/table.js';
import { impliedSource, type Job, type Source } from '../workbench/job.js';
import { UsageError, type Arguments, type Flag } from './command.js';
import { givenShapes } from './model.js';
import { decodePicture } from './picture-file.js';
import { reading } from './reading.js';
import { note } from './terminal.js';

export const INPUT_FLAGS: Record<string, Flag> = {
  mean: { value: 'M|R,G,B', meaning: 'A pixel from 0 to 255 becomes (pixel - mean) * scale' },
  scale: { value: 'S|R,G,B', meaning: "May be a fraction, such as 1/127.5 (default: the model's own, or 1/255)" },
  imagenet: { meaning: "ImageNet's mean and standard deviation" },
  bgr: { meaning: 'Blue comes first' },
  fit: {
    value: 'stretch|cover|contain',
    meaning: 'How a picture of another aspect ratio is fitted (default: stretch)',
  },
  rate: { value: 'HZ', meaning: `The rate of the model's sound (default: the model's own, or ${DEFAULT_RATE})` },
  columns: { value: 'A,B,C', meaning: "A table's columns to use, by name or position (default: those of numbers)" },
  shape: {
    value: 'NAME=1,3,320,320',
    repeats: true,
    meaning: "An input's dims, in place of those that the model states",
  },
};

export const shapeFlags = (sizes: Sizes): string =>
  [...sizes].map(([name, dims]) => `--shape ${name}=${dims.join()}`).join(' ');

/** `runFirst`, with the flag that cures a bad guess. */
export async function startJob(job: Job): Promise<FirstRun> {
  return runFirst(job).catch((error: unknown) => {
    if (!(error instanceof GuessError)) throw error;
    throw new Error(`${error.message} Give the size with --shape.\nThe guess failed so: ${error.detail}`);
  });
}

export function noteResizing({ resized }: FirstRun): void {
  if (resized)
    note(`${resized.because} Using ${shapeFlags(resized.sizes)}, which works. It may not be the only size that does.`);
}

/** Makes jobs from files, as the flags say. */
export class InputReader {
  /** The rate of sound, if the flags or the model state one. */
  readonly statedRate: number | undefined;
  private readonly sizes: Sizes;
  private readonly pixels: PixelOptions;
  private readonly columns: string[] | undefined;

  constructor(
    private readonly session: Session,
    args: Arguments,
  ) {
    this.sizes = givenShapes(args);
    for (const name of this.sizes.keys()) {
      if (!session.inputs.some((input) => input.name === name)) {
        throw new UsageError(`--shape: the model has no input "${name}". ${this.listInputs()}`);
      }
    }
    const preset = args.has('imagenet') ? IMAGENET : undefined;
    this.pixels = {
      mean: args.numbers('mean') ?? preset?.mean,
      scale: args.numbers('scale') ?? preset?.scale,
      order: args.has('bgr') ? 'bgr' : 'rgb',
      fit: args.choice('fit', ['stretch', 'cover', 'contain']),
    };
    this.statedRate = args.count('rate') ?? rateOfModel(session);
    this.columns = args
      .text('columns')
      ?.split(',')
      .map((name) => name.trim());
  }

  /** Each operand is a file or numbers, for the input that `NAME=` names, or else for the next that is free. */
  async read(operands: readonly string[]): Promise<Job> {
    const { session, sizes, pixels } = this;
    const owner = (operand: string): Port | undefined =>
      session.inputs.find(({ name }) => operand.startsWith(`${name}=`));
    const rate = this.rateAmong(operands);
    const sources = new Map<string, Source>();
    for (const operand of [...operands.filter(owner), ...operands.filter((other) => !owner(other))]) {
      const named = owner(operand);
      const inputs = named ? [named] : session.inputs.filter(({ name }) => !sources.has(name));
      if (inputs.length === 0) throw new UsageError(`there is no input left for ${operand}. ${this.listInputs()}`);
      const text = operand.slice(named ? named.name.length + 1 : 0);
      const sized = inputs.map((input) => ({ ...input, dims: sizes.get(input.name) ?? input.dims }));
      for (const [name, source] of await reading(text, () => this.readOperand(text, sized, rate)))
        sources.set(name, source);
    }
    for (const input of session.inputs.filter(({ name }) => !sources.has(name))) {
      const source = impliedSource(input, session, rate);
      if (!source) continue;
      sources.set(input.name, source);
      note(
        source.kind === 'zeros' ? `"${input.name}" starts as zeros.` : `"${input.name}" is given the rate, ${rate}.`,
      );
    }
    return { session, sources, sizes, pixels, note };
  }

  /** Runs once, with noise for the inputs that are not given. */
  async runOrInvent(operands: readonly string[]): Promise<FirstRun> {
    const job = await this.read(operands);
    const sources = new Map(
      this.session.inputs.map(({ name }): [string, Source] => [name, job.sources.get(name) ?? { kind: 'noise' }]),
    );
    const first = await startJob({ ...job, sources });
    noteResizing(first);
    for (const { name, dims } of this.session.inputs) {
      if (!job.sources.has(name) && !first.job.sizes.has(name) && dims.some((size) => typeof size === 'string')) {
        note(`"${name}" is given the dims ${formatDims(first.feeds[name].dims)}. --shape sets others.`);
      }
    }
    return first;
  }

  private listInputs(): string {
    return `The inputs are: ${this.session.inputs.map(({ name }) => name).join(', ')}.`;
  }

  /** Where the rate is an input, as in `sr=8000`, the sound must come at that rate. */
  private rateAmong(operands: readonly string[]): number {
    const prefix = `${this.session.inputs.find(isRateInput)?.name}=`;
    const typed = Number(operands.find((operand) => operand.startsWith(prefix))?.slice(prefix.length));
    return this.statedRate ?? (typed > 0 ? typed : DEFAULT_RATE);
  }

  /** An archive or a table may feed all of `inputs`, and anything else feeds the first. */
  private async readOperand(text: string, inputs: Port[], rate: number): Promise<[name: string, source: Source][]> {
    if (takesText(inputs[0]) && kindOfFile(text) !== 'table') {
      const content = existsSync(text) ? decodeText(await readFile(text)) : text;
      return [[inputs[0].name, { kind: 'tensor', tensor: fitText(content, inputs[0]) }]];
    }
    const numbers = parseNumbers(text);
    if (numbers && !existsSync(text)) return [[inputs[0].name, { kind: 'numbers', numbers }]];
    const [bytes, kind] = [await readFile(text), kindOfFile(text)];
    if (kind === 'archive') {
      return [...matchArrays(parseNpz(bytes), inputs)].map(([{ name }, tensor]) => [name, { kind: 'tensor', tensor }]);
    }
    if (kind === 'table') {
      const table = parseTable(decodeText(bytes), inputs, { picked: this.columns, picker: '--columns', note });
      return inputs.map(({ name }) => [name, { kind: 'table', table }]);
    }
    return [[inputs[0].name, await this.readSource(text, bytes, inputs[0], rate)]];
  }

  private async readSource(path: string, bytes: Uint8Array, input: Port, rate: number): Promise<Source> {
    const kind = kindOfFile(path);
    if (kind === 'array') {
      const array = parseNpy(bytes);
      if (array.type === 'uint8' && input.type.startsWith('float') && pictureShape(input))
        note('the bytes of a .npy file go in as they are, from 0 to 255. Only pictures are normalised.');
      return { kind: 'tensor', tensor: fitTensor(array, input) };
    }
    if (kind === 'sound') {
      throw new Error(
        `it is ${extname(path)} sound, and only WAV is read here. Convert it, as with "ffmpeg -i IN${extname(path)} OUT.wav".`,
      );
    }
    if (kind === 'wav') {
      windowLength(input);
      const sound = parseWav(bytes);
      if (sound.rate !== rate) note(`resampling from ${sound.rate} Hz to ${rate} Hz. --rate sets the model's rate.`);
      return { kind: 'sound', sound: resample(sound, rate) };
    }
    if (!pictureShape(input)) {
      const problem =
        kind === 'picture' ? 'no picture fits' : 'it is none of .npy, .npz, .wav and .csv, which may feed';
      throw new Error(`${problem} "${input.name}", of dims ${formatDims(input.dims)}.`);
    }
    if (input.type.startsWith('float') && this.pixels.mean === undefined && this.pixels.scale === undefined) {
      const stated = describeNormalization(input);
      if (stated) note(`pixels go in with ${stated}.`);
      else note('pixels go in from 0 to 1. For a model that expects otherwise, use --mean and --scale, or --imagenet.');
    }
    return { kind: 'picture', picture: await decodePicture(path, bytes) };
  }
}
