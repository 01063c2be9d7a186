import { rangeOf } from '../../js/workbench/elements.js';
import { kindOfFile } from '../../js/workbench/files/kinds.js';
import { formatWav, mixDown, parseWav, resample, type Sound } from '../../js/workbench/files/wav.js';
import { drawStrokes, runsOf } from '../page/charts.js';
import { element, urlOf } from '../page/dom.js';
import { readFile } from '../page/problems.js';

const STROKES = 160;

/** A WAV is read as the command line reads it, since browsers refuse some kinds. */
export async function decodeSound(file: File, rate: number): Promise<Sound> {
  if (kindOfFile(file.name) === 'wav') return resample(await readFile(file, parseWav), rate);
  const decoded = await new OfflineAudioContext(1, 1, rate).decodeAudioData(await file.arrayBuffer()).catch(() => {
    throw new Error(`${file.name} is not a sound that this browser can read. Try a WAV or an MP3.`);
  });
  const channels = Array.from({ length: decoded.numberOfChannels }, (_, at) => decoded.getChannelData(at));
  return { samples: mixDown(channels), rate };
}

/** A waveform, and a player below it. */
export function drawSound(sound: Sound): Element[] {
  const peaks = runsOf(sound.samples, STROKES)
    .map(rangeOf)
    .map(({ min, max }) => Math.max(-min, max));
  const height = 2 * Math.max(0.1, ...peaks);
  const player = element('audio', { controls: true });
  player.src = urlOf(formatWav(sound), 'audio/wav', player);
  return [
    drawStrokes(
      'waveform',
      'The waveform',
      peaks.map((peak) => [0.5 - peak / height, 0.5 + peak / height]),
    ),
    player,
  ];
}
