// What a model's inputs are given, and the tensors that come of it.
import { pictureShape, type PixelOptions, type Pixels, type Port, type Session, type Tensor } from 'lanewise';

import { countOf, tensorOfNumbers } from './elements.js';
import type { Sound } from './files/wav.js';
import { formatDims } from './format.js';
import { fitNumbers, fitText, takesText } from './inputs/fit-tensor.js';
import { fitPicture, sceneOf, type Scene, type Size } from './inputs/picture.js';
import { randomInput } from './inputs/random-input.js';
import { guessDims, hasOpenSize, type Guess, type Sizes } from './inputs/sizes.js';
import { fitSound, isRateInput, nextValueOf, soundAxis } from './inputs/sound.js';
import { feedsOfRows, type Table } from './inputs/table.js';

export type Feeds = Record<string, Tensor>;

/** A decoded picture, upright and opaque. */
export interface Picture extends Size {
  /** The decoder resizes: it averages the pixels of a large photo, of which bilinear sampling would see only a few. */
  resize(size: Size, fit: PixelOptions['fit']): Promise<Pixels>;
}

export type Source =
  | { kind: 'tensor'; tensor: Tensor }
  | { kind: 'numbers'; numbers: readonly number[] }
  | { kind: 'picture'; picture: Picture }
  | { kind: 'sound'; sound: Sound }
  | { kind: 'table'; table: Table }
  | { kind: 'zeros' }
  | { kind: 'noise' };

export interface Job {
  session: Session;
  /** By the names of inputs. */
  sources: ReadonlyMap<string, Source>;
  /** The dims that were chosen for inputs that have dynamic ones. */
  sizes: Sizes;
  pixels: PixelOptions;
  /** Is told what was taken for granted. */
  note: (text: string) => void;
}

/** The inputs of a job's first run. */
export interface Prepared {
  feeds: Feeds;
  guesses: Guess[];
  /** Where the model was given exactly one picture. */
  view?: { picture: Picture; scene: Scene };
}

/** What a model of sound needs besides the sound: its rate, and a state that starts empty. */
export function impliedSource(input: Port, { inputs, outputs }: Session, rate: number): Source | undefined {
  if (isRateInput(input)) return { kind: 'numbers', numbers: [rate] };
  const followsSound = input !== inputs[0] && soundAxis(inputs[0]) !== undefined;
  return followsSound && nextValueOf(input, outputs) ? { kind: 'zeros' } : undefined;
}

/** A job's inputs that have a source, with the dims that were chosen. */
export function givenInputs({ session, sources, sizes }: Job): [Port, Source][] {
  return session.inputs.flatMap((input) => {
    const source = sources.get(input.name);
    return source ? [[{ ...input, dims: sizes.get(input.name) ?? input.dims }, source]] : [];
  });
}

async function makeTensor(input: Port, source: Source, { pixels, note }: Job): Promise<Tensor> {
  if (input.kind) throw new Error(`"${input.name}" takes a ${input.kind}, which only a program can give it.`);
  switch (source.kind) {
    case 'tensor':
      return source.tensor;
    case 'numbers':
      return fitNumbers(source.numbers, input);
    case 'sound':
      return fitSound(source.sound.samples, input);
    case 'table':
      return feedsOfRows(source.table, 0, typeof input.dims[0] === 'number' ? input.dims[0] : 1)[input.name];
    case 'zeros':
      return tensorOfNumbers(input.type, new Float64Array(countOf(guessDims(input))), guessDims(input));
    case 'noise':
      return takesText(input) ? fitText('word', input) : randomInput(input);
    case 'picture': {
      const { picture } = source;
      const shape = pictureShape(input);
      if (!shape) throw new Error(`"${input.name}" has dims ${formatDims(input.dims)}, which no picture fits.`);
      const zoom = shape.width ? shape.width / picture.width : (shape.height ?? picture.height) / picture.height;
      const { width = Math.ceil(zoom * picture.width), height = Math.ceil(zoom * picture.height) } = shape;
      return fitPicture(await picture.resize({ width, height }, pixels.fit), input, pixels, note);
    }
  }
}

export async function prepare(job: Job): Promise<Prepared> {
  const feeds: [string, Tensor][] = [];
  const guesses: Guess[] = [];
  const views: Prepared['view'][] = [];
  const takesSound = job.session.inputs.some(isRateInput);
  for (const [input, source] of givenInputs(job)) {
    const tensor = await makeTensor(input, source, job);
    feeds.push([input.name, tensor]);
    if (source.kind === 'picture')
      views.push({ picture: source.picture, scene: sceneOf(source.picture, tensor, job.pixels) });
    const from = source.kind === 'noise' && takesSound && soundAxis(input) !== undefined ? 'sound' : source.kind;
    if (hasOpenSize(input) && !takesText(input) && (from === 'noise' || from === 'picture' || from === 'sound')) {
      guesses.push({ input, dims: tensor.dims, from });
    }
  }
  return { feeds: Object.fromEntries(feeds), guesses, view: views.length === 1 ? views[0] : undefined };
}
