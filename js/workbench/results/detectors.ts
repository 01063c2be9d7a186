// The layouts in which detectors give their boxes. Each is recognised by its dims, and then by what its numbers can be.
import { isShare, rangeOf } from '../elements.js';
import type { Size } from '../inputs/picture.js';
import { argMax, sigmoid, sumOf, trimDims, type Output } from './output.js';

/** Left, top, right and bottom, as shares of the input's sides. */
export type Corners = [number, number, number, number];

export interface Candidate {
  corners: Corners;
  score: number;
  /** The class, where the model tells classes apart. */
  index?: number;
}

export interface Detections {
  /** The boxes first. */
  outputs: Output[];
  candidates: Candidate[];
  /** Whether several candidates may stand for one object. */
  overlapping: boolean;
  /** How many classes there are, where the dims say. */
  classes?: number;
}

interface Matrix {
  output: Output;
  rows: Float64Array[];
  width: number;
}

type Layout = (outputs: readonly Output[], matrices: readonly Matrix[], size: Size) => Detections | undefined;

/** A detector that scores a grid or a set of queries gives at least this many boxes. */
const MANY_BOXES = 20;
/** Coordinates that stay below this are shares of the sides, and others are pixels. */
const LARGEST_SHARE = 3;
/** MediaPipe's detectors have anchors on two square grids, with several in each cell. */
const ANCHOR_GRIDS = [
  { stride: 8, perCell: 2 },
  { stride: 16, perCell: 6 },
];

const column = (rows: readonly Float64Array[], at: number): Float64Array => Float64Array.from(rows, (row) => row[at]);
const nearlyAll = <Item>(items: readonly Item[], test: (item: Item) => boolean): boolean =>
  items.filter(test).length >= 0.98 * items.length;
const fromCentre = ([x, y, width, height]: Iterable<number>): Corners => [
  x - width / 2,
  y - height / 2,
  x + width / 2,
  y + height / 2,
];
const isUpright = ([left, top, right, bottom]: Iterable<number>): boolean => right >= left && bottom >= top;
const addsUpToOne = (row: Float64Array): boolean => Math.abs(sumOf(row) - 1) < 0.05;
const inPixels = (boxes: readonly Corners[]): boolean =>
  boxes.some((box) => box.some((value) => value > LARGEST_SHARE));
const cornersAt = (rows: readonly Float64Array[], at: number): Corners[] =>
  rows.map((row) => [...row.subarray(at, at + 4)] as Corners);

function toShares(boxes: Corners[], { width, height }: Size): Corners[] {
  return inPixels(boxes)
    ? boxes.map((box) => box.map((value, at) => value / (at % 2 ? height : width)) as Corners)
    : boxes;
}

function matrixOf(output: Output): Matrix[] {
  const dims = trimDims(output.dims, 2);
  if (dims.length !== 2 || !output.isReal) return [];
  const [count, width] = dims;
  return [
    {
      output,
      width,
      rows: Array.from({ length: count }, (_, at) => output.numbers.subarray(at * width, (at + 1) * width)),
    },
  ];
}

/** Boxes, classes and scores apart, as torchvision gives them; TensorFlow adds a count, and puts y before x. */
const finishedLists: Layout = (outputs, matrices, size) => {
  const boxes = matrices.find(({ width }) => width === 4);
  if (!boxes) return undefined;
  const lists = outputs.filter((output) => output !== boxes.output && output.numbers.length === boxes.rows.length);
  const classes = lists.find(({ isReal }) => !isReal) ?? lists.find(({ numbers }) => numbers.every(Number.isInteger));
  const scores = lists.find((list) => list !== classes && list.isReal && list.numbers.every(isShare));
  if (!classes || !scores) return undefined;
  const used = [boxes.output, classes, scores];
  const count = outputs.find((output) => !used.includes(output) && output.numbers.length === 1);
  const given = cornersAt(boxes.rows.slice(0, count?.numbers[0]), 0);
  const corners =
    count && !inPixels(given) ? given.map(([a, b, c, d]): Corners => [b, a, d, c]) : toShares(given, size);
  return {
    outputs: count ? [...used, count] : used,
    candidates: corners.map((box, at) => ({ corners: box, score: scores.numbers[at], index: classes.numbers[at] })),
    overlapping: false,
  };
};

/** Where the box, the score and the class lie in a row: YOLOv10 and others, MXNet, YOLOv7, and Caffe. */
const ROW_FORMS = [
  { width: 6, box: 0, score: 4, index: 5 },
  { width: 6, box: 2, score: 1, index: 0 },
  { width: 7, box: 1, score: 6, index: 5 },
  { width: 7, box: 3, score: 2, index: 1 },
];

/** One row for each object. */
const finishedRows: Layout = (_, matrices, size) => {
  for (const { output, rows: all, width } of matrices) {
    // A lone row is as likely to be the scores of six or seven classes.
    if (all.length === 1) continue;
    for (const form of ROW_FORMS.filter((candidate) => candidate.width === width)) {
      const rows = all.filter((row) => row[form.index] !== -1);
      const boxes = cornersAt(rows, form.box);
      const fits = rows.every((row) => Number.isInteger(row[form.index]) && isShare(row[form.score]));
      if (!fits || !nearlyAll(boxes, isUpright)) continue;
      const candidates = toShares(boxes, size).map((corners, at) => ({
        corners,
        score: rows[at][form.score],
        index: rows[at][form.index],
      }));
      return { outputs: [output], candidates, overlapping: false };
    }
  }
  return undefined;
};

