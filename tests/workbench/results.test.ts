import { describe, expect, test } from '@jest/globals';
import { Tensor } from 'lanewise';

import type { Scene } from '../../js/workbench/inputs/picture.js';
import type { Output } from '../../js/workbench/results/output.js';
import { summarize, type Context } from '../../js/workbench/results/summary.js';

/** A picture of 400 x 200, stretched to 128 x 128. */
const scene: Scene = {
  width: 400,
  height: 200,
  region: { x: 0, y: 0, width: 400, height: 200 },
  input: { width: 128, height: 128, channels: 3, layout: 'nchw' },
};
const labels = ['none', 'cat', 'dog'];

function output(dims: number[], values: unknown[] | ((at: number) => number), type = 'float32', name = 'y'): Output {
  const numbers = Array.isArray(values)
    ? Float64Array.from(values.flat(2) as number[])
    : new Float64Array(dims.reduce((a, b) => a * b, 1)).map((_, at) => values(at));
  return {
    port: { name, type: type as 'float32', dims },
    position: '0',
    tensor: new Tensor(numbers, dims),
    dims,
    numbers,
    isReal: type === 'float32',
  };
}

const read = (outputs: Output[], context: Partial<Context> = { scene }) =>
  summarize(outputs, { labels: [], ...context });
const wave = (at: number) => Math.sin(at);

describe('a dog from 25% to 75% across and 12.5% to 37.5% down is found', () => {
  const corners = [0.25, 0.125, 0.75, 0.375];
  const centre = [0.5, 0.25, 0.5, 0.25];
  const pixels = (box: number[]) => box.map((value) => 128 * value);
  /** The dog, a weaker copy of it, and cells with nothing in them. */
  const cells = (dog: number[], copy: number[], empty: number[]) => [dog, copy, ...Array<number[]>(98).fill(empty)];
  const transposed = (rows: number[][]) => rows[0].map((_, at) => rows.map((row) => row[at]));
  const logit = Math.log(9);
  const yolo = cells([...pixels(centre), 0, 0, 0.9], [...pixels(centre), 0, 0, 0.6], [64, 64, 9, 9, 0, 0.1, 0]);

  test.each<[string, Output[]]>([
    [
      'TFLite',
      [
        output([1, 2, 4], [0.125, 0.25, 0.375, 0.75, 0, 0, 1, 1]),
        output([1, 2], [2, 0]),
        output([1, 2], [0.9, 0.8]),
        output([1], [1]),
      ],
    ],
    ['torchvision', [output([1, 4], pixels(corners)), output([1], [0.9]), output([1], [2], 'int64')]],
    ['YOLOv10', [output([1, 2, 6], [pixels(corners), 0.9, 2, 0, 0, 9, 9, 0.1, 1])]],
    ['YOLOv7', [output([2, 7], [0, pixels(corners), 2, 0.9, 0, 0, 0, 9.5, 9, 1, 0.1])]],
    ['MXNet', [output([1, 2, 6], [2, 0.9, corners, Array(6).fill(-1)])]],
    ['Caffe', [output([1, 1, 2, 7], [0, 2, 0.9, corners, 0, 1, 0.1, corners])]],
    [
      'SSD',
      [
        output([1, 100, 3], cells([0.1, 0, 0.9], [0.4, 0, 0.6], [1, 0, 0])),
        output([1, 100, 4], cells(corners, corners, corners)),
      ],
    ],
    [
      'DETR',
      [
        output([1, 100, 4], cells([-99, -99, logit, 0], [0, 0, 0, 9], [0, 0, 0, 9])),
        output([1, 100, 4], cells(centre, centre, [0.5, 0.5, 0.1, 0.1])),
      ],
    ],
    [
      'RT-DETR',
      [
        output([1, 100, 3], cells([-9, -9, logit], [-2, -9, -9], [-2, -9, -9])),
        output([1, 100, 4], cells(centre, centre, [0.5, 0.5, 0.1, 0.1])),
      ],
    ],
    ['YOLOv8', [output([1, 7, 100], transposed(yolo))]],
    ['YOLOv8 with masks', [output([1, 8, 100], transposed(yolo.map((cell) => [...cell, -3])))]],
    [
      'YOLOv5',
      [
        output(
          [1, 100, 8],
          yolo.map((cell) => [...cell.slice(0, 4), 1, ...cell.slice(4)]),
        ),
      ],
    ],
  ])("in %s's layout", (_, outputs) => {
    const found = read(outputs, { scene, labels }).filter(({ kind }) => kind !== 'part of the boxes');
    const dog = { x: 100, y: 25, width: 200, height: 50, score: expect.closeTo(0.9), index: 2, label: 'dog' };
    expect(found).toMatchObject([{ kind: 'boxes', boxes: [dog] }]);
  });
});

test("TFLite's classes do not count a background that the labels begin with", () => {
  const outputs = [output([1, 2, 4], () => 0.5), output([1, 2], [0, 1]), output([1, 2], [0.9, 0.8]), output([1], [2])];
  const [found] = read(outputs, { scene, format: 'tflite', labels: ['???', 'cat', 'dog'] });
  expect(found).toMatchObject({ boxes: [{ label: 'cat' }, { label: 'dog' }], assumed: expect.stringContaining('???') });
});

test.each<[string, string, Output, Partial<Context>]>([
  ['one value', 'number', output([1, 1], [0.3]), {}],
  ['chances', 'classes', output([1, 64], () => 1 / 64), {}],
  ['1,000 logits', 'classes', output([1, 1000], wave), { scene }],
  ['256 values', 'vector', output([1, 256], wave), { scene }],
  ['256 values with --top', 'classes', output([1, 256], wave), { top: 3 }],
  ["a row's three quantities", 'numbers', output([1, 3], [4, 5, 6]), { isRow: true }],
  ["a transformer's states", 'numbers', output([1, 197, 768], wave), { scene }],
  ["a text reader's chances", 'numbers', output([1, 40, 400], () => 1 / 400), { scene }],
  ['a plane of nearly 0 and 1', 'mask', output([32, 32], (at) => (at % 2) * 0.99), { scene }],
  ['a plane of depths', 'heat map', output([1, 1, 64, 64], (at) => at), { scene }],
  ['a plane of integers', 'segments', output([1, 16, 16], (at) => at % 3, 'int64'), { scene }],
  ['five planes', 'segments', output([1, 5, 16, 16], wave), { scene }],
  ['three planes from no picture', 'picture', output([1, 16, 24, 3], wave), {}],
  ['a second of samples', 'sound', output([1, 16_000], wave), {}],
  ['17 joints', 'points', output([1, 1, 17, 3], () => 0.5), { scene }],
])('%s: %s', (_, kind, given, context) => {
  expect(read([given], context)[0].kind).toBe(kind);
});

test.each([
  [0, 1],
  [-1, 1],
  [0, 255],
])('a picture from %d to %d keeps its colours', (black, white) => {
  const orange = [1, 0.6, 0].map((share) => black + share * (white - black));
  const [{ raster }] = read([output([1, 3, 8, 8], (at) => orange[at >> 6])]) as any;
  expect([...raster.data.subarray(-4)]).toEqual([255, 153, 0, 255]);
});
