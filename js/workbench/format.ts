// Numbers and ports as people read them. The demo page uses these too.
import type { Port } from 'lanewise';

export const formatNumber = (value: number, digits = 4): string => String(Number(value.toPrecision(digits)));

export const formatTime = (ms: number): string => `${ms < 1000 ? formatNumber(ms, 3) : ms.toFixed()} ms`;

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${formatNumber(bytes / 1000 ** power, 3)} ${['B', 'KB', 'MB', 'GB'][power]}`;
}

export const formatDims = (dims: readonly (number | string)[]): string => `[${dims.join(', ')}]`;

export function formatQuantization({ quantization }: Port): string {
  if (!quantization) return '';
  const { scales, zeroPoints, axis } = quantization;
  if (scales.length > 1) return `${scales.length} scales along axis ${axis}`;
  return `scale ${formatNumber(scales[0], 6)}, zero point ${zeroPoints[0]}`;
}

export const portRow = (port: Port): string[] => [
  port.name,
  port.type,
  formatDims(port.dims),
  formatQuantization(port),
];

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
