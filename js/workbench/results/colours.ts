export type Colour = readonly [red: number, green: number, blue: number];

/** Light enough for black text, and far enough apart to tell neighbouring classes from each other. */
const CLASS_COLOURS: readonly Colour[] = [
  [61, 220, 170],
  [255, 196, 61],
  [255, 122, 156],
  [110, 185, 255],
  [200, 160, 255],
  [255, 150, 80],
  [180, 230, 80],
  [90, 225, 235],
  [240, 140, 235],
  [215, 190, 150],
  [245, 240, 120],
];
/** From cold to hot, growing lighter all the way. */
const HEAT_STOPS: readonly Colour[] = [
  [20, 16, 70],
  [110, 40, 140],
  [215, 70, 100],
  [250, 155, 50],
  [255, 245, 170],
];

export const classColour = (index = 0): Colour => CLASS_COLOURS[Math.abs(index) % CLASS_COLOURS.length];

export function heatColour(share: number): Colour {
  const position = Math.min(Math.max(share || 0, 0), 1) * (HEAT_STOPS.length - 1);
  const [low, high] = [HEAT_STOPS[Math.floor(position)], HEAT_STOPS[Math.ceil(position)]];
  const mix = (channel: number): number => low[channel] + (high[channel] - low[channel]) * (position % 1);
  return [mix(0), mix(1), mix(2)];
}

export const cssColour = (colour: Colour): string => `rgb(${colour.join(',')})`;
