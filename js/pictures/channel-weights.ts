import type { ElementType } from '../element-types.js';
import { LanewiseError } from '../errors.js';
import type { PixelOptions } from './pixel-options.js';

/** ITU-R BT.601. */
const LUMA = [0.299, 0.587, 0.114];
/** In steps of a quantized input: what is only rounding, and what a calibration that never saw black or white leaves. */
const SLACK = { rounding: 2, range: 32 };

type Scaling = Pick<PixelOptions, 'mean' | 'scale'>;

/**
 * The `mean` and `scale` that `std` stands for. Both conventions are common: MediaPipe's 127.5 is in bytes, and
 * torchvision's 0.229 is for pixels from 0 to 1. No deviation in bytes is below 1, so they cannot be confused.
 */
function scalingOfDeviation(std: readonly number[], { mean = 0, scale }: PixelOptions): Scaling {
  if (scale !== undefined) throw new LanewiseError('INVALID_OPTION', 'give the option "std" or "scale", not both.');
  const means = [mean].flat();
  const unit = std.every((value) => value < 1) ? 255 : 1;
  if (unit === 255 && means.some((value) => value > 1)) {
    throw new LanewiseError(
      'INVALID_OPTION',
      '"std" is for pixels from 0 to 1, but "mean" is for 0 to 255. Give both in one unit, as 0.5 and 0.5 or 127.5 and 127.5.',
    );
  }
  return { mean: means.map((value) => value * unit), scale: std.map((value) => 1 / (value * unit)) };
}

/**
 * The `mean` and `scale` that the input's file gives, unless the caller gives either. A quantized file means "take the
 * bytes as they are" when its values come to that, or when they would push the pixels out of the type's range.
 */
function declaredScaling({ input, mean, scale }: PixelOptions, type: ElementType): Scaling {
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
export function channelWeights(given: PixelOptions, type: ElementType, channels: number): Float32Array {
  const scaling =
    given.std === undefined ? declaredScaling(given, type) : scalingOfDeviation([given.std].flat(), given);
  const options = { ...given, ...scaling };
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
        `"${name === 'scale' && given.std ? 'std' : name}" has ${length} numbers, but the tensor has ${channels} channel(s).`,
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
