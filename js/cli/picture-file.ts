import type { Sharp } from 'sharp';

import { rangeOf } from '../workbench/elements.js';
import { formatNumber } from '../workbench/format.js';
import type { Picture } from '../workbench/job.js';
import { reading } from './reading.js';
import { note } from './terminal.js';

const SHARP_FITS = { stretch: 'fill', cover: 'cover', contain: 'contain' } as const;
const FORMATS = 'PNG, JPEG, WebP, GIF, TIFF or AVIF';

/** Float and wide integer pixels have no fixed white, and the decoder would take 1 for nearly black. */
async function toBytes(image: Sharp, space: string, isFloat: boolean): Promise<Sharp> {
  const { default: sharp } = await import('sharp');
  const { data, info } = await image
    .pipelineColourspace(space)
    .toColourspace(space)
    .raw({ depth: 'float' })
    .toBuffer({ resolveWithObject: true });
  const values = new Float32Array(new Uint8Array(data).buffer);
  const { min, max } = rangeOf(values);
  const white = [...(isFloat ? [1] : []), 255].find((level) => max <= 1.05 * level && min >= -0.05 * level);
  if (!white) {
    throw new Error(
      `its pixels go from ${formatNumber(min)} to ${formatNumber(max)}, so white is unknown. Save it with 8 or 16 bits, or as a .npy file.`,
    );
  }
  note(`a picture of ${isFloat ? 'floats' : 'wide integers'} is taken to go from 0 to ${white}.`);
  const { width, height, channels } = info;
  return sharp(
    Uint8ClampedArray.from(values, (value) => (255 * value) / white),
    { raw: { width, height, channels } },
  );
}

/** White, except behind a drawing that would be lost in it. */
async function groundOf(image: Sharp, hasAlpha: boolean): Promise<string> {
  if (!hasAlpha) return 'white';
  const levels = (background: string): Promise<Buffer> => image.clone().flatten({ background }).raw().toBuffer();
  const isLost = (await levels('white')).every((level) => level === 255) && (await levels('black')).some(Boolean);
  return isLost ? 'black' : 'white';
}

export async function decodePicture(path: string, bytes: Uint8Array): Promise<Picture> {
  const { default: sharp } = await import('sharp');
  if (bytes.length === 0) throw new Error('it is empty.');
  let image = sharp(bytes, { autoOrient: true });
  const { depth, space, autoOrient, hasAlpha } = await image.metadata().catch((error: Error) => {
    if (!error.message.includes('unsupported image format')) throw error;
    const what = bytes[0] === 0x42 && bytes[1] === 0x4d ? 'it is a BMP picture' : 'it is not a known kind of picture';
    throw new Error(`${what}. Convert it to ${FORMATS}.`);
  });
  if (depth !== 'uchar' && depth !== 'ushort')
    image = await toBytes(image, space, depth === 'float' || depth === 'double');
  return {
    ...autoOrient,
    async resize(size, fit = 'stretch') {
      const resized = image
        .clone()
        .flatten({ background: await reading(path, () => groundOf(image, hasAlpha)) })
        .resize({ ...size, fit: SHARP_FITS[fit], kernel: 'linear' });
      const { data, info } = await reading(path, () => resized.raw().toBuffer({ resolveWithObject: true }));
      return { data, width: info.width, height: info.height };
    },
  };
}
