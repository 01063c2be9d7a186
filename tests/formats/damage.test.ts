import { expect, test } from '@jest/globals';
import { LanewiseError, Session } from 'lanewise';

import { readCases, type Case } from '../support/cases.js';
import { sourceOf, tensorsOf } from './fixtures.js';

/** Damaged copies of each file. Raise it, and change the seed, for a longer search. */
const ROUNDS = Number(process.env.LANEWISE_DAMAGE_ROUNDS ?? 2);
let seed = Number(process.env.LANEWISE_DAMAGE_SEED ?? 1);

function below(limit: number): number {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
  return Math.floor((seed / 2 ** 32) * limit);
}

function anyOf<T>(items: T[]): T {
  return items[below(items.length)];
}

/** Most of these files are 32-bit offsets and small counts, so the changes are to whole words. */
function damageWord(bytes: Buffer): Buffer {
  const copy = Buffer.from(bytes);
  const at = 4 * below(Math.floor(copy.length / 4));
  const word = copy.readInt32LE(at);
  copy.writeInt32LE(anyOf([0, 1, -1, 9, 2 ** 31 - 1, -(2 ** 31), 65536, word + 1, word - 1, word + 4, -word]) | 0, at);
  return copy;
}

function damageNumber(json: Buffer): Buffer {
  const text = json.toString();
  const { 0: digits, index } = anyOf([...text.matchAll(/-?\d+/g)]);
  const other = anyOf(['0', '1', '2', '7', '-1', '-5', '65536', '2147483647', '-2147483647', '1e30', 'None', '1, 1']);
  return Buffer.from(text.slice(0, index) + other + text.slice(index + digits.length));
}

function damaged(entry: Case): ReturnType<typeof sourceOf> {
  const source = sourceOf(entry);
  if (!('symbol' in source)) return damageWord(source);
  return below(5) === 0
    ? { ...source, params: damageWord(source.params) }
    : { ...source, symbol: damageNumber(source.symbol) };
}

/** The code of the error, "ran", or else what is wrong. */
async function outcomeOf(entry: Case): Promise<string> {
  let session: Session | undefined;
  try {
    session = await Session.load(damaged(entry), { threads: 1, signature: entry.signature, memoryLimit: 2 ** 22 });
    await session.run(tensorsOf(entry.runs[0].inputs), { timeout: 200 });
    return 'ran';
  } catch (error) {
    return error instanceof LanewiseError && error.code !== 'INTERNAL'
      ? error.code
      : `fault: ${entry.name}: ${String(error)}`;
  } finally {
    session?.dispose();
  }
}

test.each(['tflite_operators', 'tflite_models', 'mxnet_operators', 'mxnet_models'])(
  'damaged copies of %s run, or are refused with a typed error',
  async (file) => {
    const outcomes = new Set<string>();
    for (const entry of readCases(`formats/${file}.json.gz`)) {
      const rounds = file.endsWith('models') ? 10 * ROUNDS : ROUNDS;
      for (let round = 0; round < rounds; round++) outcomes.add(await outcomeOf(entry));
    }
    expect([...outcomes].filter((outcome) => outcome.startsWith('fault'))).toEqual([]);
    expect([...outcomes]).toEqual(expect.arrayContaining(['ran', 'MODEL_INVALID']));
  },
  60_000 * ROUNDS,
);
