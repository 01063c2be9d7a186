import { describe, expect, test } from '@jest/globals';
import { pictureShape, pixelsToTensor, type PixelOptions, type Pixels } from 'lanewise';

const RAW = { mean: 0, scale: 1 };
const picture = (width: number, height: number, ...bytes: number[]): Pixels => ({
  width,
  height,
  data: Uint8Array.from(bytes),
});
const convert = async (pixels: Pixels, options: PixelOptions) =>
  Array.from((await pixelsToTensor(pixels, options)).data as Float32Array);

/** Bilinear sampling with pixel centres at halves, as a sum of tent functions. */
function sample({ data, width, height }: Pixels, channel: number, x: number, y: number): number {
  const tent = (at: number, index: number, size: number) =>
    Math.max(0, 1 - Math.abs(Math.min(Math.max(at - 0.5, 0), size - 1) - index));
  let sum = 0;
  for (let pixel = 0; pixel < width * height; pixel++) {
    const weight = tent(x, pixel % width, width) * tent(y, Math.floor(pixel / width), height);
    sum += weight * data[(pixel * data.length) / width / height + channel];
  }
  return sum;
}

test.each([1, 2, 3, 4].flatMap((channels) => (['nhwc', 'nchw'] as const).map((layout) => [channels, layout] as const)))(
  'resizes and normalises %i channels into %s',
  async (channels, layout) => {
    const [mean, scale] = [
      [10, 20, 30],
      [0.5, 0.25, 2],
    ];
    for (const [fromWidth, fromHeight, width, height] of [
      [13, 7, 5, 9],
      [1, 1, 3, 2],
      [4, 9, 11, 1],
    ]) {
      const bytes = Array.from({ length: fromWidth * fromHeight * channels }, (_, index) => (index * 97 + 5) % 256);
      const source = picture(fromWidth, fromHeight, ...bytes);
      const { data, dims } = await pixelsToTensor(source, { width, height, layout, mean, scale });
      expect(dims).toEqual(layout === 'nhwc' ? [1, height, width, 3] : [1, 3, height, width]);
      for (let index = 0; index < data.length; index++) {
        const area = width * height;
        const [pixel, channel] =
          layout === 'nhwc' ? [Math.floor(index / 3), index % 3] : [index % area, Math.floor(index / area)];
        const [x, y] = [
          (((pixel % width) + 0.5) * fromWidth) / width,
          ((Math.floor(pixel / width) + 0.5) * fromHeight) / height,
        ];
        expect(data[index]).toBeCloseTo(
          (sample(source, channels < 3 ? 0 : channel, x, y) - mean[channel]) * scale[channel],
          3,
        );
      }
    }
  },
);

test('floats run from 0 to 1 by default, and the channels can be swapped or made grey', async () => {
  const orange = picture(1, 1, 255, 102, 0, 7);
  expect(await convert(orange, {})).toEqual([1, expect.closeTo(0.4), 0]);
  expect(await convert(orange, { ...RAW, order: 'bgr' })).toEqual([0, 102, 255]);
  expect(await convert(orange, { ...RAW, channels: 1 })).toEqual([expect.closeTo(0.299 * 255 + 0.587 * 102)]);
});

test('an integer input takes the pixels over its whole range, or quantizes what mean and scale give', async () => {
  const source = picture(1, 1, 0, 101, 255);
  const quantization = { scales: [0.5], zeroPoints: [-10], axis: 0 };
  const input = { type: 'int8', dims: [1, 1, 1, 3], quantization } as const;
  expect(await convert(source, { input })).toEqual([-128, -27, 127]);
  expect(await convert(source, { type: 'uint8' })).toEqual([0, 101, 255]);
  expect(await convert(source, { type: 'int32' })).toEqual([0, 101, 255]);
  // The reals -100, 1 and 155 are -200, 2 and 310 steps.
  expect(await convert(source, { input, mean: 100, scale: 1 })).toEqual([-128, -8, 127]);
  expect(await convert(picture(1, 1, 1, 3, 5), { type: 'uint8', scale: 0.5 })).toEqual([0, 2, 2]);
});

