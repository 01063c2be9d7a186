import { rangeOf } from '../../js/workbench/elements.js';
import { openDevice } from '../media/devices.js';
import type { Task } from '../page/activity.js';

const LONGEST_SECONDS = 300;
const METER_EVERY_MS = 60;

/** Records the microphone until `finished` settles, and shows its loudness meanwhile. */
export async function record(task: Task, finished: Promise<unknown>, meter: HTMLMeterElement): Promise<File> {
  task.show('Waiting for the microphone…');
  const stream = await openDevice('microphone', { audio: true }, task.signal);
  const [recorder, context, start] = [new MediaRecorder(stream), new AudioContext(), performance.now()];
  const analyser = context.createMediaStreamSource(stream).connect(context.createAnalyser()) as AnalyserNode;
  const samples = new Float32Array(analyser.fftSize);
  const recorded = new Promise<Blob>((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
  recorder.start();
  void finished.then(() => recorder.stop());
  try {
    meter.hidden = false;
    while (recorder.state === 'recording') {
      const seconds = (performance.now() - start) / 1000;
      if (seconds > LONGEST_SECONDS) recorder.stop();
      task.show(`Listening: ${seconds.toFixed()} s`);
      analyser.getFloatTimeDomainData(samples);
      meter.value = Math.sqrt(Math.max(rangeOf(samples).max, 0));
      await new Promise((resolve) => setTimeout(resolve, METER_EVERY_MS));
    }
    return new File([await recorded], 'The recording');
  } finally {
    meter.hidden = true;
    for (const track of stream.getTracks()) track.stop();
    await context.close();
  }
}
