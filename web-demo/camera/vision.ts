// MediaPipe's three models, and the arithmetic around them.
import { pixelsToTensor, type PixelOptions, type Region } from 'lanewise';

import { findDetections } from '../../js/workbench/results/detectors.js';
import { outputsOf } from '../../js/workbench/results/output.js';
import { bundledModel, runSingle, type ModelSlot } from '../model-slot.js';

const segmenter = bundledModel('selfie_segmentation.tflite');
const detector = bundledModel('face_detection_short_range.tflite');
const mesher = bundledModel('face_landmark.tflite');

const MASK_SIDE = 256;
const MESH_SIDE = 192;
/** The landmark model expects this much room around the detected face. */
const FACE_MARGIN = 1.5;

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
  const session = await detector.session();
  const [input] = session.inputs;
  const tensor = await pixelsToTensor(frame, { input, region, mean: 127.5, scale: 1 / 127.5 });
  const outputs = outputsOf(session.outputs, await session.run({ [input.name]: tensor }));
  const faces = findDetections(outputs, { width: tensor.dims[2], height: tensor.dims[1] })?.candidates ?? [];
  const best = faces
    .filter(({ score }) => score > 0.5)
    .sort((a, b) => b.score - a.score)
    .at(0);
  if (!best) return undefined;
  const [left, top, right, bottom] = best.corners.map((share) => share * region.width);
  return square(
    region.x + (left + right) / 2,
    region.y + (top + bottom) / 2,
    FACE_MARGIN * Math.max(right - left, bottom - top),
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

/** Loads all three side by side. */
export async function loadModels(): Promise<void> {
  await Promise.all([segmenter, detector, mesher].map((model) => model.session()));
}
