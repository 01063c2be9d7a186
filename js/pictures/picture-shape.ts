import type { ElementType } from '../element-types.js';
import type { Quantization } from '../quantization.js';

/** How a model's file says that a value from 0 to 255 becomes its input: `(value - mean) / std`, by channel or for all. */
export interface Normalization {
  readonly mean: readonly number[];
  readonly std: readonly number[];
}

/** One of a session's inputs, or an object like it. */
export interface PictureInput {
  readonly type: ElementType;
  readonly dims: readonly (number | string)[];
  readonly quantization?: Quantization;
  readonly normalization?: Normalization;
}

export interface PictureShape {
  layout: 'nhwc' | 'nchw';
  channels: 1 | 3;
  /** Undefined where the model takes any. */
  width?: number;
  height?: number;
}

/** How a picture lies in an input's dims; undefined if none can. The batch axis or a grey one may be absent. */
export function pictureShape({ dims }: Pick<PictureInput, 'dims'>): PictureShape | undefined {
  const fixed = (size: number | string): number | undefined => (typeof size === 'number' ? size : undefined);
  const isChannels = (size: number | string): size is 1 | 3 => size === 1 || size === 3;
  if (dims.length !== 3 && (dims.length !== 4 || (fixed(dims[0]) ?? 1) !== 1)) return undefined;
  const [a, b, c] = dims.slice(-3);
  if (isChannels(c)) return { layout: 'nhwc', channels: c, height: fixed(a), width: fixed(b) };
  const first = dims.length === 3 ? (fixed(a) ?? 1) : a;
  return isChannels(first) ? { layout: 'nchw', channels: first, height: fixed(b), width: fixed(c) } : undefined;
}
