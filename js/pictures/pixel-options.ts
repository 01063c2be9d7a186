import { show } from '../errors.js';
import { flag, positiveInteger, type Rule, rule } from '../options.js';
import { isTensorLike, type TensorLike } from '../tensor.js';
import type { PictureInput, PictureShape } from './picture-shape.js';

/** A rectangle in pixels, from its top left corner. */
export interface Region {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface PixelOptions extends Partial<PictureShape> {
  /** Gives the size, layout, channels, type, normalisation and quantization, where the other options do not. */
  input?: PictureInput;
  type?: 'float32' | 'uint8' | 'int8' | 'int32';
  /** A value from 0 to 255 becomes `(value - mean) * scale`. One number, or one for each channel of the tensor. */
  mean?: number | readonly number[];
  scale?: number | readonly number[];
  /** In place of `scale`, to divide by. Values below 1 mean that this and `mean` are for pixels from 0 to 1. */
  std?: number | readonly number[];
  order?: 'rgb' | 'bgr';
  /** The part of the picture to take. */
  region?: Region;
  /** Where the aspect ratios differ, `cover` crops and `contain` widens the region, both about its centre. */
  fit?: 'stretch' | 'cover' | 'contain';
  /** The colour of what lies beyond the picture: a grey, or red, green and blue, from 0 to 255. By default black. */
  fill?: number | readonly number[];
  /** Whether to average when shrinking, as PIL's bilinear filter does. */
  antialias?: boolean;
  /** A tensor to write into and return. It gives the size, layout, channels and type. */
  into?: TensorLike;
}

const oneOf = (...choices: unknown[]): Rule => [choices.map(show).join(' or '), (value) => choices.includes(value)];
const perChannel: Rule = [
  'a number, or one for each channel',
  (value: unknown): boolean => [value].flat().every(Number.isFinite),
];
const isPositive = (value: unknown): boolean => Number.isFinite(value) && Number(value) > 0;
const isColour = (parts: unknown[]): boolean =>
  [1, 3].includes(parts.length) && parts.every((part) => typeof part === 'number' && part >= 0 && part <= 255);
const isRegion = ({ x, y, width, height }: Region): boolean =>
  [x, y, width, height].every(Number.isFinite) && width > 0 && height > 0;

export const PIXEL_RULES: Record<keyof PixelOptions, Rule> = {
  input: rule("one of a session's inputs", (value) => Array.isArray((value as Partial<PictureInput> | null)?.dims)),
  width: positiveInteger,
  height: positiveInteger,
  layout: oneOf('nhwc', 'nchw'),
  channels: oneOf(1, 3),
  type: oneOf('float32', 'uint8', 'int8', 'int32'),
  mean: perChannel,
  scale: perChannel,
  std: rule('a positive number, or one for each channel', (value: unknown): boolean =>
    [value].flat().every(isPositive),
  ),
  order: oneOf('rgb', 'bgr'),
  region: rule('{ x, y, width, height }, and not empty', (value) => value !== null && isRegion(value as Region)),
  fit: oneOf('stretch', 'cover', 'contain'),
  fill: rule('one number or three, from 0 to 255', (value) => isColour([value].flat())),
  antialias: flag,
  into: ['a Tensor', isTensorLike],
};
