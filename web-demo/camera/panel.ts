import { byId, element, onFiles, Status } from '../dom.js';
import { decodePicture, readPixels } from '../pictures.js';
import { onSettingsChange } from '../settings.js';
import { faceLandmarks, personMask } from './vision.js';

const LONGEST_SIDE = 960;
const RATE_WINDOW_MS = 500;
const CAMERA_PROBLEMS: Partial<Record<string, string>> = {
  NotAllowedError: 'The camera was denied. Allow it in the site settings, or choose a picture.',
  NotFoundError: 'No camera was found. Choose a picture instead.',
  NotReadableError: 'The camera is in use by another program.',
};

const status = new Status('camera-status');
const [stage, toggle, rate] = [byId('stage'), byId('camera-toggle'), byId('frame-rate')];
const [backdrop, foreground] = [byId<HTMLCanvasElement>('backdrop'), byId<HTMLCanvasElement>('foreground')];
const [blur, landmarks] = [byId<HTMLInputElement>('blur'), byId<HTMLInputElement>('landmarks')];
const maskCanvas = element('canvas');

let camera: AbortController | undefined;
let picture: ImageData | undefined;

function paint(canvas: HTMLCanvasElement, pixels: ImageData): CanvasRenderingContext2D {
  Object.assign(canvas, { width: pixels.width, height: pixels.height, hidden: false });
  const context = canvas.getContext('2d') as CanvasRenderingContext2D;
  context.putImageData(pixels, 0, 0);
  return context;
}

/** The style sheet blurs the whole backdrop, and the person is drawn sharp over it. */
async function showFrame(frame: ImageData, mirrored: boolean): Promise<void> {
  const mask = blur.checked ? await personMask(frame) : undefined;
  const points = landmarks.checked ? await faceLandmarks(frame) : undefined;

  byId('stage-hint').hidden = true;
  stage.style.setProperty('--aspect', String(frame.width / frame.height));
  stage.classList.toggle('mirrored', mirrored);
  stage.classList.toggle('blurred', Boolean(mask));
  paint(backdrop, frame);
  const context = paint(foreground, frame);
  if (mask) {
    paint(maskCanvas, mask);
    context.globalCompositeOperation = 'destination-in';
    context.drawImage(maskCanvas, 0, 0, frame.width, frame.height);
    context.globalCompositeOperation = 'source-over';
  }
  const dot = Math.max(frame.width, frame.height) / 360;
  context.fillStyle = '#5ff2c4';
  for (const { x, y } of points ?? []) context.fillRect(x - dot / 2, y - dot / 2, dot, dot);
  status.show(
    points ? (points.length > 0 ? `Found a face, with ${points.length} landmarks.` : 'No face is in view.') : '',
  );
}

async function openCamera(): Promise<MediaStream> {
  if (!isSecureContext) throw new Error('Browsers allow the camera only on https pages and on localhost.');
  return navigator.mediaDevices
    .getUserMedia({ video: { width: 640, height: 480, facingMode: 'user' } })
    .catch((error: Error) => {
      throw new Error(CAMERA_PROBLEMS[error.name] ?? `The camera did not start: ${error.message}`);
    });
}

async function showVideo(stream: MediaStream, signal: AbortSignal): Promise<void> {
  const video = element('video', { srcObject: stream, muted: true, playsInline: true });
  await video.play();
  status.show('Loading the models...');
  const showNext = (): Promise<void> => showFrame(readPixels(video, video.videoWidth, video.videoHeight), true);
  await showNext();
  let [frames, since] = [0, performance.now()];
  while (!signal.aborted && stream.active) {
    // Asked for first, so that a frame which took longer than the display's does not wait for another.
    const nextRefresh = new Promise(requestAnimationFrame);
    await showNext();
    await nextRefresh;
    const elapsed = performance.now() - since;
    frames++;
    if (elapsed < RATE_WINDOW_MS) continue;
    Object.assign(rate, { textContent: `${((1000 * frames) / elapsed).toFixed()} frames/s`, hidden: false });
    [frames, since] = [0, performance.now()];
  }
}

function stopCamera(): void {
  camera?.abort();
  camera = undefined;
  toggle.textContent = 'Start camera';
}

function startCamera(): void {
  const { signal } = (camera = new AbortController());
  picture = undefined;
  toggle.textContent = 'Stop camera';
  status.run(async () => {
    let stream: MediaStream | undefined;
    try {
      status.show('Waiting for the camera...');
      stream = await openCamera();
      await showVideo(stream, signal);
    } finally {
      for (const track of stream?.getTracks() ?? []) track.stop();
      rate.hidden = true;
      if (!signal.aborted) stopCamera();
    }
  });
}

export function setUpCamera(): void {
  const redraw = (): void => {
    if (picture) status.run(async () => picture && showFrame(picture, false));
  };
  toggle.addEventListener('click', () => (camera ? stopCamera() : startCamera()));
  byId('camera').addEventListener('leave', stopCamera);
  for (const box of [blur, landmarks]) box.addEventListener('change', redraw);
  onSettingsChange(redraw);
  onFiles(byId('camera-picture'), stage, ([file]) => {
    stopCamera();
    status.run(async () => {
      status.show('Loading the models...');
      picture = await decodePicture(file, LONGEST_SIDE);
      await showFrame(picture, false);
    });
  });
}
