import wavefile from 'wavefile';

/** 440 Hz at 16 kHz. */
export const tone = (length: number, loudness = 0.5): number[] =>
  Array.from({ length }, (_, at) => loudness * Math.sin((2 * Math.PI * 440 * at) / 16_000));

export function waveOf(samples: readonly number[], rate = 16_000) {
  const wave = new wavefile.WaveFile();
  wave.fromScratch(
    1,
    rate,
    '16',
    samples.map((sample) => Math.round(32767 * sample)),
  );
  return wave;
}
