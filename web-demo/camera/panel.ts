import { formatTime } from '../../js/workbench/format.js';
import { openDevice } from '../media/devices.js';
import { decodePicture, paint, readPixels } from '../media/pictures.js';
import { Activity, type Task } from '../page/activity.js';
import { byId, element, onClick } from '../page/dom.js';
import { download, onChosen } from '../page/files.js';
import { onSettingsChange } from '../page/settings.js';
import { faceLandmarks, loadModels, personMask } from './vision.js';

const LONGEST_SIDE = 960;
const RATE_WINDOW_MS = 500;

const activity = new Activity('camera-activity');
const [stage, toggle, badge] = [byId('stage'), byId('camera-toggle'), byId('frame-rate')];
const [backdrop, foreground] = [byId<HTMLCanvasElement>('backdrop'), byId<HTMLCanvasElement>('foreground')];
const [blur, landmarks] = [byId<HTMLInputElement>('blur'), byId<HTMLInputElement>('landmarks')];
const maskCanvas = element('canvas');

let isFilming = false;
let picture: ImageData | undefined;

function showPlain(frame: ImageData, mirrored: boolean): void {
  byId('poster').hidden = true;
  stage.style.setProperty('--aspect', String(frame.width / frame.height));
  stage.classList.toggle('mirrored', mirrored);
  paint(frame, backdrop);
  paint(frame, foreground);
}

/** The style sheet blurs the whole backdrop, and the person is drawn sharp over it. */
async function showFrame(task: Task, frame: ImageData, mirrored: boolean): Promise<void> {
  const mask = blur.checked ? await personMask(frame) : undefined;
  const points = landmarks.checked ? await faceLandmarks(frame) : undefined;
  task.show(
    points ? (points.length > 0 ? `Found a face, with ${points.length} landmarks.` : 'No face is in view.') : '',
  );

  showPlain(frame, mirrored);
  stage.classList.toggle('blurred', Boolean(mask));
  const context = foreground.getContext('2d') as CanvasRenderingContext2D;
  if (mask) {
    context.globalCompositeOperation = 'destination-in';
    context.drawImage(paint(mask, maskCanvas), 0, 0, frame.width, frame.height);
    context.globalCompositeOperation = 'source-over';
  }
  const dot = Math.max(frame.width, frame.height) / 360;
  context.fillStyle = '#5ff2c4';
  for (const { x, y } of points ?? []) context.fillRect(x - dot / 2, y - dot / 2, dot, dot);
}

async function film(task: Task): Promise<void> {
  [isFilming, picture, toggle.textContent, badge.hidden] = [true, undefined, 'Stop camera', true];
  task.signal.addEventListener('abort', () => {
    [isFilming, toggle.textContent, badge.hidden] = [false, 'Start camera', true];
  });
  task.show('Waiting for the camera…');
  const stream = await openDevice('camera', { video: { width: 640, height: 480, facingMode: 'user' } }, task.signal);
  const video = element('video', { srcObject: stream, muted: true, playsInline: true });
  task.show('Loading the models…');
  await Promise.all([video.play(), loadModels()]);
  let [frames, since] = [0, performance.now()];
  while (stream.active) {
    // Asked for first, so that a frame which took longer than the display's does not wait for another.
    const nextRefresh = new Promise(requestAnimationFrame);
    await showFrame(task, readPixels(video, { width: video.videoWidth, height: video.videoHeight }), true);
    const elapsed = performance.now() - since;
    frames++;
    if (elapsed >= RATE_WINDOW_MS) {
      Object.assign(badge, { textContent: `${((1000 * frames) / elapsed).toFixed()} frames/s`, hidden: false });
      [frames, since] = [0, performance.now()];
    }
    await nextRefresh;
  }
  task.show('The camera has stopped.');
}

async function showStill(task: Task, still: ImageData): Promise<void> {
  task.show('Loading the models…');
  [picture, badge.hidden] = [still, true];
  showPlain(still, false);
  await loadModels();
  await showFrame(task, still, false);
  // The first time includes each model's planning.
  const start = performance.now();
  await showFrame(task, still, false);
  Object.assign(badge, {
    textContent: formatTime(performance.now() - start),
    hidden: !blur.checked && !landmarks.checked,
  });
}

export function showPicture(file: File | Promise<File>): void {
  activity.start(async (task) => showStill(task, (await decodePicture(await file, LONGEST_SIDE)).pixels));
}

export function setUpCamera(): void {
  const redraw = (): void => {
    const still = picture;
    if (still) activity.start((task) => showStill(task, still));
  };
  onClick('camera-sample', () => showPicture(download('samples/portrait.png')));
  onClick('camera-toggle', () => (isFilming ? activity.stop() : activity.start(film)));
  onChosen(byId('camera-picture'), ([file]) => showPicture(file));
  byId('camera-panel').addEventListener('leave', () => isFilming && activity.stop());
  for (const box of [blur, landmarks]) box.addEventListener('change', redraw);
  onSettingsChange(redraw);
}
