// A float16 tensor holds a Float16Array or its bits, and not every engine has the former.
import { arrayClassOf, type TensorData } from './element-types.js';

type HalvesConstructor = new (source: number | ArrayBufferLike, byteOffset?: number, length?: number) => TensorData;

export function nativeHalves(): HalvesConstructor | undefined {
  return (globalThis as { Float16Array?: HalvesConstructor }).Float16Array;
}

/** A Float16Array as the bits of the same memory, so that copying it converts nothing. Any other array as it is. */
export function bitsOf(data: TensorData): TensorData {
  if (arrayClassOf(data) !== 'Float16Array') return data;
  return data.length === 0 ? new Uint16Array(0) : new Uint16Array(data.buffer, data.byteOffset, data.length);
}

export function fromHalf(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
}

/** The bits of the nearest float16. Ties go to the even one. */
export function toHalf(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  const size = Math.min(Math.abs(value), 2 ** 16);
  const exponent = Math.max(Math.floor(Math.log2(size)), -14);
  // Adding 2 ** 52 leaves no room for a fraction. The leading bit, or a carry, then goes into the exponent.
  const steps = size * 2 ** (10 - exponent) + 2 ** 52 - 2 ** 52;
  return sign | (((exponent + 14) << 10) + steps);
}
