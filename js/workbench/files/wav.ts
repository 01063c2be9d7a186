import decodeWav from '@audio/decode-wav';
import wavefile from 'wavefile';

/** One channel, from -1 to 1. */
export interface Sound {
  samples: Float32Array;
  rate: number;
}

const [LOWEST_RATE, HIGHEST_RATE] = [1000, 768_000];

export function mixDown(channels: readonly Float32Array[]): Float32Array {
  return channels[0].map((_, at) => channels.reduce((sum, channel) => sum + channel[at], 0) / channels.length);
}

/** A copy in which each chunk of odd size before the samples counts its byte of padding, which the decoder overlooks. */
function withEvenChunks(bytes: Uint8Array): Uint8Array {
  const copy = new Uint8Array(bytes);
  const view = new DataView(copy.buffer);
  const DATA = 0x64617461;
  for (let at = 12; at + 8 <= copy.length && view.getUint32(at) !== DATA; at += 8 + view.getUint32(at + 4, true)) {
    const size = view.getUint32(at + 4, true);
    if (size % 2 && copy[at + 8 + size] === 0) view.setUint32(at + 4, size + 1, true);
  }
  return copy;
}

export function parseWav(bytes: Uint8Array): Sound {
  let decoded: ReturnType<typeof decodeWav>;
  try {
    decoded = decodeWav(withEvenChunks(bytes));
  } catch (error) {
    throw new Error(`it is not a WAV of PCM, float, A-law, mu-law or ADPCM samples (${(error as Error).message}).`);
  }
  const { channelData, sampleRate: rate } = decoded;
  if (!channelData.at(0)?.length) throw new Error('it holds no sound: it is empty, or cut off in its header.');
  if (rate < LOWEST_RATE || rate > HIGHEST_RATE) throw new Error(`its header is damaged: it says ${rate} Hz.`);
  return { samples: mixDown(channelData), rate };
}

function toWaveFile({ samples, rate }: Sound): InstanceType<typeof wavefile.WaveFile> {
  const wave = new wavefile.WaveFile();
  wave.fromScratch(1, rate, '32f', samples);
  return wave;
}

export function resample(sound: Sound, rate: number): Sound {
  if (sound.rate === rate) return sound;
  const wave = toWaveFile(sound);
  wave.toSampleRate(rate);
  return { samples: Float32Array.from(wave.getSamples()), rate };
}

/** As 16-bit PCM, which every player takes. */
export function formatWav({ samples, rate }: Sound): Uint8Array {
  const wave = toWaveFile({ samples: samples.map((sample) => Math.min(Math.max(sample, -1), 1)), rate });
  wave.toBitDepth('16');
  return wave.toBuffer();
}
