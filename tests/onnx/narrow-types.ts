// The elements of ONNX's small types, as the wider ones that Lanewise's ports have.
import type { ElementType } from 'lanewise';
import type { onnx } from 'onnx-proto';

type Decoder = [bits: number, type: ElementType, value: (code: number) => number];

const integer = (bits: number, type: 'int8' | 'uint8'): Decoder => [
  bits,
  type,
  (code) => (type === 'int8' ? Number(BigInt.asIntN(bits, BigInt(code))) : code),
];

/** `specials` has the codes that are no finite number, each with its sign bit. */
function float(
  exponentBits: number,
  mantissaBits: number,
  bias: number,
  specials: Partial<Record<number, number>> = {},
): Decoder {
  const value = (code: number): number => {
    const fraction = (code % 2 ** mantissaBits) / 2 ** mantissaBits;
    const exponent = (code >> mantissaBits) % 2 ** exponentBits;
    const size = exponent === 0 ? fraction * 2 ** (1 - bias) : (1 + fraction) * 2 ** (exponent - bias);
    return specials[code] ?? (code >> (exponentBits + mantissaBits) ? -size : size);
  };
  return [1 + exponentBits + mantissaBits, 'float32', value];
}

const E5M2_NANS = Object.fromEntries([0x7d, 0x7e, 0x7f, 0xfd, 0xfe, 0xff].map((code) => [code, NaN]));

/** By ONNX's numbers. */
export const NARROW_TYPES: Record<number, Decoder> = {
  16: [16, 'float32', (code) => new Float32Array(Uint16Array.of(0, code).buffer)[0]],
  17: float(4, 3, 7, { 0x7f: NaN, 0xff: NaN }),
  18: float(4, 3, 8, { 0x80: NaN }),
  19: float(5, 2, 15, { 0x7c: Infinity, 0xfc: -Infinity, ...E5M2_NANS }),
  20: float(5, 2, 16, { 0x80: NaN }),
  21: integer(4, 'uint8'),
  22: integer(4, 'int8'),
  23: float(2, 1, 1),
  24: [8, 'float32', (code) => (code === 0xff ? NaN : 2 ** (code - 127))],
  25: integer(2, 'uint8'),
  26: integer(2, 'int8'),
};

export const isNarrow = (code: number | null | undefined): boolean => Object.hasOwn(NARROW_TYPES, code ?? 0);

export function decodeNarrow(
  { dataType, rawData, int32Data }: onnx.TensorProto,
  length: number,
): [ElementType, number[]] {
  const [bits, type, value] = NARROW_TYPES[dataType];
  const raw = bits === 16 ? new Uint16Array(new Uint8Array(rawData).buffer) : rawData;
  const words = raw.length > 0 ? raw : int32Data;
  const perWord = Math.max(8 / bits, 1);
  const code = (index: number) => (words[Math.floor(index / perWord)] >> ((index % perWord) * bits)) % 2 ** bits;
  return [type, Array.from({ length }, (_, index) => value(code(index)))];
}
