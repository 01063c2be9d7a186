import { readFileSync } from 'node:fs';

import { describe, expect, test } from '@jest/globals';
import { pictureShape, pixelsToTensor, type PixelOptions, type Pixels, Tensor } from 'lanewise';

const pillow = JSON.parse(readFileSync(new URL('pil_cases.json', import.meta.url), 'utf8')) as {
  width: number;
  height: number;
  cases: { channels: number; size: number[]; box: number[]; rgb: string }[];
};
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

test.each(pillow.cases)(
  'antialias shrinks $channels channels to $size as Pillow does',
  async ({ channels, size, box, rgb }) => {
    const bytes = Array.from({ length: pillow.width * pillow.height * channels }, (_, i) => (i * i) % 251);
    const region = { x: box[0], y: box[1], width: box[2] - box[0], height: box[3] - box[1] };
    const options = { ...RAW, width: size[0], height: size[1], region, antialias: true };
    const values = await convert(picture(pillow.width, pillow.height, ...bytes), options);
    const expected = Buffer.from(rgb, 'hex');
    expect(values).toHaveLength(expected.length);
    // Pillow rounds to bytes after each axis.
    expect(Math.max(...values.map((value, i) => Math.abs(value - expected[i])))).toBeLessThanOrEqual(1);
  },
);

test("std is in bytes, or in torchvision's units", async () => {
  const source = picture(1, 1, 255, 51, 0);
  const near = (...values: number[]) => values.map((value) => expect.closeTo(value, 5));
  expect(await convert(source, { mean: 127.5, std: 127.5 })).toEqual(near(1, -0.6, -1));
  expect(await convert(source, { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] })).toEqual(
    near((1 - 0.485) / 0.229, (0.2 - 0.456) / 0.224, -0.406 / 0.225),
  );
});

test.each([false, true])(
  'a letterbox has the fill colour, normalised as the picture is (antialias: %p)',
  async (antialias) => {
    const options = { fit: 'contain', mean: 4, scale: 2, width: 1, height: 3, antialias } as const;
    const wide = picture(2, 2, 10, 10, 10, 10);
    expect(await convert(wide, { ...options, fill: [5, 6, 7], order: 'bgr' })).toEqual([6, 4, 2, 12, 12, 12, 6, 4, 2]);
    expect(await convert(wide, { ...options, width: 3, height: 1, fill: 114, layout: 'nchw', type: 'uint8' })).toEqual(
      Array(3).fill([220, 12, 220]).flat(),
    );
  },
);

test('a box in the tensor maps back onto the picture', async () => {
  const source = { width: 40, height: 20, data: new Uint8Array(800) };
  const box = { x: 2, y: 4, width: 3, height: 1, score: 0.9 };
  const mapped = async (options: PixelOptions) =>
    (await pixelsToTensor(source, { width: 10, height: 10, ...options })).toPicture(box);
  expect(await mapped({})).toEqual({ x: 8, y: 8, width: 12, height: 2, score: 0.9 });
  expect(await mapped({ fit: 'contain' })).toMatchObject({ x: 8, y: 6, width: 12, height: 4 });
  expect(await mapped({ fit: 'cover' })).toMatchObject({ x: 14, y: 8, width: 6, height: 2 });
});

test.each(['float32', 'uint8', 'int32'] as const)("it writes into the caller's %s tensor", async (type) => {
  const into = new Tensor(type, Array(6).fill(0), [1, 3, 1, 2]);
  for (const first of [1, 7]) {
    expect(await pixelsToTensor(picture(2, 1, first, 2, 3, 4, 5, 6), { ...RAW, into })).toBe(into);
    expect([...into.data]).toEqual([first, 4, 2, 5, 3, 6]);
  }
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
  [picture(1, 1, 1), { std: [1, 2] }, /"std" has 2 numbers/],
  [picture(1, 1, 1), { std: 0 }, /"std" must be/],
  [picture(1, 1, 1), { std: 2, scale: 2 }, /not both/],
  [picture(1, 1, 1), { mean: 127, std: 0.5 }, /in one unit/],
  [picture(1, 1, 1), { fill: [1, 2] }, /"fill" must be/],
  [picture(1, 1, 1), { into: new Tensor('uint8', [0, 0, 0], [1, 1, 1, 3]), width: 2 }, /"into" is uint8 \[1, 1, 1, 3]/],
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

test.each([
  ['black strokes lie on white', [0, 0, 0, 0, 0, 0, 0, 255, 0, 0, 0, 51], [255, 0, 204]],
  ['white strokes lie on black', [255, 0, 255, 255, 255, 51], [0, 255, 51]],
  ['a picture with colours of its own drops its alpha', [10, 0, 20, 255, 30, 51], [10, 20, 30]],
  ['a plain colour drops an alpha that is padding', [9, 9, 9, 0, 9, 9, 9, 0, 9, 9, 9, 0], [9, 9, 9]],
])('%s', async (_, bytes, levels) => {
  expect(await convert(picture(3, 1, ...bytes), { channels: 1, type: 'uint8' })).toEqual(levels);
});
