import { readFile } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { extname } from 'node:path';

import { Tensor, type PixelOptions, type Port } from 'lanewise';

import { UsageError, type Arguments, type Flag } from './command.js';
import { parseNpy } from '../workbench/files/npy.js';
import { readPicture } from './files/picture.js';
import { readWav } from './files/wav.js';
import { fitTensor } from '../workbench/inputs/fit-tensor.js';
import { formatDims } from '../workbench/format.js';
import { IMAGENET } from '../workbench/inputs/imagenet.js';
import { randomInput } from '../workbench/inputs/random-input.js';
import { messageOf, note } from './terminal.js';

export type Feeds = Record<string, Tensor>;

export const INPUT_FLAGS: Record<string, Flag> = {
  mean: { value: 'M|R,G,B', meaning: 'A pixel from 0 to 255 becomes (pixel - mean) * scale' },
  scale: { value: 'S|R,G,B', meaning: 'May be a fraction, such as 1/127.5 (default: 1/255)' },
  imagenet: { meaning: "ImageNet's mean and standard deviation" },
  bgr: { meaning: 'Blue comes first' },
  fit: {
    value: 'stretch|cover|contain',
    meaning: 'How a picture of another aspect ratio is fitted (default: stretch)',
  },
  rate: { value: 'HZ', meaning: 'The rate at which the model takes sound (default: 16000)' },
  shape: { value: 'NAME=1,3,320,320', repeats: true, meaning: 'The dims of an input that has dynamic ones' },
};

const DEFAULT_RATE = 16_000;

/** Makes a model's inputs from files, as the flags say. */
export class InputReader {
  private readonly inputs: Port[];
  private readonly pixels: PixelOptions;
  private readonly rate: number;

  constructor(inputs: readonly Port[], args: Arguments) {
    this.inputs = inputs.map((input) => ({ ...input }));
    for (const [name, text] of args.pairs('shape')) {
      const index = inputs.findIndex((input) => input.name === name);
      if (index < 0) throw new UsageError(`--shape: the model has no input "${name}". ${this.listInputs()}`);
      if (!/^\d+([,x]\d+)*$/.test(text)) throw new UsageError(`--shape takes dims such as 1,3,320,320, not "${text}".`);
      this.inputs[index] = { ...inputs[index], dims: text.split(/[,x]/).map(Number) };
    }
    const preset = args.has('imagenet') ? IMAGENET : undefined;
    this.pixels = {
      mean: args.numbers('mean') ?? preset?.mean,
      scale: args.numbers('scale') ?? preset?.scale,
      order: args.has('bgr') ? 'bgr' : 'rgb',
      fit: args.choice('fit', ['stretch', 'cover', 'contain']),
    };
    this.rate = args.count('rate') ?? DEFAULT_RATE;
  }

  /** Each operand is a file or a number, for the input that `NAME=` names, or else for the next that is free. */
  async read(operands: readonly string[]): Promise<Feeds> {
    const given = new Map<Port, string>();
    const unnamed = operands.filter((operand) => {
      const input = this.inputs.find(({ name }) => operand.startsWith(`${name}=`));
      if (input) given.set(input, operand.slice(input.name.length + 1));
      return !input;
    });
    for (const operand of unnamed) {
      const input = this.inputs.find((candidate) => !given.has(candidate));
      if (!input) throw new UsageError(`there is no input left for ${operand}. ${this.listInputs()}`);
      given.set(input, operand);
    }
    const feeds: [string, Tensor][] = [];
    for (const [input, source] of given) {
      const tensor = await this.readOne(source, input).catch((error: unknown) => {
        throw new Error(`cannot read ${source}: ${messageOf(error)}`);
      });
      feeds.push([input.name, tensor]);
    }
    return Object.fromEntries(feeds);
  }

  /** As `read`, with noise for the inputs that are not given. */
  async readOrInvent(operands: readonly string[]): Promise<Feeds> {
    const given = await this.read(operands);
    const invent = (input: Port): Tensor => {
      const tensor = randomInput(input);
      if (input.dims.some((size) => typeof size === 'string')) {
        note(`"${input.name}" is given the dims ${formatDims(tensor.dims)}. --shape sets others.`);
      }
      return tensor;
    };
    return Object.fromEntries(
      this.inputs.map((input) => [input.name, Object.hasOwn(given, input.name) ? given[input.name] : invent(input)]),
    );
  }

  private listInputs(): string {
    return `The inputs are: ${this.inputs.map(({ name }) => name).join(', ')}.`;
  }

  private async readOne(source: string, input: Port): Promise<Tensor> {
    if (source.trim() && Number.isFinite(Number(source)) && !existsSync(source)) {
      const dims = input.dims.map((size) => (typeof size === 'number' ? size : 1));
      const values = new Array<number>(dims.reduce((product, size) => product * size, 1)).fill(Number(source));
      return new Tensor(input.type, values, dims);
    }
    const bytes = await readFile(source);
    switch (extname(source).toLowerCase()) {
      case '.npy':
        return fitTensor(parseNpy(bytes), input);
      case '.wav':
        return fitTensor(readWav(bytes, input, this.rate), input);
      default:
        return readPicture(bytes, input, this.pixels);
    }
  }
}
