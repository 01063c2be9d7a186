// Gets the pixels out of what a browser can draw.
import { classOf, LanewiseError, messageOf } from '../errors.js';

/** A video, image, canvas, `ImageBitmap` or `VideoFrame`, spelt so that a program without the DOM's types compiles. */
export type Drawable =
  | { readonly videoWidth: number }
  | { readonly naturalWidth: number }
  | { readonly displayWidth: number }
  | { readonly width: number; readonly getContext: unknown }
  | { readonly width: number; close(): void };

interface Kind {
  size: readonly [width: string, height: string];
  /** What it means that the size is 0. */
  whenEmpty: string;
}

const CANVAS: Kind = {
  size: ['width', 'height'],
  whenEmpty: 'the canvas has no pixels. Give it a width and a height.',
};
const KINDS: Partial<Record<string, Kind>> = {
  HTMLVideoElement: {
    size: ['videoWidth', 'videoHeight'],
    whenEmpty: 'the video has no frame yet. Await its play(), or wait for its "loadeddata" event.',
  },
  HTMLImageElement: {
    size: ['naturalWidth', 'naturalHeight'],
    whenEmpty: 'the image did not load, or has no size of its own. Check its src.',
  },
  HTMLCanvasElement: CANVAS,
  OffscreenCanvas: CANVAS,
  ImageBitmap: { size: ['width', 'height'], whenEmpty: 'the ImageBitmap has been closed or transferred.' },
  VideoFrame: { size: ['displayWidth', 'displayHeight'], whenEmpty: 'the VideoFrame has been closed or transferred.' },
};
const TAINTED =
  'the picture is from another origin, or is a canvas that such a picture has tainted, so the browser hides its ' +
  'pixels. Set crossOrigin = "anonymous" on the image or video before its src, and serve it with CORS headers.';
/** A video's frames reuse one canvas, but that of a large photo is not worth its memory. */
const MAX_KEPT_PIXELS = 3840 * 2160;

let spare: OffscreenCanvas | undefined;

export function isDrawable(value: unknown): value is Drawable {
  return Object.hasOwn(KINDS, classOf(value));
}

function draw(source: Drawable): ImageData {
  const { size, whenEmpty } = KINDS[classOf(source)] ?? CANVAS;
  const [width, height] = size.map((name) => (source as unknown as Record<string, number>)[name]);
  const hasOnlyMetadata = (source as Partial<HTMLVideoElement>).readyState === 1;
  if (!width || !height || hasOnlyMetadata) throw new LanewiseError('INVALID_ARGUMENT', whenEmpty);
  const canvas = spare?.width === width && spare.height === height ? spare : new OffscreenCanvas(width, height);
  // Until it has proved untainted, which would be for good.
  spare = undefined;
  try {
    const context = canvas.getContext('2d', { willReadFrequently: true });
    if (!context) throw new Error('the browser gave no canvas');
    const layOn = (ground: string): ImageData => {
      context.fillStyle = ground;
      context.fillRect(0, 0, width, height);
      context.drawImage(source as CanvasImageSource, 0, 0, width, height);
      return context.getImageData(0, 0, width, height);
    };
    // A canvas keeps no colour where it is transparent. Dark strokes on it would be lost in black, and white in white.
    let pixels = layOn('white');
    if (pixels.data.every((level) => level === 255)) {
      const onBlack = layOn('black');
      if (onBlack.data.some((level, at) => level > 0 && at % 4 < 3)) pixels = onBlack;
    }
    if (width * height <= MAX_KEPT_PIXELS) spare = canvas;
    return pixels;
  } catch (cause) {
    const isTainted = (cause as Error).name === 'SecurityError';
    const message = isTainted
      ? TAINTED
      : `could not read a picture of ${width} x ${height} pixels: ${messageOf(cause)}`;
    throw new LanewiseError('INVALID_ARGUMENT', message, { cause });
  }
}

/** Waits only for an image that is still loading. */
export function readDrawable(source: Drawable): ImageData | Promise<ImageData> {
  const image = source as HTMLImageElement;
  if (classOf(source) !== 'HTMLImageElement' || image.complete) return draw(source);
  const read = (): ImageData => draw(source);
  return image.decode().then(read, read);
}
