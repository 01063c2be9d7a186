import {
  pictureShape,
  pixelsToTensor,
  type PixelOptions,
  type Pixels,
  type Port,
  type Region,
  type Tensor,
} from 'lanewise';

import { formatNumber } from '../format.js';
import { fitTensor } from './fit-tensor.js';

/** The mean and standard deviation of ImageNet's pictures, which many models expect to be taken out. */
export const IMAGENET = { mean: [123.675, 116.28, 103.53], scale: [1 / 58.395, 1 / 57.12, 1 / 57.375] };

/** Past this share of the pixel values, a quantized input's clipping is no rounding matter. */
const TOLERATED_CLIPPING = 0.1;

export interface Size {
  width: number;
  height: number;
}

/** A picture that a model was given, for laying the results over it. */
export interface Scene extends Size {
  /** The part of the picture that the input covers. */
  region: Region;
  input: Size & { channels: number; layout: 'nhwc' | 'nchw' };
  order?: PixelOptions['order'];
}

export function sceneOf({ width, height }: Size, tensor: Tensor, { fit = 'stretch', order }: PixelOptions): Scene {
  const input = pictureShape(tensor) as Scene['input'];
  const zoom = Math[fit === 'cover' ? 'min' : 'max'](width / input.width, height / input.height);
  const size = fit === 'stretch' ? { width, height } : { width: input.width * zoom, height: input.height * zoom };
  return {
    width,
    height,
    input,
    order,
    region: { x: (width - size.width) / 2, y: (height - size.height) / 2, ...size },
  };
}

const isAll = (numbers: PixelOptions['mean'], value: number): boolean => [numbers].flat().every((one) => one === value);

/** What an input's file says of its pixels, in words. */
export function describeNormalization({ normalization }: Port): string | undefined {
  const list = (numbers: readonly number[]): string =>
    [...new Set(numbers)].map((number) => formatNumber(number)).join(', ');
  return (
    normalization &&
    `the mean ${list(normalization.mean)} and deviation ${list(normalization.std)} that the model's file states`
  );
}

/** Says so, if much of what `mean` and `scale` make of the pixels lies beyond what a quantized input can hold. */
function findClipping({ type, quantization }: Port, { mean = 0, scale = 1 / 255 }: PixelOptions): string | undefined {
  if (!quantization || (type !== 'int8' && type !== 'uint8')) return undefined;
  const lowest = quantization.scales[0] * ((type === 'int8' ? -128 : 0) - quantization.zeroPoints[0]);
  const highest = lowest + 255 * quantization.scales[0];
  const [black, white] = [0, 255].map((pixel) => (pixel - [mean].flat()[0]) * [scale].flat()[0]);
  const clipped = (Math.max(0, lowest - black) + Math.max(0, white - highest)) / (white - black);
  if (!(clipped > TOLERATED_CLIPPING)) return undefined;
  const [given, held] = [
    [black, white],
    [lowest, highest],
  ].map((ends) => ends.map((end) => formatNumber(end, 2)).join(' to '));
  return `the pixels are scaled to ${given}, but the input is quantized for ${held}, so many are clipped.`;
}

/** `pixelsToTensor`, for float16 and float64 too. A quantized input takes "0 to 255" to mean the bytes as they are. */
export async function fitPicture(
  pixels: Pixels,
  input: Port,
  options: PixelOptions,
  note: (text: string) => void,
): Promise<Tensor> {
  if (input.type === 'float16' || input.type === 'float64') {
    return fitTensor(await pixelsToTensor(pixels, { ...options, input: { ...input, type: 'float32' } }), input);
  }
  if (input.quantization && isAll(options.mean ?? 0, 0) && isAll(options.scale, 1)) {
    const bytes = { type: input.type, dims: input.dims };
    return pixelsToTensor(pixels, { ...options, mean: undefined, scale: undefined, input: bytes });
  }
  const clipping = (options.mean ?? options.scale) !== undefined && findClipping(input, options);
  if (clipping) note(clipping);
  return pixelsToTensor(pixels, { ...options, input });
}