test('cover crops, contain pads with black, and a region may leave the picture', async () => {
  const row = picture(3, 1, 10, 20, 30);
  const grey = { ...RAW, channels: 1 } as const;
  const near = (...values: number[]) => values.map((value) => expect.closeTo(value));
  expect(await convert(row, { ...grey, width: 1, height: 1, fit: 'cover' })).toEqual(near(20));
  expect(await convert(row, { ...grey, width: 3, height: 3, fit: 'contain' })).toEqual(
    near(0, 0, 0, 10, 20, 30, 0, 0, 0),
  );
  expect(await convert(row, { ...grey, region: { x: 1, y: 0, width: 3, height: 1 } })).toEqual(near(20, 30, 0));
  expect(await convert(row, { ...grey, width: 1, region: { x: 1e300, y: 0, width: 1e300, height: 1 } })).toEqual([0]);
});

test("an input's dims give the layout and the size", async () => {
  expect(pictureShape({ dims: ['batch', 3, 240, 320] })).toEqual({
    layout: 'nchw',
    channels: 3,
    height: 240,
    width: 320,
  });
  expect(pictureShape({ dims: [1, 224, 200, 3] })).toEqual({ layout: 'nhwc', channels: 3, height: 224, width: 200 });
  expect(pictureShape({ dims: [1, 1000] })).toBeUndefined();
  const dimsFor = async (...dims: (number | string)[]) =>
    (await pixelsToTensor(picture(2, 1, 1, 2), { input: { type: 'float32', dims } })).dims;
  expect(await dimsFor(1, 28, 28)).toEqual([1, 28, 28]);
  expect(await dimsFor(1, 3, '?', '?')).toEqual([1, 3, 1, 2]);
});

test.each<[unknown, unknown, RegExp]>([
  [picture(2, 2, 1, 2, 3), {}, /3 bytes are not 2 x 2 pixels/],
  [picture(0, 0), {}, /0 bytes are not/],
  [{ data: [1], width: 1, height: 1 }, {}, /bytes as data/],
  [undefined, {}, /bytes as data/],
  [picture(1, 1, 1), { widht: 1 }, /no option "widht"/],
  [picture(1, 1, 1), { mean: [1, 2] }, /"mean" has 2 numbers/],
  [picture(1, 1, 1), { scale: NaN }, /"scale" must be/],
  [picture(1, 1, 1), { width: 2 ** 32 + 1 }, /from 1 to 65536/],
  [picture(1, 1, 1), { width: 65536, height: 65536 }, /65536/],
  [picture(1, 1, 1), { input: { type: 'float32', dims: [1, 10] } }, /no picture fits/],
  [picture(1, 1, 1), { input: { type: 'int64', dims: [1, 1, 1, 3] } }, /not int64/],
])('refuses %j with %j', async (pixels, options, message) => {
  const failure = pixelsToTensor(pixels as Pixels, options as PixelOptions);
  await expect(failure).rejects.toMatchObject({ name: 'LanewiseError', message: expect.stringMatching(message) });
});

describe("a file's normalisation", () => {
  const grey = { data: Uint8Array.of(0, 100, 255), width: 3, height: 1 };
  const convert = async (input: object, options = {}) => {
    const described = { type: 'float32', dims: [1, 1, 3, 1], ...input } as const;
    return [...(await pixelsToTensor(grey, { input: described, ...options })).data];
  };
  const quantized = (type: string, scale: number, zero: number, mean: number, std: number) =>
    convert({
      type,
      quantization: { scales: [scale], zeroPoints: [zero], axis: 0 },
      normalization: { mean: [mean], std: [std] },
    });

  test('applies unless the caller gives one', async () => {
    const normalization = { mean: [128], std: [2] };
    expect(await convert({ normalization })).toEqual([-64, -14, 63.5]);
    expect(await convert({ normalization }, { scale: 1 })).toEqual([0, 100, 255]);
  });

  test('comes before quantizing, unless it means the bytes as they are', async () => {
    expect(await quantized('int8', 1 / 50, 0, 127.5, 127.5)).toEqual([-50, -11, 50]);
    expect(await quantized('uint8', 1 / 128, 128, 127.5, 127.5)).toEqual([0, 100, 255]);
    expect(await quantized('uint8', 1 / 128, 128, 0, 1)).toEqual([0, 100, 255]);
  });
});
