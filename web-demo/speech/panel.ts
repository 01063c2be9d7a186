import { rangeOf } from '../../js/workbench/elements.js';
import { decodeSound, drawSound } from '../media/sounds.js';
import { Activity, type Task } from '../page/activity.js';
import { byId, onClick } from '../page/dom.js';
import { download, onChosen } from '../page/files.js';
import { record } from './recorder.js';
import { disposeWhisper, loadWhisper, RATE, transcribe } from './whisper.js';

/** Whisper makes words up for a sound that stays below this. */
const SILENCE = 0.003;

const activity = new Activity('speech-activity', disposeWhisper);
const [transcript, recordButton] = [byId('transcript'), byId('speech-record')];
let finishRecording: (() => void) | undefined;

function clear(): void {
  byId('speech-sound').replaceChildren();
  transcript.replaceChildren();
}

async function writeDown(task: Task, file: File | Promise<File>): Promise<void> {
  clear();
  task.show('Reading the sound…');
  const sound = await decodeSound(await file, RATE);
  task.show('Loading the model…');
  byId('speech-sound').replaceChildren(...drawSound(sound));
  const { min, max } = rangeOf(sound.samples);
  if (max - min < 2 * SILENCE) throw new Error('That sound is silent. If you recorded it, check your microphone.');

  const whisper = await loadWhisper(task);
  const start = performance.now();
  task.show('Writing it down…');
  for await (const text of transcribe(whisper, sound.samples, task.signal)) {
    task.signal.throwIfAborted();
    transcript.textContent = text;
  }
  const [heard, spent] = [sound.samples.length / RATE, (performance.now() - start) / 1000];
  task.show(`Wrote down ${heard.toFixed(1)} s of sound in ${spent.toFixed(1)} s.`);
}

export function transcribeFile(file: File | Promise<File>): void {
  activity.start((task) => writeDown(task, file));
}

function showRecording(finish?: () => void): void {
  finishRecording = finish;
  recordButton.textContent = finish ? 'Finish' : 'Record';
  recordButton.classList.toggle('recording', Boolean(finish));
}

async function listen(task: Task): Promise<void> {
  clear();
  const finished = new Promise<void>(showRecording);
  task.signal.addEventListener('abort', () => showRecording());
  const recording = await record(task, finished, byId('speech-level'));
  task.signal.throwIfAborted();
  showRecording();
  await writeDown(task, recording);
}

export function setUpSpeech(): void {
  onClick('speech-sample', () => transcribeFile(download('samples/speech.wav')));
  onClick('speech-record', () => {
    if (!finishRecording) activity.start(listen);
    // The meter shows only once the microphone has been granted.
    else if (byId('speech-level').hidden) activity.stop();
    else finishRecording();
  });
  onChosen(byId('speech-file'), ([file]) => transcribeFile(file));
  byId('speech-panel').addEventListener('leave', () => finishRecording && activity.stop());
}
