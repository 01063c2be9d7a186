// Operators as ONNX defines them, in JavaScript's IEEE 754 arithmetic, with no shortcut for a zero.
import { range } from '../../random-graphs/dims.js';

export const sum = (terms: number[]): number => terms.reduce((total, term) => total + term, 0);
export const mean = (terms: number[]): number => sum(terms) / terms.length;
export const sigmoid = (x: number): number => 1 / (1 + Math.exp(-x));
export const clip = (x: number, low: number, high: number): number => Math.min(Math.max(x, low), high);

/** By its Taylor series, which is enough where it is not 1. */
export function erf(x: number): number {
  if (Math.abs(x) > 4) return Math.sign(x);
  let term = x;
  return (2 / Math.sqrt(Math.PI)) * sum(range(80).map((n) => (n === 0 ? x : (term *= (-x * x) / n) / (2 * n + 1))));
}

export function rowsOf(values: number[], length: number): number[][] {
  return range(values.length / length).map((row) => values.slice(row * length, (row + 1) * length));
}

export const columnsOf = (rows: number[][]): number[][] => rows[0].map((_, column) => rows.map((row) => row[column]));

export function multiply(a: number[][], b: number[][]): number[][] {
  const columns = columnsOf(b);
  return a.map((row) => columns.map((column) => sum(row.map((x, i) => x * column[i]))));
}

export function softmax(row: number[]): number[] {
  const powers = row.map((x) => Math.exp(x - Math.max(...row)));
  return powers.map((power) => power / sum(powers));
}

export function normalize(row: number[], isCentred: boolean): number[] {
  const centred = row.map((x) => (isCentred ? x - mean(row) : x));
  const deviation = Math.sqrt(mean(centred.map((x) => x * x)) + 1e-5);
  return centred.map((x) => x / deviation);
}

export interface Geometry {
  /** Of a square image. */
  side: number;
  kernel: [number, number];
  stride?: number;
}

/** For each output pixel, its window of one channel. Half a kernel of `padding` surrounds the image. */
export function windowsOf<T>(plane: number[], { side, kernel, stride = 1 }: Geometry, padding: T): (number | T)[][] {
  const starts = range(Math.ceil(side / stride)).map((index) => index * stride);
  const at = (y: number, x: number) => (Math.min(y, x) < 0 || Math.max(y, x) >= side ? padding : plane[y * side + x]);
  const [height, width] = kernel;
  const taps = range(height * width);
  const windowAt = (y: number, x: number) =>
    taps.map((tap) => at(y + Math.floor(tap / width) - (height >> 1), x + (tap % width) - (width >> 1)));
  return starts.flatMap((y) => starts.map((x) => windowAt(y, x)));
}

export function convolve(x: number[], weights: number[], outputs: number, groups: number, shape: Geometry): number[] {
  const planes = rowsOf(x, shape.side ** 2).map((plane) => windowsOf(plane, shape, 0));
  const depth = planes.length / groups;
  return rowsOf(weights, weights.length / outputs).flatMap((filter, output) => {
    const first = Math.floor((output * groups) / outputs) * depth;
    return planes[0].map((_, pixel) => {
      let total = 0;
      for (let channel = first, tap = 0; channel < first + depth; channel++) {
        for (const value of planes[channel][pixel]) total += value * filter[tap++];
      }
      return total;
    });
  });
}

/** Along one axis, from weights of [inputs, outputs, taps]. */
export function spread(x: number[][], weights: number[], taps: number, stride: number): number[] {
  const filters = rowsOf(weights, weights.length / x.length).map((row) => rowsOf(row, taps));
  const y = filters[0].map(() => range((x[0].length - 1) * stride + taps).fill(0));
  for (const [input, line] of x.entries()) {
    for (const [output, filter] of filters[input].entries()) {
      line.forEach((value, i) => filter.forEach((weight, tap) => (y[output][i * stride + tap] += value * weight)));
    }
  }
  return y.flat();
}
