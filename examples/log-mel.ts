// Whisper's input: 80 mel bands for each 10 ms of 30 s.
import { Tensor } from 'lanewise';

export const RATE = 16_000;
const [WINDOW, HOP, BANDS, FRAMES] = [400, 160, 80, 3000];
const BINS = WINDOW / 2 + 1;

/** Slaney's scale is linear up to 1 kHz, which is mel 15, and logarithmic from there. */
const MEL_STEP = Math.log(6.4) / 27;
const hertzOf = (mel: number): number => (mel < 15 ? (mel * 200) / 3 : 1000 * Math.exp((mel - 15) * MEL_STEP));

/** Triangles of equal area. */
function melFilters(): number[][] {
  const highest = 15 + Math.log(RATE / 2 / 1000) / MEL_STEP;
  return Array.from({ length: BANDS }, (_, band) => {
    const [low, centre, high] = [0, 1, 2].map((edge) => hertzOf(((band + edge) * highest) / (BANDS + 1)));
    return Array.from({ length: BINS }, (_, bin) => {
      const hertz = (bin * RATE) / WINDOW;
      return (
        (Math.max(0, Math.min((hertz - low) / (centre - low), (high - hertz) / (high - centre))) * 2) / (high - low)
      );
    });
  });
}

export function logMel(samples: Float32Array): Tensor {
  if (samples.length > FRAMES * HOP) throw new Error('Whisper hears 30 s at a time: cut the recording into parts.');
  const filters = melFilters();
  const cos = Float64Array.from({ length: WINDOW }, (_, i) => Math.cos((2 * Math.PI * i) / WINDOW));
  const sin = Float64Array.from({ length: WINDOW }, (_, i) => Math.sin((2 * Math.PI * i) / WINDOW));
  const energies = new Float32Array(BANDS * FRAMES);
  for (let frame = 0; frame < FRAMES && frame * HOP - WINDOW / 2 < samples.length; frame++) {
    const windowed = cos.map((c, i) => ((1 - c) / 2) * (samples.at(Math.abs(frame * HOP - WINDOW / 2 + i)) ?? 0));
    for (let bin = 0; bin < BINS; bin++) {
      let [real, imaginary] = [0, 0];
      for (let i = 0; i < WINDOW; i++) {
        real += windowed[i] * cos[(i * bin) % WINDOW];
        imaginary += windowed[i] * sin[(i * bin) % WINDOW];
      }
      const power = real ** 2 + imaginary ** 2;
      for (let band = 0; band < BANDS; band++) energies[band * FRAMES + frame] += filters[band][bin] * power;
    }
  }
  const logs = energies.map((energy) => Math.log10(Math.max(energy, 1e-10)));
  const floor = logs.reduce((most, value) => Math.max(most, value)) - 8;
  const scaled = logs.map((value) => (Math.max(value, floor) + 4) / 4);
  return new Tensor('float32', scaled, [1, BANDS, FRAMES]);
}
