import { pixelsToTensor, topK } from 'lanewise';

import { rangeOf } from '../js/workbench/elements.js';
import { formatTime } from '../js/workbench/format.js';
import { decodePicture } from './media/pictures.js';
import { bundledModel, runSingle } from './model-slot.js';
import { Activity, type Task } from './page/activity.js';
import { drawBars } from './page/charts.js';
import { byId, onClick } from './page/dom.js';
import { download } from './page/files.js';

const PEN_WIDTH = 20;
const KEY_STEP = 14;
/** MNIST's digits fill 20 of their 28 pixels. */
const MARGIN = 28 / 20;
const KEY_MOVES: Partial<Record<string, [number, number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const activity = new Activity('digit-activity');
const model = bundledModel('digit.tflite');
const pad = byId<HTMLCanvasElement>('pad');
const ink = pad.getContext('2d', { willReadFrequently: true }) as CanvasRenderingContext2D;
const pen = { x: 0, y: 0 };
let isStale = false;
let running: AbortSignal | undefined;

/** A square about the ink, with the model's margin; undefined on an empty pad. */
function inkRegion({ data, width }: ImageData): { x: number; y: number; width: number; height: number } | undefined {
  let [left, top, right, bottom] = [Infinity, Infinity, -1, -1];
  for (let index = 0; index < data.length / 4; index++) {
    if (data[4 * index] < 128) continue;
    const [x, y] = [index % width, Math.floor(index / width)];
    [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x + 1), y + 1];
  }
  const side = MARGIN * Math.max(right - left, bottom - top);
  return right < 0
    ? undefined
    : { x: (left + right - side) / 2, y: (top + bottom - side) / 2, width: side, height: side };
}

function showScores(scores: ArrayLike<number>, best?: number): void {
  const bars = Array.from(scores, (share, digit) => ({
    label: String(digit),
    share,
    value: `${(100 * share).toFixed(1)}%`,
    strong: digit === best,
  }));
  drawBars(bars, byId('digit-scores'));
  byId('digit-answer').textContent = String(best ?? '');
}

async function recognize(task: Task): Promise<void> {
  const pixels = ink.getImageData(0, 0, pad.width, pad.height);
  const region = inkRegion(pixels);
  if (!region) {
    task.show('');
    showScores(new Float32Array(10));
    return;
  }
  const session = await model.session();
  const input = await pixelsToTensor(pixels, { input: session.inputs[0], region });
  const start = performance.now();
  const [scores] = await runSingle(session, input);
  const [{ index }] = topK(scores, 1);
  task.show(`This looks like ${index}. It took ${formatTime(performance.now() - start)}.`);
  showScores(scores, index);
}

/** Strokes that come during a run are all read by the next one. */
function update(): void {
  isStale = true;
  if (running && !running.aborted) return;
  activity.start(async (task) => {
    running = task.signal;
    while (isStale) {
      isStale = false;
      await recognize(task);
    }
  });
}

/** Puts a picture on the pad, as light ink on dark. */
export function readDigit(file: File | Promise<File>): void {
  activity.start(async (task) => {
    const pixels = (await (await decodePicture(await file, pad.width)).resize(pad, 'stretch')) as ImageData;
    const isOnPaper = rangeOf(pixels.data.filter((_, at) => at % 4 === 0)).mean > 127;
    if (isOnPaper) pixels.data.set(pixels.data.map((value, at) => (at % 4 === 3 ? value : 255 - value)));
    ink.putImageData(pixels, 0, 0);
    await recognize(task);
  });
}

function movePen(x: number, y: number, draws: boolean): void {
  ink.beginPath();
  ink.moveTo(pen.x, pen.y);
  Object.assign(pen, { x: Math.min(Math.max(x, 0), pad.width), y: Math.min(Math.max(y, 0), pad.height) });
  Object.assign(byId('pen').style, { left: `${(100 * pen.x) / pad.width}%`, top: `${(100 * pen.y) / pad.height}%` });
  if (!draws) return;
  ink.lineTo(pen.x, pen.y);
  ink.stroke();
  update();
}

function follow(event: PointerEvent, draws: boolean): void {
  const scale = pad.width / pad.clientWidth;
  movePen(event.offsetX * scale, event.offsetY * scale, draws);
}

export function setUpDigit(): void {
  const clear = (): void => ink.fillRect(0, 0, pad.width, pad.height);
  Object.assign(ink, { strokeStyle: 'white', lineWidth: PEN_WIDTH, lineCap: 'round' });
  clear();
  movePen(pad.width / 2, pad.height / 5, false);
  update();

  pad.addEventListener('pointerdown', (event) => {
    pad.setPointerCapture(event.pointerId);
    follow(event, false);
    follow(event, true);
  });
  pad.addEventListener('pointermove', (event) => {
    if (pad.hasPointerCapture(event.pointerId)) follow(event, true);
  });
  pad.addEventListener('keydown', (event) => {
    const move = KEY_MOVES[event.key];
    if (!move) return;
    event.preventDefault();
    movePen(pen.x + KEY_STEP * move[0], pen.y + KEY_STEP * move[1], event.shiftKey);
  });
  onClick('digit-clear', () => {
    clear();
    update();
  });
  onClick('digit-sample', () => readDigit(download('samples/digit.png')));
}
