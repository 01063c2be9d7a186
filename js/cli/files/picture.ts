import { pictureShape, pixelsToTensor, type PixelOptions, type Port, type Tensor } from 'lanewise';

import { formatDims } from '../../workbench/format.js';
import { note } from '../terminal.js';

const SHARP_FITS = { stretch: 'fill', cover: 'cover', contain: 'contain' } as const;

/** Turns the picture upright, lays it on white, and fits it to `input`. */
export async function readPicture(bytes: Uint8Array, input: Port, options: PixelOptions): Promise<Tensor> {
  const shape = pictureShape(input);
  if (!shape) throw new Error(`"${input.name}" has dims ${formatDims(input.dims)}, which no picture fits.`);
  if (input.type === 'float32' && options.mean === undefined && options.scale === undefined) {
    note('pixels go in from 0 to 1. For a model that expects otherwise, use --mean and --scale, or --imagenet.');
  }
  const { default: sharp } = await import('sharp');
  // The decoder resizes: it averages the pixels of a large photo, of which bilinear sampling would see only a few.
  const { data, info } = await sharp(bytes, { autoOrient: true })
    .flatten({ background: 'white' })
    .resize({ width: shape.width, height: shape.height, fit: SHARP_FITS[options.fit ?? 'stretch'], kernel: 'linear' })
    .raw()
    .toBuffer({ resolveWithObject: true });
  return pixelsToTensor({ data, width: info.width, height: info.height }, { ...options, input });
}
