import { expect, test } from '@jest/globals';
import { LanewiseError, Session } from 'lanewise';

import { readCases, type Case } from '../support/cases.js';
import { below, damageNumber, damageWord } from '../support/damage.js';
import { sourceOf, tensorsOf } from './fixtures.js';

/** Damaged copies of each file. Raise it for a longer search. */
const ROUNDS = Number(process.env.LANEWISE_DAMAGE_ROUNDS ?? 2);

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

const FILES = ['tflite_operators', 'tflite_models', 'tflite_lists', 'mxnet_operators', 'mxnet_models'].map(
  (name) => `formats/${name}`,
);

test.each([...FILES, 'onnx/ort_files', 'ml/exports'])(
  'damaged copies of %s run, or are refused with a typed error',
  async (file) => {
    const outcomes = new Set<string>();
    for (const entry of readCases(`${file}.json.gz`).filter(({ refusal }) => !refusal)) {
      const rounds = /(models|lists|files)$/.test(file) ? 10 * ROUNDS : ROUNDS;
      for (let round = 0; round < rounds; round++) outcomes.add(await outcomeOf(entry));
    }
    expect([...outcomes].filter((outcome) => outcome.startsWith('fault'))).toEqual([]);
    expect([...outcomes]).toEqual(expect.arrayContaining(['ran', 'MODEL_INVALID']));
  },
  60_000 * ROUNDS,
);
