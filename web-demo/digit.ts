import { pixelsToTensor, topK } from 'lanewise';

import { formatTime } from '../js/workbench/format.js';
import { byId, drawBars, Status } from './dom.js';
import { bundledModel, runSingle } from './model-slot.js';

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

const status = new Status('digit-status');
const model = bundledModel('digit.tflite');
const pad = byId<HTMLCanvasElement>('pad');
const ink = pad.getContext('2d', { willReadFrequently: true }) as CanvasRenderingContext2D;
const pen = { x: 0, y: 0 };
let queued = false;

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
  drawBars(byId('digit-scores'), bars);
}

async function recognize(): Promise<void> {
  queued = false;
  const pixels = ink.getImageData(0, 0, pad.width, pad.height);
  const region = inkRegion(pixels);
  if (!region) {
    showScores(new Float32Array(10));
    status.show('');
    return;
  }
  const session = await model.session();
  const input = await pixelsToTensor(pixels, { input: session.inputs[0], region });
  const start = performance.now();
  const [scores] = await runSingle(session, input);
  const [{ index }] = topK(scores, 1);
  status.show(`This looks like ${index}. It took ${formatTime(performance.now() - start)}.`);
  showScores(scores, index);
}

function update(): void {
  if (!queued) status.run(recognize);
  queued = true;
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
  byId('digit-clear').addEventListener('click', () => {
    clear();
    update();
  });
  byId('digit-sample').addEventListener('click', () => {
    status.run(async () => {
      ink.drawImage(
        await createImageBitmap(await (await fetch('models/sample.png')).blob()),
        0,
        0,
        pad.width,
        pad.height,
      );
      await recognize();
    });
  });
}
