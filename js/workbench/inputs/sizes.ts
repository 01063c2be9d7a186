// Dims for inputs whose file leaves them open.
import { LanewiseError, pictureShape, type Port } from 'lanewise';

import { soundAxis } from './sound.js';

/** The likeliest first, since a network often runs at several sizes near the one that it was trained at. */
const PICTURE_SIDES = [224, 256, 112, 299, 128, 96, 64, 48, 32, 28, 24, 160, 192, 227, 320, 384, 416, 512, 640, 1024];
const SEQUENCE_LENGTHS = [128, 64, 77, 256, 512, 32, 16, 1, 1024, 3000, 16_000];
/** The longest first: a model may pad a window that is too short, and then answer wrongly rather than fail. */
const WINDOW_LENGTHS = [48_000, 16_000, 8000, 4096, 2048, 1536, 1024, 576, 512, 480, 400, 320, 256, 160];
/** Networks that halve a picture and then double it again need sides that these divide. */
const STRIDES = [32, 64, 128];

const SIZE_ERRORS = ['SHAPE_MISMATCH', 'INPUT_SHAPE', 'INVALID_VALUE', 'LIMIT_EXCEEDED', 'OUT_OF_MEMORY'];

/** Dims by the names of inputs. */
export type Sizes = ReadonlyMap<string, readonly number[]>;

/** An input whose dims were not stated, with those that it was given. */
export interface Guess {
  input: Port;
  dims: readonly number[];
  from: 'noise' | 'picture' | 'sound';
}

const isPicture = (input: Port): boolean => input.dims.length === 4 && pictureShape(input) !== undefined;

/** Whether more than the batch is left open. */
export const hasOpenSize = ({ dims }: Port): boolean =>
  dims.some((size, axis) => typeof size === 'string' && (axis > 0 || dims.length === 1));

function fillDims(input: Port, side: number, length: number): number[] {
  return input.dims.map((size, axis) => {
    if (typeof size === 'number') return size;
    if (isPicture(input) && axis > 0) return side;
    return axis > 0 && axis === input.dims.length - 1 ? length : 1;
  });
}

export const guessDims = (input: Port): number[] => fillDims(input, PICTURE_SIDES[0], SEQUENCE_LENGTHS[0]);

function alternatives({ input, dims, from }: Guess): (readonly number[])[] {
  const withOpen = (size: (axis: number) => number): number[] =>
    dims.map((given, axis) =>
      typeof input.dims[axis] === 'string' && (axis > 0 || dims.length === 1) ? size(axis) : given,
    );
  if (from === 'sound')
    return WINDOW_LENGTHS.map((length) => withOpen((axis) => (axis === soundAxis(input) ? length : 1)));
  if (from === 'noise' && !isPicture(input)) {
    const lastOnly = SEQUENCE_LENGTHS.map((length) => fillDims(input, 0, length));
    return [...lastOnly, ...SEQUENCE_LENGTHS.map((length) => withOpen(() => length))];
  }
  const rounded = STRIDES.map((stride) => withOpen((axis) => stride * Math.max(1, Math.round(dims[axis] / stride))));
  return [...(from === 'picture' ? rounded : []), ...PICTURE_SIDES.map((side) => withOpen(() => side))];
}

/** Whether other dims might have avoided an error. */
export const mayBeOfSize = (error: unknown): boolean =>
  error instanceof LanewiseError && SIZE_ERRORS.includes(error.code);

/** Tries the usual sizes in place of guesses that failed, until `attempt` succeeds with some. */
export async function findWorkingSizes<Result>(
  guesses: readonly Guess[],
  attempt: (sizes: Sizes) => Promise<Result>,
): Promise<Result | undefined> {
  const lists = guesses.map(alternatives);
  const tried = new Set([JSON.stringify(guesses.map(({ dims }) => dims))]);
  for (let turn = 0; lists.some((list) => turn < list.length); turn++) {
    const chosen = lists.map((list, at) => list.at(turn) ?? guesses[at].dims);
    if (tried.has(JSON.stringify(chosen))) continue;
    tried.add(JSON.stringify(chosen));
    const sizes = new Map(guesses.map(({ input }, at) => [input.name, chosen[at]]));
    try {
      return await attempt(sizes);
    } catch (error) {
      if (!mayBeOfSize(error)) throw error;
    }
  }
  return undefined;
}
