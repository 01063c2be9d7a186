// MediaPipe's three models, and the arithmetic around them.
import { pixelsToTensor, topK, type PixelOptions, type Region } from 'lanewise';

import { bundledModel, runSingle, type ModelSlot } from '../model-slot.js';

const segmenter = bundledModel('selfie_segmentation.tflite');
const detector = bundledModel('face_detection_short_range.tflite');
const mesher = bundledModel('face_landmark.tflite');

const MASK_SIDE = 256;
const DETECTOR_SIDE = 128;
const MESH_SIDE = 192;
/** The detector's anchors lie on two square grids, with several in each cell. */
const ANCHOR_GRIDS = [
  { side: 16, perCell: 2 },
  { side: 8, perCell: 6 },
];
const NUMBERS_PER_BOX = 16;
/** The landmark model expects this much room around the detected face. */
const FACE_MARGIN = 1.5;

const ANCHORS = ANCHOR_GRIDS.flatMap(({ side, perCell }) =>
  Array.from({ length: side * side * perCell }, (_, index) => {
    const cell = Math.floor(index / perCell);
    return { x: ((cell % side) + 0.5) / side, y: (Math.floor(cell / side) + 0.5) / side };
  }),
);

async function infer(model: ModelSlot, frame: ImageData, options: PixelOptions = {}): Promise<Float32Array[]> {
  const session = await model.session();
  return runSingle(session, await pixelsToTensor(frame, { input: session.inputs[0], ...options }));
}

const square = (x: number, y: number, side: number): Region => ({
  x: x - side / 2,
  y: y - side / 2,
  width: side,
  height: side,
});

/** A picture that is opaque where a person is. */
export async function personMask(frame: ImageData): Promise<ImageData> {
  const [person] = await infer(segmenter, frame);
  const mask = new ImageData(MASK_SIDE, MASK_SIDE);
  for (let index = 0; index < person.length; index++) mask.data[4 * index + 3] = 255 * person[index];
  return mask;
}

async function findFace(frame: ImageData): Promise<Region | undefined> {
  const region = square(frame.width / 2, frame.height / 2, Math.max(frame.width, frame.height));
  const [boxes, logits] = await infer(detector, frame, { region, mean: 127.5, scale: 1 / 127.5 });
  const [{ index, score }] = topK(logits, 1);
  if (score < 0) return undefined;
  const [dx, dy, width, height] = boxes
    .subarray(index * NUMBERS_PER_BOX, index * NUMBERS_PER_BOX + 4)
    .map((value) => value / DETECTOR_SIDE);
  const { x, y } = ANCHORS[index];
  return square(
    region.x + (x + dx) * region.width,
    region.y + (y + dy) * region.height,
    FACE_MARGIN * Math.max(width, height) * region.width,
  );
}

/** The points of the clearest face, in the frame's pixels; none if there is no face. */
export async function faceLandmarks(frame: ImageData): Promise<{ x: number; y: number }[]> {
  const region = await findFace(frame);
  if (!region) return [];
  const [points, [presence]] = await infer(mesher, frame, { region });
  const scale = region.width / MESH_SIDE;
  return Array.from({ length: presence > 0 ? points.length / 3 : 0 }, (_, index) => ({
    x: region.x + points[3 * index] * scale,
    y: region.y + points[3 * index + 1] * scale,
  }));
}
