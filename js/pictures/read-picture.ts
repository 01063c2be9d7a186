import { classOf, LanewiseError, readingError, show } from '../errors.js';
import { Tensor } from '../tensor.js';
import { type Drawable, isDrawable, readDrawable } from './drawable.js';

/** An ImageData, or rows of bytes without padding: grey, grey and alpha, RGB or RGBA. Alpha is dropped, unless it alone holds the picture. */
export interface Pixels {
  readonly data: Uint8Array | Uint8ClampedArray;
  readonly width: number;
  readonly height: number;
}

export type Picture = Pixels | Drawable;

function readPixels(pixels: Pixels | undefined): Partial<Pixels> {
  try {
    return { data: pixels?.data, width: pixels?.width, height: pixels?.height };
  } catch (cause) {
    throw readingError('the pixels', cause);
  }
}

/**
 * Without its alpha, a drawing in one colour on a transparent ground would be blank. So it is laid on white, or on
 * black if it is light. Any other picture is told apart within its first pixels, and stays as it is.
 */
function revealStencil(data: Pixels['data'], channels: number): Pixels['data'] {
  if (channels % 2) return data;
  const alpha = channels - 1;
  let isEven = true;
  for (let at = channels; at < data.length; at += channels) {
    for (let colour = 0; colour < alpha; colour++) if (data[at + colour] !== data[colour]) return data;
    isEven &&= data[at + alpha] === data[alpha];
  }
  if (isEven) return data;
  const ground = data.subarray(0, alpha).some((level) => level < 128) ? 255 : 0;
  const opacity = (at: number): number => data[at - (at % channels) + alpha] / 255;
  return Uint8ClampedArray.from(data, (level, at) => ground + (level - ground) * opacity(at));
}

function toByteTensor(pixels: Pixels): Tensor {
  const { data, width = 0, height = 0 } = readPixels(pixels);
  if (!data || !/^Uint8(Clamped)?Array$/.test(classOf(data))) {
    throw new LanewiseError(
      'INVALID_ARGUMENT',
      `a picture must be a video, canvas, image, ImageBitmap, VideoFrame, or { data, width, height } with bytes as data, but got ${show(data ?? pixels)}.`,
    );
  }
  const channels = data.length / width / height;
  if (!Number.isInteger(width) || width < 1 || ![1, 2, 3, 4].includes(channels)) {
    throw new LanewiseError(
      'INVALID_ARGUMENT',
      `${data.length} bytes are not ${show(width)} x ${show(height)} pixels of 1 to 4 channels.`,
    );
  }
  return new Tensor('uint8', revealStencil(data, channels), [height, width, channels]);
}

/** Bytes by row, column and channel. A frame is read at once, so that the caller may close it; an image may take time. */
export function readPicture(picture: Picture): Tensor | Promise<Tensor> {
  if (!isDrawable(picture)) return toByteTensor(picture);
  const pixels = readDrawable(picture);
  return 'data' in pixels ? toByteTensor(pixels) : pixels.then(toByteTensor);
}
