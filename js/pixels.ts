import type { ElementType } from './element-types.js';
import { classOf, LanewiseError, readingError, show, showDims } from './errors.js';
import { positiveInteger, readOptions, type Rule } from './options.js';
import type { Quantization } from './quantization.js';
import { withRuntime } from './runtime/runtime.js';
import { Tensor } from './tensor.js';

/** An ImageData, or rows of bytes without padding: grey, grey and alpha, RGB or RGBA. Alpha is ignored. */
export interface Pixels {
  readonly data: Uint8Array | Uint8ClampedArray;
  readonly width: number;
  readonly height: number;
}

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

/** In the picture's pixels. What lies beyond the picture is black. */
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
  order?: 'rgb' | 'bgr';
  /** The part of the picture to take. */
  region?: Region;
  /** Where the aspect ratios differ, `cover` crops and `contain` widens the region, both about its centre. */
  fit?: 'stretch' | 'cover' | 'contain';
}

/** ITU-R BT.601. */
const LUMA = [0.299, 0.587, 0.114];
/** In steps of a quantized input: what is only rounding, and what a calibration that never saw black or white leaves. */
const SLACK = { rounding: 2, range: 32 };

const oneOf = (...choices: unknown[]): Rule => [choices.map(show).join(' or '), (value) => choices.includes(value)];
const perChannel: Rule = ['a number, or one for each channel', (value) => [value].flat().every(Number.isFinite)];
const isRegion = ({ x, y, width, height }: Region): boolean =>
  [x, y, width, height].every(Number.isFinite) && width > 0 && height > 0;

const RULES: Record<keyof PixelOptions, Rule> = {
  input: ["one of a session's inputs", (value) => Array.isArray((value as Partial<PictureInput> | null)?.dims)],
  width: positiveInteger,
  height: positiveInteger,
  layout: oneOf('nhwc', 'nchw'),
  channels: oneOf(1, 3),
  type: oneOf('float32', 'uint8', 'int8', 'int32'),
  mean: perChannel,
  scale: perChannel,
  order: oneOf('rgb', 'bgr'),
  region: ['{ x, y, width, height }, and not empty', (value) => value !== null && isRegion(value as Region)],
  fit: oneOf('stretch', 'cover', 'contain'),
};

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

function readPixels(pixels: Pixels | undefined): Partial<Pixels> {
  try {
    return { data: pixels?.data, width: pixels?.width, height: pixels?.height };
  } catch (cause) {
    throw readingError('the pixels', cause);
  }
}

function toByteTensor(pixels: Pixels): Tensor {
  const { data, width = 0, height = 0 } = readPixels(pixels);
  if (!data || !/^Uint8(Clamped)?Array$/.test(classOf(data))) {
    throw new LanewiseError(
      'INVALID_ARGUMENT',
      `pixels must be { data, width, height } with bytes as data, but got ${show(data ?? pixels)}.`,
    );
  }
  const channels = data.length / width / height;
  if (!Number.isInteger(width) || width < 1 || ![1, 2, 3, 4].includes(channels)) {
    throw new LanewiseError(
      'INVALID_ARGUMENT',
      `${data.length} bytes are not ${show(width)} x ${show(height)} pixels of 1 to 4 channels.`,
    );
  }
  return new Tensor('uint8', data, [height, width, channels]);
}

function fitRegion(region: Region, aspect: number, fit: PixelOptions['fit'] = 'stretch'): Region {
  if (fit === 'stretch') return region;
  const width = Math[fit === 'cover' ? 'min' : 'max'](region.width, region.height * aspect);
  const height = width / aspect;
  return { x: region.x + (region.width - width) / 2, y: region.y + (region.height - height) / 2, width, height };
}

/**
 * The `mean` and `scale` that the input's file gives, unless the caller gives either. A quantized file means "take the
 * bytes as they are" when its values come to that, or when they would push the pixels out of the type's range.
 */
