import type { ElementType, TensorData } from '../element-types.js';
import { LanewiseError, readingError, showDims } from '../errors.js';
import type { Handle } from '../ffi/references.js';
import { readOptions } from '../options.js';
import { withRuntime } from '../runtime/runtime.js';
import { copyData, countOf, Tensor, type TensorLike } from '../tensor.js';
import { channelWeights } from './channel-weights.js';
import { pictureShape } from './picture-shape.js';
import { PIXEL_RULES, type PixelOptions, type Region } from './pixel-options.js';
import { type Picture, readPicture } from './read-picture.js';

/** A tensor that knows which part of a picture it shows. */
export interface PictureTensor extends Tensor {
  /** In the picture's pixels. With `fit: 'contain'` it reaches beyond the picture. */
  readonly region: Region;
  /** Maps a box in the tensor's pixels onto the picture's. Other properties of the box are kept. */
  toPicture<Box extends Region>(box: Box): Box;
}

function fitRegion(region: Region, aspect: number, fit: PixelOptions['fit'] = 'stretch'): Region {
  if (fit === 'stretch') return region;
  const width = Math[fit === 'cover' ? 'min' : 'max'](region.width, region.height * aspect);
  const height = width / aspect;
  return { x: region.x + (region.width - width) / 2, y: region.y + (region.height - height) / 2, width, height };
}

function withRegion(tensor: Tensor, region: Region, width: number, height: number): PictureTensor {
  const [across, down] = [region.width / width, region.height / height];
  const toPicture = (box: Region): Region => ({
    ...box,
    x: region.x + box.x * across,
    y: region.y + box.y * down,
    width: box.width * across,
    height: box.height * down,
  });
  // Not enumerable, so that the tensor can still be posted to a worker.
  return Object.defineProperties(tensor, {
    region: { value: region, configurable: true },
    toPicture: { value: toPicture, configurable: true },
  }) as PictureTensor;
}

function readTarget(into: TensorLike): Tensor {
  try {
    const checked = new Tensor(into.type as ElementType, into.data, into.dims);
    if (Array.isArray(into.data)) throw new Error('its data must be a typed array.');
    return into instanceof Tensor && Object.isExtensible(into) ? (into as Tensor) : checked;
  } catch (cause) {
    throw readingError('the option "into"', cause, 'INVALID_OPTION');
  }
}

/** `elements` is a view of the wasm heap. An int32 tensor's come as floats. */
function copyOut(type: ElementType, elements: TensorData, target: TensorData | undefined): TensorData {
  if (type === 'int32') {
    const data = target ?? new Int32Array(elements.length);
    for (let i = 0; i < data.length; i++) data[i] = Math.round(elements[i] as number);
    return data;
  }
  (target as Uint8Array | undefined)?.set(elements as Uint8Array);
  return target ?? copyData(type, elements);
}

/** Resizes (bilinearly), normalises, lays out and quantizes a picture in one SIMD pass. */
export async function pixelsToTensor(pixels: Picture, options: PixelOptions = {}): Promise<PictureTensor> {
  options = readOptions('pixelsToTensor', options, PIXEL_RULES);
  const into = options.into && readTarget(options.into);
  const source = await readPicture(pixels);
  const model = into ?? options.input;
  const shape = model && pictureShape(model);
  if (model && !shape)
    throw new LanewiseError('INVALID_OPTION', `no picture fits an input of dims ${showDims(model.dims)}.`);

  const whole = options.region ?? { x: 0, y: 0, width: source.dims[1], height: source.dims[0] };
  const width = options.width ?? shape?.width ?? Math.ceil(whole.width);
  const height = options.height ?? shape?.height ?? Math.ceil(whole.height);
  const channels = options.channels ?? shape?.channels ?? 3;
  const type = options.type ?? options.input?.type ?? into?.type ?? 'float32';
  const channelsFirst = (options.layout ?? shape?.layout) === 'nchw';
  const allDims = channelsFirst ? [1, channels, height, width] : [1, height, width, channels];
  const dims = allDims.slice(-(model?.dims.length ?? 4));
  if (into && (into.type !== type || showDims(into.dims) !== showDims(dims))) {
    const message = `the picture becomes ${type} ${showDims(dims)}, but the option "into" is ${into.type} ${showDims(into.dims)}.`;
    throw new LanewiseError('INVALID_OPTION', message);
  }
  const region = fitRegion(whole, width / height, options.fit);
  const request = {
    x: { size: width, start: region.x, length: region.width },
    y: { size: height, start: region.y, length: region.height },
    type: type === 'int32' ? 'float32' : type,
    channelsFirst,
    channels,
    antialias: options.antialias ?? false,
  };
  const [red, green = red, blue = red] = [options.fill ?? 0].flat();
  const numbers = Float32Array.of(...channelWeights(options, type, channels), red, green, blue);
  const data = await withRuntime((bridge) => {
    let copy: TensorData | undefined;
    bridge.call('picture.convert', source, request, numbers, ({ address }: Handle) => {
      const heap = bridge.heap.view(request.type);
      const start = address / heap.BYTES_PER_ELEMENT;
      copy = copyOut(type, heap.subarray(start, start + countOf(dims)), into?.data);
    });
    return copy;
  });
  return withRegion(into ?? new Tensor(type, data ?? [], dims), region, width, height);
}
