// onnxruntime's conversions between pictures and tensors, with its options. `pixelsToTensor` is the faster way in.
import { LanewiseError, messageOf, show, showDims } from './errors.js';
import { realm } from './host.js';

/** The channels, in their order. */
export type ImageFormat = 'RGB' | 'RGBA' | 'BGR' | 'RBG';
export type ImageTensorLayout = 'NHWC' | 'NCHW';

type PerChannel = number | [number, number, number] | [number, number, number, number];

interface SharedOptions {
  tensorLayout?: ImageTensorLayout;
  /** A byte becomes `(byte + bias) / mean`, and a tensor's value `(value - bias) * mean`. By default 0 and 255. */
  norm?: { bias?: PerChannel; mean?: PerChannel };
}

export interface FromImageOptions extends SharedOptions {
  resizedWidth?: number;
  resizedHeight?: number;
  /** By default RGBA for an `<img>`, and RGB for all else. */
  tensorFormat?: ImageFormat;
  /** As in onnxruntime, these three have no effect. */
  dataType?: 'float32' | 'uint8';
  width?: number;
  height?: number;
}

export interface ToImageOptions extends SharedOptions {
  format?: ImageFormat;
}

interface RgbaPixels {
  readonly data: Uint8ClampedArray;
  readonly width: number;
  readonly height: number;
}

/** The DOM's `ImageData` in a project that has the DOM's types. */
export type ImagePixels = typeof globalThis extends { ImageData: { prototype: infer T } } ? T : RgbaPixels;

/** An `ImageData`, an `<img>`, an `ImageBitmap` or a URL. */
export type ImageSource = string | { readonly width: number; readonly height: number };

interface Elements {
  readonly data: ArrayLike<unknown>;
  readonly dims: readonly number[];
}

function needsBrowser(what: string): never {
  throw new LanewiseError('UNSUPPORTED', `${what} needs a browser. Elsewhere, use pixelsToTensor or an image library.`);
}

/** Calls `visit` with each element's place among the RGBA bytes and in the tensor, and with its channel's numbers. */
function forEachElement(
  pixelCount: number,
  format: ImageFormat,
  { tensorLayout, norm }: SharedOptions,
  visit: (byte: number, element: number, bias: number, mean: number) => void,
): void {
  if (!/^(RGBA?|BGR|RBG)$/.test(format)) {
    throw new LanewiseError('INVALID_OPTION', `a format must be RGB, RGBA, BGR or RBG, but got ${show(format)}.`);
  }
  const [pixelStep, channelStep] = tensorLayout === 'NHWC' ? [format.length, 1] : [1, pixelCount];
  for (let channel = 0; channel < format.length; channel++) {
    const colour = 'RGBA'.indexOf(format[channel]);
    const pick = (given: PerChannel | undefined): number | undefined =>
      Array.isArray(given) ? given.at(colour) : given;
    const [bias, mean] = [pick(norm?.bias) ?? 0, pick(norm?.mean) ?? 255];
    for (let i = 0; i < pixelCount; i++) visit(4 * i + colour, i * pixelStep + channel * channelStep, bias, mean);
  }
}

async function loadImage(url: string): Promise<ImageBitmapSource> {
  if (!realm.Image) return (await fetch(url)).blob();
  const image = Object.assign(new Image(), { crossOrigin: 'anonymous', src: url });
  await image.decode();
  return image;
}

async function readPixels(source: ImageSource, options: FromImageOptions): Promise<RgbaPixels> {
  const given = typeof source === 'string' ? undefined : source;
  const [width, height] = [options.resizedWidth ?? given?.width, options.resizedHeight ?? given?.height];
  if (given && 'data' in given && width === given.width && height === given.height) return given as RgbaPixels;
  if (!realm.OffscreenCanvas) needsBrowser('decoding or resizing a picture');
  const bitmap = await createImageBitmap(given ? (given as ImageBitmapSource) : await loadImage(source as string));
  const canvas = new OffscreenCanvas(width ?? bitmap.width, height ?? bitmap.height);
  const context = canvas.getContext('2d') as OffscreenCanvasRenderingContext2D;
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return context.getImageData(0, 0, canvas.width, canvas.height);
}

export async function elementsOfImage(
  source: ImageSource,
  options: FromImageOptions = {},
): Promise<[data: Float32Array, dims: number[]]> {
  const {
    data: bytes,
    width,
    height,
  } = await readPixels(source, options).catch((cause: unknown) => {
    if (cause instanceof LanewiseError) throw cause;
    throw new LanewiseError('INVALID_ARGUMENT', `could not read ${show(source)} as a picture: ${messageOf(cause)}`, {
      cause,
    });
  });
  if (bytes.length !== 4 * width * height) {
    throw new LanewiseError('INVALID_ARGUMENT', `${bytes.length} bytes are not ${width} x ${height} RGBA pixels.`);
  }
  const format =
    options.tensorFormat ?? (realm.HTMLImageElement && source instanceof HTMLImageElement ? 'RGBA' : 'RGB');
  const data = new Float32Array(width * height * format.length);
  forEachElement(width * height, format, options, (byte, element, bias, mean) => {
    data[element] = (bytes[byte] + bias) / mean;
  });
  return [
    data,
    options.tensorLayout === 'NHWC' ? [1, height, width, format.length] : [1, format.length, height, width],
  ];
}

export function toImageData({ data, dims }: Elements, options: ToImageOptions = {}): ImagePixels {
  const { format = 'RGB', tensorLayout = 'NCHW' } = options;
  const [channels, height, width] = tensorLayout === 'NHWC' ? [dims[3], dims[1], dims[2]] : dims.slice(1);
  if (dims.length !== 4 || channels < format.length || (tensorLayout === 'NHWC' && channels > format.length)) {
    throw new LanewiseError(
      'INVALID_ARGUMENT',
      `dims ${showDims(dims)} are no ${format} picture in the layout ${tensorLayout}.`,
    );
  }
  if (!realm.ImageData) needsBrowser('making a picture');
  const bytes = new Uint8ClampedArray(4 * width * height).fill(255);
  forEachElement(width * height, format, options, (byte, element, bias, mean) => {
    bytes[byte] = (Number(data[element]) - bias) * mean;
  });
  return new ImageData(bytes, width, height);
}

export function toDataURL(tensor: Elements, options?: ToImageOptions): string {
  if (!realm.document) needsBrowser('toDataURL');
  const image = toImageData(tensor, options);
  const canvas = Object.assign(document.createElement('canvas'), { width: image.width, height: image.height });
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas.toDataURL();
}
