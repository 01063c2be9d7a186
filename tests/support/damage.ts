// Seeded damage to model files. Change the seed for another search.
let seed = Number(process.env.LANEWISE_DAMAGE_SEED ?? 1);

export function below(limit: number): number {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  return Math.floor((seed / 2 ** 32) * limit);
}

export function anyOf<T>(items: readonly T[]): T {
  return items[below(items.length)];
}

/** For files of 32-bit offsets and small counts: changes the word that holds the byte at `near`. */
export function damageWord(bytes: Buffer, near = below(bytes.length)): Buffer {
  const copy = Buffer.from(bytes);
  const at = Math.min(near, copy.length - 4) & ~3;
  const word = copy.readInt32LE(at);
  copy.writeInt32LE(anyOf([0, 1, -1, 9, 2 ** 31 - 1, -(2 ** 31), 65536, word + 1, word - 1, word + 4, -word]) | 0, at);
  return copy;
}

export function damageByte(bytes: Buffer, at: number): Buffer {
  const copy = Buffer.from(bytes);
  copy[at] = anyOf([0, 1, 0x7f, 0xff, copy[at] + 1, copy[at] - 1, copy[at] ^ (1 << below(8)), below(256)]);
  return copy;
}

export function damageNumber(json: Buffer): Buffer {
  const text = json.toString();
  const { 0: digits, index } = anyOf([...text.matchAll(/-?\d+/g)]);
  const other = anyOf(['0', '1', '2', '7', '-1', '-5', '65536', '2147483647', '-2147483647', '1e30', 'None', '1, 1']);
  return Buffer.from(text.slice(0, index) + other + text.slice(index + digits.length));
}