function softmax(logits: Float64Array): Float64Array {
  const largest = logits[argMax(logits)];
  const powers = logits.map((logit) => Math.exp(logit - largest));
  const sum = sumOf(powers);
  return powers.map((power) => power / sum);
}

/** Each box's chance for each class, with none for the class that means "no object": SSD's first, and DETR's last. */
function classChances({ rows, output, width }: Matrix): Float64Array[] {
  if (output.numbers.every(isShare)) {
    const hasBackground = width > 1 && rows.every(addsUpToOne);
    return hasBackground ? rows.map((row) => row.slice().fill(0, 0, 1)) : rows;
  }
  const endsInNothing = width > 1 && 2 * rows.filter((row) => argMax(row) === width - 1).length > rows.length;
  return rows.map((row) => (endsInNothing ? softmax(row).subarray(0, -1) : row.map(sigmoid)));
}

function bestClass(corners: Corners, chances: Float64Array, objectness = 1): Candidate {
  const index = argMax(chances);
  return { corners, index, score: objectness * chances[index] };
}

/** Boxes, by their corners or their centres, and beside them a score for each class: SSD and DETR. */
const boxesAndScores: Layout = (_, matrices, size) => {
  // Four classes have the dims of boxes, but their chances add up to 1, and their logits are no shares.
  const possible = matrices.filter(
    ({ width, rows }) => width === 4 && rows.length >= MANY_BOXES && !rows.every(addsUpToOne),
  );
  const rank = ({ output }: Matrix): number => Number(!output.numbers.every(isShare));
  for (const boxes of possible.sort((a, b) => rank(a) - rank(b))) {
    const scores = matrices.find((other) => other !== boxes && other.rows.length === boxes.rows.length);
    const given = cornersAt(boxes.rows, 0);
    const corners = [given, given.map(fromCentre)].find((form) => nearlyAll(form, isUpright));
    if (!scores || !corners) continue;
    const chances = classChances(scores);
    return {
      outputs: [boxes.output, scores.output],
      candidates: toShares(corners, size).map((box, at) => bestClass(box, chances[at])),
      overlapping: true,
      classes: chances[0].length,
    };
  }
  return undefined;
};

/** A centre, a size and scores for each cell of a grid: in columns from YOLOv8 on, and before in rows, with an objectness. */
const yoloGrid: Layout = (_, matrices, size) => {
  for (const { output, rows, width } of matrices) {
    const inColumns = width > rows.length;
    const cells = inColumns ? Array.from({ length: width }, (_, at) => column(rows, at)) : rows;
    const first = inColumns ? 4 : 5;
    if (cells.length < MANY_BOXES || cells[0].length <= first) continue;
    // A pose's points or a mask's weights may follow the scores.
    const beyond = cells[0].findIndex((_, at) => at >= 4 && !cells.every((cell) => isShare(cell[at])));
    const end = beyond < 0 ? cells[0].length : beyond;
    const boxes = toShares(cells.map(fromCentre), size);
    const middle = rangeOf(boxes.map(([left, , right]) => (left + right) / 2)).mean;
    if (end <= first || !nearlyAll(boxes, isUpright) || !(Math.abs(middle - 0.5) < 0.2)) continue;
    const candidates = cells.map((cell, at) =>
      bestClass(boxes[at], cell.subarray(first, end), inColumns ? 1 : cell[4]),
    );
    return { outputs: [output], candidates, overlapping: true, classes: end - first };
  }
  return undefined;
};

/** Offsets in pixels from anchors, then key points, and apart one logit for each: MediaPipe's faces and palms. */
const anchorOffsets: Layout = (_, matrices, { width: side, height }) => {
  const grids = ANCHOR_GRIDS.map(({ stride, perCell }) => ({ cells: Math.ceil(side / stride), perCell }));
  const count = grids.reduce((sum, { cells, perCell }) => sum + cells * cells * perCell, 0);
  const offsets = matrices.find(({ rows, width }) => rows.length === count && width >= 4);
  const logits = matrices.find(({ rows, width }) => rows.length === count && width === 1);
  if (side !== height || !offsets || !logits) return undefined;
  const anchors = grids.flatMap(({ cells, perCell }) =>
    Array.from({ length: cells * cells * perCell }, (_, at) => {
      const cell = Math.floor(at / perCell);
      return [((cell % cells) + 0.5) / cells, (Math.floor(cell / cells) + 0.5) / cells];
    }),
  );
  const candidates = offsets.rows.map(([dx, dy, wide, high], at) => ({
    corners: fromCentre([anchors[at][0] + dx / side, anchors[at][1] + dy / side, wide / side, high / side]),
    score: sigmoid(logits.rows[at][0]),
  }));
  return { outputs: [offsets.output, logits.output], candidates, overlapping: true };
};

/** `size` is that of the model's input. */
export function findDetections(outputs: readonly Output[], size: Size): Detections | undefined {
  const matrices = outputs.flatMap(matrixOf);
  for (const layout of [finishedLists, finishedRows, anchorOffsets, boxesAndScores, yoloGrid]) {
    const found = layout(outputs, matrices, size);
    if (found) return found;
  }
  return undefined;
}
