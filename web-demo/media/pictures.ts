import type { Pixels } from 'lanewise';

import type { Size } from '../../js/workbench/inputs/picture.js';
import type { Picture } from '../../js/workbench/job.js';
import { element } from '../page/dom.js';

const scratch = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });

/** The pixels of `source` at the given size, on a ground of that colour. */
export function readPixels(source: CanvasImageSource, { width, height }: Size, ground = 'white'): ImageData {
  if (!scratch) throw new Error('This browser cannot draw pictures.');
  Object.assign(scratch.canvas, { width, height });
  Object.assign(scratch, { fillStyle: ground, imageSmoothingQuality: 'medium' });
  scratch.fillRect(0, 0, width, height);
  scratch.drawImage(source, 0, 0, width, height);
  return scratch.getImageData(0, 0, width, height);
}

export interface PagePicture extends Picture {
  /** At its own size. */
  pixels: ImageData;
}

/** Decodes a picture upright. Its own size is at most `longestSide`, but it is resized from all of its pixels. */
export async function decodePicture(file: File, longestSide: number): Promise<PagePicture> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a picture that this browser can read. Try a PNG or a JPEG.`);
  });
  const zoom = Math.min(1, longestSide / Math.max(bitmap.width, bitmap.height));
  const size = { width: Math.ceil(bitmap.width * zoom), height: Math.ceil(bitmap.height * zoom) };
  // A white drawing on a transparent ground would be lost in white.
  const ground = readPixels(bitmap, size).data.every((level) => level === 255) ? 'black' : 'white';
  return {
    ...size,
    pixels: readPixels(bitmap, size, ground),
    resize: async (wanted) => readPixels(bitmap, wanted, ground),
  };
}

/** `pixels` are RGBA. */
export function paint({ data, width, height }: Pixels, canvas = element('canvas')): HTMLCanvasElement {
  Object.assign(canvas, { width, height, hidden: false });
  canvas.getContext('2d')?.putImageData(new ImageData(data as Uint8ClampedArray<ArrayBuffer>, width, height), 0, 0);
  return canvas;
}