function declaredScaling(
  { input, mean, scale }: PixelOptions,
  type: ElementType,
): Pick<PixelOptions, 'mean' | 'scale'> {
  if (!input?.normalization || mean !== undefined || scale !== undefined) return {};
  const declared = { mean: input.normalization.mean, scale: input.normalization.std.map((std) => 1 / std) };
  if (type === 'float32') return declared;
  if (!input.quantization) return {};
  const { scales, zeroPoints } = input.quantization;
  const toByte = (value: number): number =>
    ((value - declared.mean[0]) * declared.scale[0]) / scales[0] + zeroPoints[0] + (type === 'int8' ? 128 : 0);
  const overshoots = [-toByte(0), toByte(255) - 255];
  const isIdentity = overshoots.every((steps) => Math.abs(steps) <= SLACK.rounding);
  return isIdentity || overshoots.some((steps) => steps > SLACK.range) ? {} : declared;
}

/** For each channel, what red, green, blue and 1 contribute to it. */
function channelWeights(options: PixelOptions, type: ElementType, channels: number): Float32Array {
  // Unless told how the model's real numbers come about, an integer input takes the pixels over its whole range.
  const raw = type !== 'float32' && options.mean === undefined && options.scale === undefined;
  const { scales = [1], zeroPoints = [0] } =
    (raw || type === 'float32' ? undefined : options.input?.quantization) ?? {};
  const lists = {
    mean: [options.mean ?? (raw && type === 'int8' ? 128 : 0)].flat(),
    scale: [options.scale ?? (raw ? 1 : 1 / 255)].flat(),
    quantization: scales,
  };
  for (const [name, { length }] of Object.entries(lists)) {
    if (length !== 1 && length !== channels) {
      throw new LanewiseError(
        'INVALID_OPTION',
        `"${name}" has ${length} numbers, but the tensor has ${channels} channel(s).`,
      );
    }
  }
  const weights = new Float32Array(12);
  for (let channel = 0; channel < channels; channel++) {
    const at = (list: readonly number[]): number => list[channel % list.length];
    const gain = at(lists.scale) / at(scales);
    const colour = options.order === 'bgr' ? 2 - channel : channel;
    const mix = channels === 1 ? LUMA : [0, 1, 2].map((index) => Number(index === colour));
    weights.set([...mix.map((share) => share * gain), at(zeroPoints) - at(lists.mean) * gain], channel * 4);
  }
  return weights;
}

/** Resizes (bilinearly), normalises, lays out and quantizes a picture in one SIMD pass. */
export async function pixelsToTensor(pixels: Pixels, options: PixelOptions = {}): Promise<Tensor> {
  options = readOptions('pixelsToTensor', options, RULES);
  const source = toByteTensor(pixels);
  const { input } = options;
  const shape = input && pictureShape(input);
  if (input && !shape)
    throw new LanewiseError('INVALID_OPTION', `no picture fits an input of dims ${showDims(input.dims)}.`);

  const whole = options.region ?? { x: 0, y: 0, width: source.dims[1], height: source.dims[0] };
  const width = options.width ?? shape?.width ?? Math.ceil(whole.width);
  const height = options.height ?? shape?.height ?? Math.ceil(whole.height);
  const channels = options.channels ?? shape?.channels ?? 3;
  const type = options.type ?? input?.type ?? 'float32';
  const region = fitRegion(whole, width / height, options.fit);
  const request = {
    x: { size: width, start: region.x, length: region.width },
    y: { size: height, start: region.y, length: region.height },
    type: type === 'int32' ? 'float32' : type,
    channelsFirst: (options.layout ?? shape?.layout) === 'nchw',
    channels,
  };
  const weights = channelWeights({ ...options, ...declaredScaling(options, type) }, type, channels);
  const { data, dims } = await withRuntime(
    (bridge) => bridge.call('picture.toTensor', source, request, weights) as Tensor,
  );
  const elements = type === 'int32' ? Int32Array.from(data as Float32Array, Math.round) : data;
  return new Tensor(type, elements, dims.slice(-(input?.dims.length ?? 4)));
}
