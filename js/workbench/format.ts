// Numbers, ports and texts as people read them.
import type { Port } from 'lanewise';

/** Whole numbers are never rounded: they may be ids. */
export const formatNumber = (value: number, digits = 4): string =>
  String(Number.isInteger(value) && Math.abs(value) < 1e15 ? value : Number(value.toPrecision(digits)));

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
  port.kind ? `${port.kind} of ${port.type}` : port.type,
  formatDims(port.dims),
  formatQuantization(port),
];

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const formatShare = (share: number): string => `${formatNumber(100 * share, share < 0.1 ? 2 : 3)}%`;

export const formatSeconds = (seconds: number): string => `${seconds.toFixed(3)} s`;

/** Control characters, line separators and the marks that reverse the direction of text. */
const ACTIVE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Names and labels come from files, and must not be able to command a terminal. */
export const inert = (text: string): string => text.replace(ACTIVE, escape);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
