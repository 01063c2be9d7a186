import { classOf, LanewiseError, readingError, show } from '../errors.js';
import { Tensor } from '../tensor.js';
import { type Drawable, isDrawable, readDrawable } from './drawable.js';

/** An ImageData, or rows of bytes without padding: grey, grey and alpha, RGB or RGBA. Alpha is ignored. */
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
  return new Tensor('uint8', data, [height, width, channels]);
}

/** Bytes by row, column and channel. A frame is read at once, so that the caller may close it; an image may take time. */
export function readPicture(picture: Picture): Tensor | Promise<Tensor> {
  if (!isDrawable(picture)) return toByteTensor(picture);
  const pixels = readDrawable(picture);
  return 'data' in pixels ? toByteTensor(pixels) : pixels.then(toByteTensor);
}
